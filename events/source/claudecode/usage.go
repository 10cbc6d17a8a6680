package claudecode

import (
	"cmp"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/valyala/fastjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

// A value over these limits is corrupt, and would spoil every total.
const (
	maxReportedDollars = 1e7
	maxReportedModels  = 100
)

const syntheticModel = "<synthetic>"

// parseUsage returns the zero value for an assistant record that reports no usage.
func parseUsage(record *fastjson.Value) transcript.Usage {
	message := record.Get("message")
	messageID := cmp.Or(copyString(message, "id"), copyString(record, "uuid"))
	if message.GetObject("usage") == nil || hasString(message, "model", syntheticModel) || messageID == "" {
		return transcript.Usage{}
	}
	response := parseResponse(message)
	response.RequestHash = hashRequestID(record.GetStringBytes("requestId"))
	response.LocalRequestHash = hashRequestID(record.GetStringBytes("requestRef"))
	response.Partial = hasType(message.Get("stop_reason"), fastjson.TypeNull)
	return transcript.Usage{MessageID: messageID, Response: response}
}

// parseProgressUsage takes the subagent's record that an agent_progress record wraps. Without the subagent's own file,
// that is the only copy of its usage.
func parseProgressUsage(wrapped *fastjson.Value) transcript.Usage {
	if !hasString(wrapped, "type", "assistant") {
		return transcript.Usage{}
	}
	usage := parseUsage(wrapped)
	usage.Subagent = true
	return usage
}

func hashRequestID(id []byte) uint32 {
	if len(id) == 0 {
		return 0
	}
	return uint32(xxhash.Sum64(id)) | 1
}

func parseResponse(message *fastjson.Value) events.Response {
	usage := message.Get("usage")
	response := events.Response{
		Model:  source.CopyModelName(copyString(message, "model")),
		Tokens: parseTokens(usage),
		Fast:   hasString(usage, "speed", "fast"),
		USOnly: hasString(usage, "inference_geo", "us"),
	}
	addIterations(&response, usage.GetArray("iterations"), hasString(message, "stop_reason", "refusal"))
	return response
}

func parseTokens(usage *fastjson.Value) events.Tokens {
	tokens := events.Tokens{
		Input:           getTokenCount(usage, "input_tokens"),
		Output:          getTokenCount(usage, "output_tokens"),
		CacheCreation:   getTokenCount(usage, "cache_creation_input_tokens"),
		CacheRead:       getTokenCount(usage, "cache_read_input_tokens"),
		CacheCreation1h: getTokenCount(usage, "cache_creation", "ephemeral_1h_input_tokens"),
		WebSearches:     getTokenCount(usage, "server_tool_use", "web_search_requests"),
	}
	tokens.CacheCreation1h = min(tokens.CacheCreation1h, tokens.CacheCreation)
	return tokens
}

func getTokenCount(usage *fastjson.Value, path ...string) int64 {
	return source.ValidateTokenCount(usage.GetFloat64(path...))
}

// addIterations follows Claude Code. An advisor's tokens are extra. If another model served the response, only the
// fallback entries are billed, except for one that ended in a refusal. Other entries are a breakdown.
func addIterations(response *events.Response, iterations []*fastjson.Value, refused bool) {
	var breakdown, fallbacks []events.ModelTokens
	for _, iteration := range iterations {
		iterationType := copyString(iteration, "type")
		model := source.CopyModelName(copyString(iteration, "model"))
		tokens := parseTokens(iteration)
		tokens.WebSearches = 0 // the top level has them all
		switch {
		case iterationType == "message":
			breakdown = append(breakdown, events.ModelTokens{Model: response.Model, Tokens: tokens})
		case iterationType == "advisor_message":
			response.Extras = append(response.Extras, events.ModelTokens{Model: cmp.Or(model, response.Model), Tokens: tokens})
		case iterationType == "fallback_message" && model != "":
			tokens.CacheCreation1h = 0
			fallbacks = append(fallbacks, events.ModelTokens{Model: model, Tokens: tokens})
		}
	}
	switch {
	case len(fallbacks) > 0:
		if refused {
			fallbacks[len(fallbacks)-1].Tokens = events.Tokens{}
		}
		response.Iterations = fallbacks
	case len(breakdown) > 1 && isCompleteBreakdown(breakdown, response.Tokens):
		distributeHourWrites(breakdown, response.Tokens.CacheCreation1h)
		response.Iterations = breakdown
	default:
		return
	}
	response.Iterations[0].Tokens.WebSearches = response.Tokens.WebSearches
}

func isCompleteBreakdown(breakdown []events.ModelTokens, total events.Tokens) bool {
	var sum events.Tokens
	for _, iteration := range breakdown {
		sum = sum.AddScaled(iteration.Tokens, 1)
	}
	return sum.Contains(total) && total.Contains(sum)
}

// distributeHourWrites makes the one-hour cache writes of the entries add up to total, which they need not state.
func distributeHourWrites(breakdown []events.ModelTokens, total int64) {
	for i := range breakdown {
		tokens := &breakdown[i].Tokens
		tokens.CacheCreation1h = min(tokens.CacheCreation1h, total)
		total -= tokens.CacheCreation1h
	}
	for i := range breakdown {
		tokens := &breakdown[i].Tokens
		added := min(tokens.CacheCreation-tokens.CacheCreation1h, total)
		tokens.CacheCreation1h += added
		total -= added
	}
}

// parseCostState returns nil for a record that is not valid.
func parseCostState(record *fastjson.Value) *events.CostReport {
	models := record.GetObject("modelUsage")
	if models == nil || models.Len() > maxReportedModels {
		return nil
	}
	report := events.CostReport{
		Start:   time.UnixMilli(int64(min(max(0, record.GetFloat64("startTime")), 1e13))).UTC(),
		Guessed: record.GetBool("hasUnknownModelCost"),
	}
	isValid := true
	models.Visit(func(model []byte, usage *fastjson.Value) {
		dollars := usage.GetFloat64("costUSD")
		isValid = isValid && hasType(usage.Get("costUSD"), fastjson.TypeNumber) && dollars >= 0 && dollars <= maxReportedDollars
		tokens := events.Tokens{
			Input:           getTokenCount(usage, "inputTokens"),
			Output:          getTokenCount(usage, "outputTokens"),
			CacheCreation:   getTokenCount(usage, "cacheCreationInputTokens"),
			CacheRead:       getTokenCount(usage, "cacheReadInputTokens"),
			CacheCreation1h: getTokenCount(usage, "cacheCreationEphemeral1hInputTokens"),
			WebSearches:     getTokenCount(usage, "webSearchRequests"),
		}
		report.Models = append(report.Models, events.ReportedUsage{ModelTokens: events.ModelTokens{Model: source.CopyModelName(string(model)), Tokens: tokens}, Dollars: dollars})
	})
	if !isValid {
		return nil
	}
	slices.SortFunc(report.Models, func(a, b events.ReportedUsage) int { return cmp.Compare(a.Model, b.Model) })
	return &report
}
