package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/pricing"
)

type pricedRow struct {
	store.UsageRow
	pricing.Cost
	// These are set for a block. The projection is only for the active one, at its rate so far.
	Active        bool     `json:"active,omitempty"`
	HourlyCost    *float64 `json:"cost_per_hour,omitempty"`
	ProjectedCost *float64 `json:"projected_cost,omitempty"`
}

func priceRow(row store.UsageRow, prices pricing.Prices, now time.Time) pricedRow {
	priced := pricedRow{UsageRow: row, Cost: prices.ComputeCost(row.Models), Active: row.IsActive(now)}
	priced.Models = nil
	if row.Start.IsZero() || priced.Dollars == nil {
		return priced
	}
	priced.HourlyCost = new(*priced.Dollars / row.ComputeUsedDuration(now).Hours())
	if priced.Active {
		priced.ProjectedCost = new(*priced.Dollars + *priced.HourlyCost*row.End.Sub(now).Hours())
	}
	return priced
}

// formatDerivedCost formats an amount that was derived from the row's cost, with the same marks.
func (r pricedRow) formatDerivedCost(dollars *float64) string {
	if dollars == nil {
		return ""
	}
	cost := r.Cost
	cost.Dollars = dollars
	return cost.String()
}

func (a *app) newUsageCommand() *cobra.Command {
	var list listFlags
	var query store.UsageRequest
	var by []string
	cmd := &cobra.Command{
		Use:     "usage",
		Short:   "Show tokens and cost by period, project, source, model or session",
		Example: "  hookwake usage\n  hookwake usage --by project,model --since 30d\n  hookwake usage --by block --since today",
		Args:    requireArgCount(0, 0),
		RunE: a.withConnection(func(ctx context.Context, c connection, _ []string) error {
			for _, name := range by {
				query.By = append(query.By, store.Dimension(name))
			}
			query.Zone = store.NewZone(time.Local)
			query.Limit = list.getLimit()
			rows, err := c.store.GetUsage(ctx, query)
			if err != nil {
				return err
			}
			prices := c.Settings().Prices
			now := time.Now()
			total := priceRow(store.SumUsage(rows), prices, now)
			omittedCount := 0
			if last := len(rows) - 1; last >= 0 && rows[last].Others > 0 {
				omittedCount = rows[last].Others
				rows = rows[:last]
			}
			priced := make([]pricedRow, len(rows))
			for i, row := range rows {
				priced[i] = priceRow(row, prices, now)
			}
			if list.json {
				return a.out.PrintJSON(struct {
					Rows       []pricedRow `json:"rows"`
					Total      pricedRow   `json:"total"`
					PricesAsOf string      `json:"prices_as_of"`
				}{priced, total, pricing.BuiltInPricesDate})
			}
			a.printUsage(query.By, priced, total)
			if omittedCount > 0 {
				a.printNote("The total includes %s not shown. Use --limit 0 for all.", plain.FormatCount(omittedCount, "row"))
			}
			return nil
		}),
	}
	list.registerFlags(cmd, 60)
	(*projectFlag)(&query.Project).registerFlag(cmd)
	(*sourcesFlag)(&query.Sources).registerFlag(cmd)
	registerPeriodFlags(cmd, &query.Period)
	cmd.Flags().StringSliceVar(&by, "by", []string{"day"}, "group by one or more of day, week, month, block (5 hours), project, source, model, session")
	return cmd
}

// usageColumn is a heading, with the marks that PrintTable takes, and the cell of each row.
type usageColumn struct {
	heading    string
	formatCell func(pricedRow) string
}

func listUsageColumns(by []store.Dimension) (columns []usageColumn) {
	columnsByDimension := map[store.Dimension][]usageColumn{
		store.ByDay:   {{"=DAY", func(r pricedRow) string { return r.Day }}},
		store.ByWeek:  {{"=WEEK", func(r pricedRow) string { return r.Week }}},
		store.ByMonth: {{"=MONTH", func(r pricedRow) string { return r.Month }}},
		store.ByBlock: {
			{"=BLOCK", func(r pricedRow) string { return formatLocalTime(r.Start, "2006-01-02 15:04") }},
			{"=END", func(r pricedRow) string { return formatLocalTime(r.End, "15:04") }},
		},
		store.ByProject: {{"PROJECT", func(r pricedRow) string { return r.Project }}},
		store.BySource:  {{"=SOURCE", func(r pricedRow) string { return r.Source }}},
		store.ByModel:   {{"MODEL", func(r pricedRow) string { return r.Model }}},
		store.BySession: {{"=SESSION", func(r pricedRow) string { return plain.ShortID(r.Session) }}},
	}
	for _, dimension := range by {
		columns = append(columns, columnsByDimension[dimension]...)
	}
	columns = append(columns,
		usageColumn{"?>INPUT", func(r pricedRow) string { return plain.FormatNumber(r.Input) }},
		usageColumn{"?>OUTPUT", func(r pricedRow) string { return plain.FormatNumber(r.Output) }},
		usageColumn{"?>CACHE WRITE", func(r pricedRow) string { return plain.FormatNumber(r.CacheCreation) }},
		usageColumn{"?>CACHE READ", func(r pricedRow) string { return plain.FormatNumber(r.CacheRead) }},
		usageColumn{">COST", func(r pricedRow) string { return r.String() }})
	if slices.Contains(by, store.ByBlock) {
		columns = append(columns, usageColumn{">PER HOUR", func(r pricedRow) string { return r.formatDerivedCost(r.HourlyCost) }})
	}
	return columns
}

func formatLocalTime(t time.Time, layout string) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(layout)
}

func (a *app) printUsage(by []store.Dimension, rows []pricedRow, total pricedRow) {
	var heading []string
	table := make([][]string, len(rows)+1)
	for _, column := range listUsageColumns(by) {
		heading = append(heading, column.heading)
		for i, row := range rows {
			table[i] = append(table[i], column.formatCell(row))
		}
		table[len(rows)] = append(table[len(rows)], column.formatCell(total))
	}
	if len(by) > 0 {
		table[len(rows)][0] = "Total"
	}
	a.out.PrintTable(heading, table)
	if index := slices.IndexFunc(rows, func(row pricedRow) bool { return row.Active }); index >= 0 {
		a.printActiveBlock(rows[index], len(by) == 1)
	}
	a.printNote("Costs are at the API's list prices of %s, or as Claude Code reported them.", pricing.BuiltInPricesDate)
	if len(total.Estimated) > 0 {
		a.printNote("~ marks an estimate: no exact price is known for %s. Add one under [prices] in config.toml.", strings.Join(total.Estimated, ", "))
	}
	if len(total.Unpriced) > 0 {
		a.printNote("No price is known for %s. Add one under [prices] in config.toml.", strings.Join(total.Unpriced, ", "))
	}
}

func (a *app) printActiveBlock(row pricedRow, isWholeBlock bool) {
	note := fmt.Sprintf("The current block ends at %s, in %s.", formatLocalTime(row.End, "15:04"), plain.FormatDuration(time.Until(row.End)))
	if isWholeBlock && row.ProjectedCost != nil {
		note += fmt.Sprintf(" At this rate it will reach %s.", row.formatDerivedCost(row.ProjectedCost))
	}
	a.printNote("%s", note)
}
