package projection

import (
	"maps"
	"slices"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store/pricing"
)

// costLedger is a value of the ledgers bucket: a session's cost reports, and what they add to its messages' usage.
type costLedger struct {
	Reports     []ledgerReport   `json:"reports"` // in file order
	Adjustments []costAdjustment `json:"adjustments,omitempty"`
}

type ledgerReport struct {
	events.CostReport
	Hash uint64 `json:"hash,string"` // of its line
	Slot uint64 `json:"slot"`
}

// costAdjustment is added to a slot. It can be negative, to move tokens to another rate.
type costAdjustment struct {
	usageSlot
	Amount pricing.Amount `json:"amount"`
}

func (b *Batch) loadLedger(sessionKey string) costLedger {
	return decodeJSON[costLedger](b.getValue(ledgersBucket, sessionKey))
}

// listLineage returns the keys of the sessions whose reports count from the same start: a session and its forks.
func (b *Batch) listLineage(report events.CostReport) []string {
	var keys []string
	for key := range slices.Chunk(b.getValue(lineagesBucket, encodeTime(report.Start)), keySize) {
		keys = append(keys, string(key))
	}
	return keys
}

// maxLineageSize bounds the work for transcripts that all state one start.
const maxLineageSize = 256

func (b *Batch) applyCostReport(s *session, record events.UsageRecord) {
	ledger := b.loadLedger(s.key)
	state := &s.Internal.Usage
	if index := slices.IndexFunc(ledger.Reports, func(report ledgerReport) bool { return report.Hash == record.MessageHash }); index >= 0 {
		state.ReportCount = max(state.ReportCount, index+1)
		return
	}
	timestamp := maxTime(record.Time, s.getOrAddThread("").End)
	if timestamp.IsZero() {
		timestamp = s.Updated
	}
	report := ledgerReport{CostReport: *record.Report, Hash: record.MessageHash, Slot: computeSlot(timestamp.UnixMilli())}
	ledger.Reports = slices.Insert(ledger.Reports, state.ReportCount, report)
	state.ReportCount++
	state.HasLedger = true
	b.putValue(ledgersBucket, s.key, encodeJSON(ledger))

	b.usage.unreconciled[s.key] = true
	lineage := b.listLineage(report.CostReport)
	for _, key := range lineage {
		b.usage.unreconciled[key] = true
	}
	if !slices.Contains(lineage, s.key) && len(lineage) < maxLineageSize && report.Start.UnixMilli() > 0 {
		lineageKey := encodeTime(report.Start)
		b.putValue(lineagesBucket, lineageKey, slices.Concat(b.getValue(lineagesBucket, lineageKey), []byte(s.key)))
	}
}

// reconcileCosts replaces the adjustments of the sessions whose usage or reports have changed. They are computed from
// scratch, so the order in which a session's files and its relatives were read does not matter.
func (b *Batch) reconcileCosts() {
	if b.usage == nil {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(b.usage.unreconciled)) {
		s := b.loadSessionByKey(key)
		ledger := b.loadLedger(key)
		adjustments := b.computeAdjustments(s, ledger.Reports)
		for _, adjustment := range ledger.Adjustments {
			b.addToSlot(s, adjustment.usageSlot, usageTotals{amount: adjustment.Amount}, -1)
		}
		for _, adjustment := range adjustments {
			b.addToSlot(s, adjustment.usageSlot, usageTotals{amount: adjustment.Amount}, 1)
		}
		ledger.Adjustments = adjustments
		b.putValue(ledgersBucket, key, encodeJSON(ledger))
	}
}

// listOwnMessages omits the messages that the session has inherited. Each reportCount is that of the main thread at
// the message's time.
func (b *Batch) listOwnMessages(s *session) []messageUsage {
	keys := slices.Clone(b.usage.writtenMessages[s.key])
	for key := range b.scanPrefix(messagesBucket, s.key) {
		keys = append(keys, string(key))
	}
	slices.Sort(keys)
	var messages []messageUsage
	firstTimes := map[int]int64{} // of the main thread, by reportCount
	for _, key := range slices.Compact(keys) {
		message := decodeMessageUsage(s.key, b.getValue(messagesBucket, s.key+key))
		if message.inherited {
			continue
		}
		messages = append(messages, message)
		if first, found := firstTimes[message.reportCount]; !message.subagent && (!found || message.unixMilli < first) {
			firstTimes[message.reportCount] = message.unixMilli
		}
	}
	for i, message := range messages {
		for reportCount, first := range firstTimes {
			if message.subagent && first < message.unixMilli {
				messages[i].reportCount = max(messages[i].reportCount, reportCount)
			}
		}
	}
	return messages
}

// computeAdjustments reconciles each run of reports that count from one start.
func (b *Batch) computeAdjustments(s *session, reports []ledgerReport) (adjustments []costAdjustment) {
	messages := b.listOwnMessages(s)
	for first, end := 0, 0; first < len(reports); first = end {
		for end < len(reports) && reports[end].Start.Equal(reports[first].Start) {
			end++
		}
		series := costSeries{reports: reports[first:end]}
		for _, message := range messages {
			if message.reportCount >= first && message.reportCount < end {
				message.reportCount -= first
				series.messages = append(series.messages, message)
			}
		}
		b.setBaseline(s, &series)
		adjustments = append(adjustments, series.computeAdjustments()...)
	}
	return adjustments
}

// setBaseline finds the totals that a fork took over: the largest report of a relative that fits into the fork's first
// report beside the fork's own messages. If a fork has no such relative, its first report has to stand in.
func (b *Batch) setBaseline(s *session, series *costSeries) {
	first := series.reports[0].CostReport
	remainder := sumReport(first)
	ownCount := 0
	for _, message := range series.messages {
		if message.reportCount == 0 && message.unixMilli >= first.Start.UnixMilli() {
			remainder = remainder.AddScaled(message.sumTokens(), -1)
			ownCount++
		}
	}
	isFork := s.Internal.Usage.LastCopyAt >= max(1, first.Start.UnixMilli())
	for _, key := range b.listLineage(first) {
		if key == s.key {
			continue
		}
		for _, candidate := range b.loadLedger(key).Reports {
			total := sumReport(candidate.CostReport)
			if candidate.Start.Equal(first.Start) && remainder.Contains(total) && total.Total() > sumReport(series.baseline).Total() {
				series.baseline = candidate.CostReport
			}
		}
	}
	if isFork && (len(series.baseline.Models) == 0 || ownCount == 0) {
		series.baseline = first
		series.messages = slices.DeleteFunc(series.messages, func(message messageUsage) bool { return message.reportCount == 0 })
	}
}

func sumReport(report events.CostReport) (sum events.Tokens) {
	for _, usage := range report.Models {
		sum = sum.AddScaled(usage.Tokens, 1)
	}
	return sum
}

func (u messageUsage) sumTokens() (sum events.Tokens) {
	for _, item := range u.items {
		sum = sum.AddScaled(item.Tokens, 1)
	}
	return sum
}
