package codex

import (
	"cmp"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

// usageState decides which token_count events stand for a response.
type usageState struct {
	// HasUsageRecords says that each response has a record, so that the events only repeat those.
	HasUsageRecords bool `json:"has_usage_records,omitempty"`
	// Total is the cumulative usage of the last event. An event that leaves it unchanged is a repetition.
	Total events.Tokens `json:"total,omitzero"`
	// InheritsTotal is set until the first response of a thread whose events continue from its parent's.
	InheritsTotal bool `json:"inherits_total,omitempty"`
	// RootThreadID is the earliest thread whose history the file has a copy of, or else its own.
	RootThreadID string `json:"root_thread,omitempty"`
}

func (p *parser) parseUsageRecord(payload gjson.Result) {
	p.HasUsageRecords = true
	var responseID, model string
	for key, value := range payload.ForEach {
		switch key.Str {
		case "response_id":
			responseID = value.Str
		case "model":
			model = value.Str
		case "usage":
			p.record.Usage.Tokens = parseTokens(value)
		case "thread_token_usage":
			p.Total = parseTokens(value)
		}
	}
	// A gateway can give each response the same id, or none.
	p.setUsage(responseID+p.formatTotal(), cmp.Or(model, p.Model), p.record.Usage.Tokens)
}

// parseTokenCount counts a response in a file without usage records. The response's id is derived from values that a
// fork's copy shares, so that the projection counts it once.
func (p *parser) parseTokenCount(payload gjson.Result) {
	if p.HasUsageRecords {
		return
	}
	info := payload.Get("info").Map()
	total := parseTokens(info["total_token_usage"])
	previous := p.Total
	if total == previous || total.Total() == 0 {
		return
	}
	p.Total = total
	tokens := parseTokens(info["last_token_usage"])
	if !info["last_token_usage"].IsObject() && total.Contains(previous) {
		tokens = total.AddScaled(previous, -1)
	}
	if !p.InheritsTotal && tokens.Total() > 0 {
		p.setUsage(p.RootThreadID+p.formatTotal(), p.Model, tokens)
	}
}

func (p *parser) formatTotal() string {
	return " " + p.TurnID + " " + strconv.FormatInt(p.Total.PromptSize(), 10) + " " + strconv.FormatInt(p.Total.Output, 10)
}

func (p *parser) setUsage(messageID, model string, tokens events.Tokens) {
	model = source.CopyModelName(cmp.Or(model, "unknown"))
	p.record.Usage = transcript.Usage{MessageID: messageID, Response: events.Response{Model: model, Tokens: tokens}}
}

// parseTokens takes the cached tokens out of Codex's input count. Its output count includes reasoning already.
func parseTokens(usage gjson.Result) (tokens events.Tokens) {
	for key, value := range usage.ForEach {
		switch key.Str {
		case "input_tokens":
			tokens.Input = source.ValidateTokenCount(value.Num)
		case "cached_input_tokens":
			tokens.CacheRead = source.ValidateTokenCount(value.Num)
		case "cache_write_input_tokens":
			tokens.CacheCreation = source.ValidateTokenCount(value.Num)
		case "output_tokens":
			tokens.Output = source.ValidateTokenCount(value.Num)
		}
	}
	tokens.Input = max(0, tokens.Input-tokens.CacheRead-tokens.CacheCreation)
	return tokens
}
