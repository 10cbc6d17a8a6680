package source

import (
	"github.com/cespare/xxhash/v2"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
)

// IndexedUsage is a message's usage, and how many of the ChunkThread's entries precede it.
type IndexedUsage struct {
	events.UsageRecord
	EntryIndex int
}

// UsageRecords returns the usage of all threads.
func (c ParsedChunk) UsageRecords() []events.UsageRecord {
	var records []events.UsageRecord
	for _, thread := range c.Threads {
		for _, usage := range thread.Usage {
			records = append(records, usage.UsageRecord)
		}
	}
	return records
}

// addUsage merges the consecutive lines of one message, keeping the counts with the largest output.
func (t *ChunkThread) addUsage(record transcript.Record, line []byte, inherited bool) {
	usage := events.UsageRecord{Response: record.Usage.Response, Time: record.Time, Inherited: inherited}
	switch {
	case record.CostReport != nil && !inherited && t.Agent == "":
		usage.MessageHash = xxhash.Sum64(line)
		usage.Time = t.Span.Last
		usage.Report = record.CostReport
	case record.Usage.MessageID != "":
		usage.MessageHash = xxhash.Sum64String(record.Usage.MessageID)
		usage.Subagent = usage.Subagent || t.Agent != ""
	default:
		return
	}
	if last := len(t.Usage) - 1; last >= 0 && continuesMessage(t.Usage[last].UsageRecord, usage) {
		if usage.Tokens.Output >= t.Usage[last].Tokens.Output {
			t.Usage[last].Response = usage.Response
		}
		return
	}
	t.Usage = append(t.Usage, IndexedUsage{UsageRecord: usage, EntryIndex: len(t.Entries)})
}

// continuesMessage reports whether two lines are certainly of one message. The projection decides the other cases.
func continuesMessage(a, b events.UsageRecord) bool {
	return a.MessageHash == b.MessageHash && a.RequestHash == b.RequestHash && a.LocalRequestHash == b.LocalRequestHash &&
		a.Subagent == b.Subagent && a.Inherited == b.Inherited && a.Model == b.Model && a.Tokens.PromptSize() == b.Tokens.PromptSize()
}
