package projection

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store/pricing"
)

// costTolerance is the difference, in nanodollars, that rounding can cause between a reported and a computed cost.
const costTolerance = 1000

// costSeries is a session's cost reports that count from one start, and the messages that the last of them follows.
type costSeries struct {
	baseline events.CostReport // what the totals were before the session's own usage
	reports  []ledgerReport
	messages []messageUsage // each reportCount is the index of the first report that covers it
}

// modelAccount compares one model's messages with its reports.
type modelAccount struct {
	model string // the name under which unrecorded usage is counted
	// reported and recorded have an element for each report: its running total, and the messages since the one before.
	reported []pricing.Amount
	recorded []events.Tokens
	slots    map[usageSlot]events.Tokens // of the messages
}

// computeAdjustments returns what makes the session's usage equal to its last report.
func (c costSeries) computeAdjustments() (adjustments []costAdjustment) {
	c.dropUncoveredMessages()
	for _, account := range c.listAccounts() {
		unrecorded := account.listUnrecorded(c.reports)
		adjustments = append(adjustments, unrecorded...)
		for _, adjustment := range unrecorded {
			account.slots[adjustment.usageSlot] = account.slots[adjustment.usageSlot].AddScaled(adjustment.Amount.Tokens, 1)
		}
		adjustments = append(adjustments, account.listRepricings(c.reports[len(c.reports)-1].Guessed)...)
	}
	return adjustments
}

// dropUncoveredMessages drops the messages from before the start, as a killed run leaves them, unless the last report
// is large enough to include them.
func (c *costSeries) dropUncoveredMessages() {
	last := c.reports[len(c.reports)-1]
	recorded := sumReport(c.baseline)
	for _, message := range c.messages {
		recorded = recorded.AddScaled(message.sumTokens(), 1)
	}
	if !sumReport(last.CostReport).Contains(recorded) {
		c.messages = slices.DeleteFunc(c.messages, func(message messageUsage) bool { return message.unixMilli < last.Start.UnixMilli() })
	}
}

// listAccounts matches the models of the messages with those of the reports. Reports name the model that was requested
// and messages the one that answered, so behind a gateway the names can differ. If any message's model is in no report,
// all models without a match share one account.
func (c costSeries) listAccounts() []*modelAccount {
	idsByName := map[string]pricing.ModelID{}
	isRecorded, isReported := map[pricing.ModelID]bool{}, map[pricing.ModelID]bool{}
	for _, usage := range c.reports[len(c.reports)-1].Models {
		isReported[pricing.ParseModel(usage.Model)] = true
	}
	hasUnmatchedMessage := false
	for _, message := range c.messages {
		for _, item := range message.items {
			if _, parsed := idsByName[item.Model]; !parsed {
				id := pricing.ParseModel(item.Model)
				idsByName[item.Model] = id
				isRecorded[id] = true
				hasUnmatchedMessage = hasUnmatchedMessage || !isReported[id]
			}
		}
	}
	var accounts []*modelAccount
	accountsByID := map[pricing.ModelID]*modelAccount{}
	getAccount := func(model string, id pricing.ModelID) *modelAccount {
		if hasUnmatchedMessage && isRecorded[id] != isReported[id] {
			id = pricing.ModelID{}
		}
		if accountsByID[id] == nil {
			count := len(c.reports)
			accountsByID[id] = &modelAccount{model: model, reported: make([]pricing.Amount, count), recorded: make([]events.Tokens, count), slots: map[usageSlot]events.Tokens{}}
			accounts = append(accounts, accountsByID[id])
		}
		return accountsByID[id]
	}
	for _, message := range c.messages {
		for _, item := range message.items {
			account := getAccount(item.Model, idsByName[item.Model])
			account.recorded[message.reportCount] = account.recorded[message.reportCount].AddScaled(item.Tokens, 1)
			slot := usageSlot{Slot: computeSlot(message.unixMilli), Model: item.Model, Rate: item.Rate}
			account.slots[slot] = account.slots[slot].AddScaled(item.Tokens, 1)
		}
	}
	addReport := func(index int, report events.CostReport, sign int64) {
		for _, usage := range report.Models {
			account := getAccount(usage.Model, pricing.ParseModel(usage.Model))
			amount := pricing.Amount{Tokens: usage.Tokens, Nanodollars: int64(math.Round(usage.Dollars * pricing.NanodollarsPerDollar))}
			account.reported[index] = account.reported[index].AddScaled(amount, sign)
		}
	}
	for i, report := range c.reports {
		addReport(i, report.CostReport, 1)
		addReport(i, c.baseline, -1)
	}
	return accounts
}

// listUnrecorded returns the tokens that the last report has beyond the messages. Each part is dated by the first
// report that shows it, so that resuming a session does not change the usage of an earlier day.
func (a *modelAccount) listUnrecorded(reports []ledgerReport) (adjustments []costAdjustment) {
	var recorded events.Tokens
	surpluses := make([]events.Tokens, len(reports)) // running totals
	for i := range reports {
		recorded = recorded.AddScaled(a.recorded[i], 1)
		surpluses[i] = a.reported[i].Combine(recorded, func(reported, recorded int64) int64 { return max(0, reported-recorded) })
	}
	for i := len(reports) - 2; i >= 0; i-- {
		surpluses[i] = surpluses[i].Combine(surpluses[i+1], func(earlier, later int64) int64 { return min(earlier, later) })
	}
	var previous events.Tokens
	for i, surplus := range surpluses {
		tokens := surplus.AddScaled(previous, -1)
		tokens.CacheCreation1h = min(tokens.CacheCreation1h, tokens.CacheCreation)
		previous = surplus
		if tokens != (events.Tokens{}) {
			adjustments = append(adjustments, costAdjustment{usageSlot{Slot: reports[i].Slot, Model: a.model}, pricing.Amount{Tokens: tokens}})
		}
	}
	return adjustments
}

// listRepricings moves the account's usage to the Reported rate, unless the built-in table gives the reported cost or
// knows better. The slots share the cost in proportion to their list costs.
func (a *modelAccount) listRepricings(guessed bool) (adjustments []costAdjustment) {
	slots := slices.SortedFunc(maps.Keys(a.slots), func(x, y usageSlot) int {
		return cmp.Or(cmp.Compare(x.Slot, y.Slot), cmp.Compare(x.Model, y.Model), cmp.Compare(x.Rate, y.Rate))
	})
	var tokens events.Tokens
	var listCost int64
	isListed := true
	for _, slot := range slots {
		tokens = tokens.AddScaled(a.slots[slot], 1)
		listCost += a.estimateCost(slot)
		isListed = isListed && pricing.IsListed(slot.Model)
	}
	reported := a.reported[len(a.reported)-1]
	isComplete := reported.Contains(tokens) // false if a killed run's messages are in no report
	agrees := max(reported.Nanodollars-listCost, listCost-reported.Nanodollars) <= costTolerance
	if listCost <= 0 || reported.Nanodollars < 0 || isListed && (guessed || agrees || !isComplete) {
		return nil
	}
	cost := float64(reported.Nanodollars)
	if !isComplete {
		reportedListCost := pricing.Item{Model: a.model, Tokens: reported.Tokens}.EstimateCost()
		if reportedListCost <= 0 {
			return nil
		}
		cost *= float64(pricing.Item{Model: a.model, Tokens: tokens}.EstimateCost()) / float64(reportedListCost)
	}
	rate := pricing.Reported
	if guessed || !isComplete {
		rate |= pricing.Guessed
	}
	var runningListCost, runningCost int64
	for _, slot := range slots {
		runningListCost += a.estimateCost(slot)
		share := int64(math.Round(cost*(float64(runningListCost)/float64(listCost)))) - runningCost
		runningCost += share
		repriced := slot
		repriced.Rate |= rate
		adjustments = append(adjustments,
			costAdjustment{slot, pricing.Amount{Tokens: events.Tokens{}.AddScaled(a.slots[slot], -1)}},
			costAdjustment{repriced, pricing.Amount{Tokens: a.slots[slot], Nanodollars: share}})
	}
	return adjustments
}

func (a *modelAccount) estimateCost(slot usageSlot) int64 {
	return pricing.Item{Model: slot.Model, Rate: slot.Rate, Tokens: a.slots[slot]}.EstimateCost()
}
