package projection

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store/pricing"
)

// usageInternal is the part of a session's state that applying usage needs.
type usageInternal struct {
	// ReportCount is how many cost reports precede the current position in the transcript.
	ReportCount int  `json:"reports,omitempty"`
	HasLedger   bool `json:"ledger,omitempty"`
	// LastCopyAt is the time, in Unix milliseconds, of the last message that the session inherited.
	LastCopyAt int64 `json:"last_copy,omitempty"`
}

// usageBatch is the part of a Batch that applying usage needs.
type usageBatch struct {
	owners *ownerIndex
	// writtenMessages has the keys of the messages that the batch has written, by session key.
	writtenMessages map[string][]string
	// unreconciled has the keys of the sessions that reconcileCosts must visit.
	unreconciled map[string]bool
}

// messageUsage is one API message's usage, and where it is counted.
type messageUsage struct {
	sessionKey          string
	unixMilli           int64
	turn                uint64
	reportCount         int // of the cost reports before it
	inherited, subagent bool

	requestHash, localRequestHash uint32
	output, promptSize            int64
	partial                       bool
	items                         []pricing.Item // never empty
}

// applyUsage counts a message once in the whole store, with its largest output. It belongs to the first session that
// reports it, unless that one only holds a copy.
func (b *Batch) applyUsage(s *session, record events.UsageRecord, turn int, reread bool) {
	if b.usage == nil {
		b.usage = &usageBatch{owners: b.loadOwnerIndex(), writtenMessages: map[string][]string{}, unreconciled: map[string]bool{}}
	}
	if record.Report != nil {
		b.applyCostReport(s, record)
		return
	}
	usage := newMessageUsage(s, record, turn)
	if usage.inherited && usage.unixMilli > s.Internal.Usage.LastCopyAt {
		s.Internal.Usage.LastCopyAt = usage.unixMilli
	}
	messageKey, stored, found := b.findMessage(record.MessageHash, usage)
	if found {
		usage = b.mergeUsage(s, stored, usage, reread)
		if usage.sessionKey == stored.sessionKey && bytes.Equal(usage.encodeUsage(), stored.encodeUsage()) {
			return
		}
		b.addUsage(stored, -1)
	}
	b.addUsage(usage, 1)
	b.putValue(messagesBucket, usage.sessionKey+messageKey, usage.encodeUsage())
	b.usage.writtenMessages[usage.sessionKey] = append(b.usage.writtenMessages[usage.sessionKey], messageKey)
	if usage.sessionKey != stored.sessionKey {
		b.usage.owners.added[messageKey] = usage.sessionKey
	}
}

func newMessageUsage(s *session, record events.UsageRecord, turn int) messageUsage {
	usage := messageUsage{
		sessionKey: s.key, unixMilli: max(0, cmp.Or(record.Time, s.Updated).UnixMilli()), inherited: record.Inherited, subagent: record.Subagent,
		requestHash: record.RequestHash, localRequestHash: record.LocalRequestHash,
		output: record.Tokens.Output, promptSize: record.Tokens.PromptSize(), partial: record.Partial, items: pricing.ListItems(record.Response),
	}
	if !record.Subagent {
		usage.turn = uint64(turn)
		usage.reportCount = s.Internal.Usage.ReportCount
	}
	return usage
}

// findMessage returns a message's key, and its stored usage if it has been counted. The key is the hash of its id,
// unless another response has that id: some gateways repeat ids.
func (b *Batch) findMessage(idHash uint64, usage messageUsage) (messageKey string, stored messageUsage, found bool) {
	messageKey = encodeUint(idHash)
	stored, found = b.loadMessage(messageKey)
	if !found || isSameResponse(stored, usage) {
		return messageKey, stored, found
	}
	discriminator := string(appendCounts(nil, int64(usage.requestHash), int64(usage.localRequestHash)))
	if usage.requestHash == 0 && usage.localRequestHash == 0 {
		discriminator = string(appendCounts(nil, usage.promptSize)) + usage.items[0].Model
	}
	messageKey = hashKey(messageKey + discriminator)
	stored, found = b.loadMessage(messageKey)
	return messageKey, stored, found
}

func (b *Batch) loadMessage(messageKey string) (messageUsage, bool) {
	ownerKey, owned := b.usage.owners.findOwner(messageKey)
	if !owned {
		return messageUsage{}, false
	}
	return decodeMessageUsage(ownerKey, b.getValue(messagesBucket, ownerKey+messageKey)), true
}

// isSameResponse decides for two lines with one message id.
func isSameResponse(a, b messageUsage) bool {
	sameSession := a.sessionKey == b.sessionKey
	conflicts := func(x, y uint32) bool { return x != 0 && y != 0 && x != y }
	agrees := func(x, y uint32) bool { return x != 0 && x == y }
	switch {
	case sameSession && a.subagent != b.subagent:
		return true // a side question's file repeats the main thread's messages under new request ids
	case conflicts(a.requestHash, b.requestHash), conflicts(a.localRequestHash, b.localRequestHash):
		return false
	case agrees(a.requestHash, b.requestHash), agrees(a.localRequestHash, b.localRequestHash):
		return true
	case a.promptSize == 0 || b.promptSize == 0: // a copy can have its counts zeroed, and a gateway can send them last
		return sameSession || a.inherited || b.inherited || a.unixMilli == b.unixMilli || a.promptSize == b.promptSize
	case sameSession && a.partial != b.partial:
		return true // server tools add to the prompt while the response streams
	}
	return a.promptSize == b.promptSize && a.items[0].Model == b.items[0].Model
}

// mergeUsage combines two lines of one message. If they come from two sessions, it records the fork.
func (b *Batch) mergeUsage(s *session, stored, reported messageUsage, reread bool) messageUsage {
	merged := reported
	keepsCounts := reported.output < stored.output || reported.output == stored.output && reported.partial && !stored.partial
	if reported.subagent != stored.subagent && reported.sessionKey == stored.sessionKey {
		keepsCounts = reported.subagent
	}
	if keepsCounts {
		merged = stored
	}
	merged.requestHash = cmp.Or(merged.requestHash, stored.requestHash, reported.requestHash)
	merged.localRequestHash = cmp.Or(merged.localRequestHash, stored.localRequestHash, reported.localRequestHash)

	original := stored
	fork := s
	switch {
	case stored.inherited && !reported.inherited:
		original = reported
		fork = b.loadSessionByKey(stored.sessionKey)
	case stored.sessionKey != s.key || reported.subagent:
	case stored.subagent:
		original = reported
	case reread || s.Archive != "" && stored.turn == 0:
		// Turns are unknown in a snapshot, and are numbered anew when a transcript is read again.
		original.turn = reported.turn
		if reread {
			original.reportCount = reported.reportCount
		}
	}
	merged.sessionKey = original.sessionKey
	merged.unixMilli = original.unixMilli
	merged.turn = original.turn
	merged.reportCount = original.reportCount
	merged.inherited = original.inherited
	merged.subagent = original.subagent
	origin := b.loadSessionByKey(merged.sessionKey)
	if origin != fork && !slices.Contains(origin.Forks, fork.ID) {
		origin.Forks = append(origin.Forks, fork.ID)
	}
	return merged
}

// addUsage adds a message to every total that it is part of, or with sign -1 removes it.
func (b *Batch) addUsage(usage messageUsage, sign int64) {
	s := b.loadSessionByKey(usage.sessionKey)
	s.APIMessages += int(sign)
	if s.Internal.Usage.HasLedger {
		b.usage.unreconciled[s.key] = true
	}
	for i, item := range usage.items {
		totals := usageTotals{amount: pricing.Amount{Tokens: item.Tokens}}
		if i == 0 {
			totals.messageCount = 1
		}
		b.addToSlot(s, usageSlot{Slot: computeSlot(usage.unixMilli), Model: item.Model, Rate: item.Rate}, totals, sign)
		b.loadTotals(turnsBucket, s.key+encodeUint(usage.turn)).addScaled(totals, sign)
	}
}

// usageSlot is the unit in which a session's usage is summed.
type usageSlot struct {
	Slot  uint64       `json:"slot"`
	Model string       `json:"model"`
	Rate  pricing.Rate `json:"rate,omitempty"`
}

func (b *Batch) addToSlot(s *session, slot usageSlot, totals usageTotals, sign int64) {
	s.Tokens = s.Tokens.AddScaled(totals.amount.Tokens, sign)
	s.Models.AddAmount(slot.Model, slot.Rate, totals.amount, sign)
	b.loadTotals(usageBucket, encodeUsageKey(s.key, slot.Slot, slot.Rate, slot.Model)).addScaled(totals, sign)
}

func (b *Batch) loadTotals(name bucketName, key string) *usageTotals {
	totals := b.totals[name][key]
	if totals == nil {
		r := valueReader(b.getValue(name, key))
		totals = new(r.readTotals())
		b.totals[name][key] = totals
	}
	return totals
}
