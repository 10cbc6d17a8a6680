package web

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/pricing"
)

const defaultUsagePeriod = "30d"

// usageGroup is the usage of a day, a project or a model.
type usageGroup struct {
	Name, Label string
	Colour      int
	store.UsageRow
	Cost pricing.Cost
}

type usageBody struct {
	Filters       filters
	By, Measure   string
	Sum           usageGroup
	Series, ByDay []usageGroup
	Chart         chart
	PricesAsOf    string
}

func handleUsage(ctx context.Context, request *requestContext) error {
	by := store.Dimension(cmp.Or(request.form.Get("by"), "project"))
	measure := cmp.Or(request.form.Get("measure"), "cost")
	switch {
	case by != store.ByProject && by != store.ByModel:
		return badRequestError{fmt.Errorf("usage is split by project or model, not %q", by)}
	case measure != "cost" && measure != "tokens":
		return badRequestError{fmt.Errorf("the chart shows cost or tokens, not %q", measure)}
	}
	selected, rows, err := request.queryUsage(ctx, by, defaultUsagePeriod)
	if err == nil && len(rows) == 0 && !request.hasPeriod() { // default to all history instead of an empty chart
		selected, rows, err = request.queryUsage(ctx, by, "")
	}
	if err != nil {
		return err
	}
	metric := usageMetric{request.Settings().Prices, measure == "cost"}
	body := usageBody{By: string(by), Measure: measure, Filters: selected, Sum: metric.sumRows("", rows), PricesAsOf: pricing.BuiltInPricesDate}
	body.Series = metric.groupRows(rows, getSeriesName)
	slices.SortStableFunc(body.Series, func(a, b usageGroup) int {
		return cmp.Compare(metric.getAmount(b.UsageRow), metric.getAmount(a.UsageRow))
	})
	colours := map[string]int{}
	for i, s := range body.Series {
		colours[s.Name] = min(i, otherColour)
	}
	names := slices.Collect(maps.Keys(colours))
	for i, s := range body.Series {
		body.Series[i].Colour = colours[s.Name]
		if by == store.ByProject {
			body.Series[i].Label = getProjectLabel(s.Name, names)
		}
	}
	body.ByDay = metric.groupRows(rows, func(row store.UsageRow) string { return row.Day })
	if len(rows) > 0 {
		first := cmp.Or(selected.FirstDay(), rows[0].Day)
		last := rows[len(rows)-1].Day
		if selected.Period != (store.Period{}) {
			today := time.Now().Format(time.DateOnly)
			last = max(last, min(today, cmp.Or(selected.LastDay(), today)))
		}
		body.Chart = buildChart(rows, first, last, metric, colours)
	}
	slices.Reverse(body.ByDay)
	return renderPage(request, "usage", pageData[usageBody]{Title: "Usage", Tab: "usage", Live: true, Body: body})
}

// queryUsage returns the request's filters, and the usage that they select by day and by another dimension.
func (request *requestContext) queryUsage(ctx context.Context, by store.Dimension, defaultSince string) (filters, []store.UsageRow, error) {
	selected, err := request.parseFilters(ctx, "filters", defaultSince)
	if err != nil {
		return filters{}, nil, err
	}
	rows, err := request.store.GetUsage(ctx, store.UsageRequest{
		By: []store.Dimension{store.ByDay, by}, Project: selected.Project, Period: selected.Period, Zone: store.NewZone(time.Local),
	})
	return selected, rows, err
}

// getSeriesName returns the row's project or model, whichever the query grouped by.
func getSeriesName(row store.UsageRow) string { return cmp.Or(row.Project, row.Model) }

// usageMetric measures usage in dollars or in tokens.
type usageMetric struct {
	prices  pricing.Prices
	dollars bool
}

func (m usageMetric) getAmount(row store.UsageRow) float64 {
	if m.dollars {
		return *cmp.Or(m.prices.ComputeCost(row.Models).Dollars, new(0.0))
	}
	return float64(row.Total())
}

func (m usageMetric) formatAmount(amount float64) string {
	if m.dollars {
		return pricing.Cost{Dollars: &amount}.String()
	}
	return formatCompactNumber(int64(amount))
}

func (m usageMetric) sumRows(name string, rows []store.UsageRow) usageGroup {
	sum := store.SumUsage(rows)
	return usageGroup{Name: name, Label: name, UsageRow: sum, Cost: m.prices.ComputeCost(sum.Models)}
}

// groupRows sums rows by name, and returns the groups sorted by name.
func (m usageMetric) groupRows(rows []store.UsageRow, getName func(store.UsageRow) string) (groupRows []usageGroup) {
	rowsByName := map[string][]store.UsageRow{}
	for _, row := range rows {
		rowsByName[getName(row)] = append(rowsByName[getName(row)], row)
	}
	for _, name := range slices.Sorted(maps.Keys(rowsByName)) {
		groupRows = append(groupRows, m.sumRows(name, rowsByName[name]))
	}
	return groupRows
}
