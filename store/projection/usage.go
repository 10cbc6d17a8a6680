package projection

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/pricing"
)

// usageGroup identifies a row. The dimensions that were not requested are zero.
type usageGroup struct {
	day, week, month                string
	block                           store.Block
	project, source, model, session string
}

// pricedGroup is the part of a row that has one price.
type pricedGroup struct {
	period                          *usageGroup // with only the dimensions of time
	project, source, session, model string
	rate                            pricing.Rate
}

func (v view) getUsage(request store.UsageRequest) ([]store.UsageRow, error) {
	for _, dimension := range request.By {
		if !slices.Contains(store.ListDimensions(), dimension) {
			return nil, fmt.Errorf("usage cannot be grouped by %q: use day, week, month, block, project, source, model or session", dimension)
		}
	}
	rows := buildUsageRows(v.sumUsageByPrice(request), request)
	if request.Limit == 0 || len(rows) <= request.Limit {
		return rows, nil
	}
	kept := rows[:request.Limit]
	omitted := rows[request.Limit:]
	if slices.ContainsFunc(request.By, store.Dimension.IsTime) {
		kept = rows[len(rows)-request.Limit:]
		omitted = rows[:len(rows)-request.Limit]
	}
	remainder := store.SumUsage(omitted)
	remainder.Others = len(omitted)
	return append(kept, remainder), nil
}

// sumUsageByPrice groups by the requested dimensions and always by model and rate, on which the price depends.
func (v view) sumUsageByPrice(request store.UsageRequest) map[pricedGroup]*usageTotals {
	bySession := slices.Contains(request.By, store.BySession)
	byProject := bySession || slices.Contains(request.By, store.ByProject)
	bySource := slices.Contains(request.By, store.BySource)
	listings := v.loadListings(request.Project, request.Sources...)
	findPeriod := v.newPeriodFinder(request)
	totals := map[pricedGroup]*usageTotals{}
	internedModels := map[string]string{}
	for key, value := range v.scanPrefix(usageBucket, "") {
		listed, selected := listings[string(key[:keySize])]
		slot, rate, model := decodeUsageKey(key)
		if !selected || !request.Period.Contains(computeSlotStart(slot)) {
			continue
		}
		group := pricedGroup{period: findPeriod(slot), model: internedModels[string(model)], rate: rate}
		if group.model == "" {
			group.model = string(model)
			internedModels[group.model] = group.model
		}
		if byProject {
			group.project = listed.project
		}
		if bySource {
			group.source = listed.source
		}
		if bySession {
			group.session = listed.id
		}
		if totals[group] == nil {
			totals[group] = &usageTotals{}
		}
		r := valueReader(value)
		totals[group].addScaled(r.readTotals(), 1)
	}
	return totals
}

// newPeriodFinder returns a function that gives a slot's values for the requested dimensions of time.
func (v view) newPeriodFinder(request store.UsageRequest) func(slot uint64) *usageGroup {
	var blocksBySlot map[uint64]*store.Block
	if slices.Contains(request.By, store.ByBlock) {
		blocksBySlot = v.findBlocks(request.Sources)
	}
	type periodKey struct {
		dayNumber int64
		block     *store.Block
	}
	periods := map[periodKey]*usageGroup{}
	return func(slot uint64) *usageGroup {
		key := periodKey{request.Zone.DayNumber(computeSlotStart(slot)), blocksBySlot[slot]}
		if periods[key] != nil {
			return periods[key]
		}
		period := &usageGroup{}
		date := time.Unix(key.dayNumber*store.SecondsPerDay, 0).UTC()
		for _, dimension := range request.By {
			switch {
			case dimension == store.ByDay:
				period.day = date.Format(time.DateOnly)
			case dimension == store.ByWeek:
				daysSinceMonday := (int(date.Weekday()) + 6) % 7
				period.week = date.AddDate(0, 0, -daysSinceMonday).Format(time.DateOnly)
			case dimension == store.ByMonth:
				period.month = date.Format("2006-01")
			case dimension == store.ByBlock && key.block != nil:
				period.block = *key.block
			}
		}
		periods[key] = period
		return period
	}
}

// findBlocks returns the block of each slot that has usage. A usage limit covers all projects of a source.
func (v view) findBlocks(sources store.Sources) map[uint64]*store.Block {
	listings := v.loadListings("", sources...)
	blocksBySlot := map[uint64]*store.Block{}
	for key, value := range v.scanPrefix(usageBucket, "") {
		r := valueReader(value)
		if _, listed := listings[string(key[:keySize])]; listed && r.readTotals() != (usageTotals{}) {
			slot, _, _ := decodeUsageKey(key)
			blocksBySlot[slot] = nil
		}
	}
	var block *store.Block
	for _, slot := range slices.Sorted(maps.Keys(blocksBySlot)) {
		slotStart := computeSlotStart(slot).UTC()
		if block == nil || !slotStart.Before(block.End) {
			start := slotStart.Truncate(time.Hour)
			block = &store.Block{Start: start, End: start.Add(store.BlockDuration), UsedFrom: slotStart}
		}
		block.UsedUntil = slotStart.Add(slotDuration)
		blocksBySlot[slot] = block
	}
	return blocksBySlot
}

func buildUsageRows(totals map[pricedGroup]*usageTotals, request store.UsageRequest) []store.UsageRow {
	rows := []store.UsageRow{}
	rowIndexes := map[usageGroup]int{}
	for part, sum := range totals {
		if *sum == (usageTotals{}) {
			continue
		}
		group := *part.period
		group.project = part.project
		group.source = part.source
		group.session = part.session
		if slices.Contains(request.By, store.ByModel) {
			group.model = part.model
		}
		if _, exists := rowIndexes[group]; !exists {
			rowIndexes[group] = len(rows)
			rows = append(rows, store.UsageRow{
				Day: group.day, Week: group.week, Month: group.month, Block: group.block, Project: group.project,
				Source: group.source, Model: group.model, Session: group.session,
			})
		}
		row := &rows[rowIndexes[group]]
		row.Tokens = row.AddScaled(sum.amount.Tokens, 1)
		row.Messages += sum.messageCount
		row.Models.AddAmount(part.model, part.rate, sum.amount, 1)
	}
	slices.SortFunc(rows, func(a, b store.UsageRow) int {
		return cmp.Or(cmp.Compare(a.Month, b.Month), cmp.Compare(a.Week, b.Week), cmp.Compare(a.Day, b.Day), a.Start.Compare(b.Start),
			cmp.Compare(b.Total(), a.Total()), cmp.Compare(a.Project, b.Project), cmp.Compare(a.Source, b.Source),
			cmp.Compare(a.Model, b.Model), cmp.Compare(a.Session, b.Session))
	})
	return rows
}
