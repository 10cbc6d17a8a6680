package projection

import (
	"encoding/binary"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store/pricing"
)

// slotDuration divides every time zone's offset, so a query can group the slots by the days of any zone.
const slotDuration = 15 * time.Minute

func computeSlot(unixMilli int64) uint64 {
	return uint64(max(0, unixMilli) / slotDuration.Milliseconds())
}

func computeSlotStart(slot uint64) time.Time {
	return time.UnixMilli(int64(slot) * slotDuration.Milliseconds())
}

// encodeUsageKey returns a key of the usage bucket.
func encodeUsageKey(sessionKey string, slot uint64, rate pricing.Rate, model string) string {
	return sessionKey + encodeUint(slot) + string([]byte{byte(rate)}) + model
}

// decodeUsageKey returns a model that shares memory with key.
func decodeUsageKey(key []byte) (slot uint64, rate pricing.Rate, model []byte) {
	return decodeUint(key, keySize), pricing.Rate(key[2*keySize]), key[2*keySize+1:]
}

// usageTotals is the sum of some API messages.
type usageTotals struct {
	amount       pricing.Amount
	messageCount int64
}

func (t *usageTotals) addScaled(other usageTotals, sign int64) {
	t.amount = t.amount.AddScaled(other.amount, sign)
	t.messageCount += sign * other.messageCount
}

func appendCounts(buffer []byte, counts ...int64) []byte {
	for _, count := range counts {
		buffer = binary.AppendUvarint(buffer, uint64(count))
	}
	return buffer
}

func (r *valueReader) readCount() int64 { return int64(r.readUint()) }

func appendTokens(buffer []byte, t events.Tokens) []byte {
	return appendCounts(buffer, t.Input, t.Output, t.CacheCreation, t.CacheRead, t.CacheCreation1h, t.WebSearches)
}

func (r *valueReader) readTokens() events.Tokens {
	return events.Tokens{
		Input: r.readCount(), Output: r.readCount(), CacheCreation: r.readCount(), CacheRead: r.readCount(),
		CacheCreation1h: r.readCount(), WebSearches: r.readCount(),
	}
}

func (t usageTotals) appendTo(buffer []byte) []byte {
	return appendCounts(appendTokens(buffer, t.amount.Tokens), t.amount.Nanodollars, t.messageCount)
}

func (r *valueReader) readTotals() usageTotals {
	if len(*r) == 0 {
		return usageTotals{}
	}
	return usageTotals{amount: pricing.Amount{Tokens: r.readTokens(), Nanodollars: r.readCount()}, messageCount: r.readCount()}
}

func encodeModels(models pricing.Usage) (value []byte) {
	for model, usage := range models {
		for rate, amount := range usage.SplitByRate() {
			value = usageTotals{amount: amount}.appendTo(appendCounts(appendString(value, model), int64(rate)))
		}
	}
	return value
}

func decodeModels(r valueReader) (models pricing.Usage) {
	for len(r) > 0 {
		model := r.readString()
		rate := pricing.Rate(r.readUint())
		models.AddAmount(model, rate, r.readTotals().amount, 1)
	}
	return models
}

func (u messageUsage) encodeUsage() []byte {
	value := appendCounts(make([]byte, 0, 96), u.unixMilli, u.output, u.promptSize, int64(u.localRequestHash))
	value = appendFlagged(value, u.turn, u.inherited)
	value = appendFlagged(value, uint64(u.reportCount), u.subagent)
	value = appendFlagged(value, uint64(u.requestHash), u.partial)
	for _, item := range u.items {
		value = appendTokens(appendCounts(appendString(value, item.Model), int64(item.Rate)), item.Tokens)
	}
	return value
}

func decodeMessageUsage(sessionKey string, r valueReader) messageUsage {
	usage := messageUsage{sessionKey: sessionKey, unixMilli: r.readCount(), output: r.readCount(), promptSize: r.readCount(), localRequestHash: uint32(r.readUint())}
	var reportCount, requestHash uint64
	usage.turn, usage.inherited = r.readFlagged()
	reportCount, usage.subagent = r.readFlagged()
	requestHash, usage.partial = r.readFlagged()
	usage.reportCount = int(reportCount)
	usage.requestHash = uint32(requestHash)
	for len(r) > 0 {
		usage.items = append(usage.items, pricing.Item{Model: r.readString(), Rate: pricing.Rate(r.readUint()), Tokens: r.readTokens()})
	}
	return usage
}
