package gemini

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

// transcriptLine holds the fields of a header, a message or an update.
type transcriptLine struct {
	id, messageType, timestamp, model          string
	content, displayContent, tokens, toolCalls gjson.Result
	summary                                    string
	set                                        gjson.Result
	removesMessages                            bool
}

func decodeLine(line string) (l transcriptLine) {
	gjson.Parse(line).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "id":
			l.id = value.Str
		case "type":
			l.messageType = value.Str
		case "timestamp", "startTime":
			l.timestamp = value.Str
		case "model":
			l.model = value.Str
		case "content":
			l.content = value
		case "displayContent":
			l.displayContent = value
		case "tokens":
			l.tokens = value
		case "toolCalls":
			l.toolCalls = value
		case "summary":
			l.summary = value.Str
		case "$set":
			l.set = value
		case "$patch", "$rewindTo":
			l.removesMessages = true
		}
		return true
	})
	return l
}

func parseTime(timestamp string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, timestamp)
	return parsed.UTC()
}

// parseUsage reads the counts of one request, whose input includes the cached tokens and whose output lacks the thoughts.
func (l transcriptLine) parseUsage() transcript.Usage {
	if !l.tokens.IsObject() {
		return transcript.Usage{}
	}
	var tokens events.Tokens
	var input int64
	l.tokens.ForEach(func(key, value gjson.Result) bool {
		switch count := source.ValidateTokenCount(value.Num); key.Str {
		case "input":
			input = count
		case "cached":
			tokens.CacheRead = count
		case "tool":
			tokens.Input = count
		case "output", "thoughts":
			tokens.Output += count
		}
		return true
	})
	tokens.Input += max(0, input-tokens.CacheRead)
	return transcript.Usage{MessageID: l.id, Response: events.Response{Model: source.CopyModelName(l.model), Tokens: tokens}}
}

// parseNotice returns the entry for a message that Gemini CLI showed to the user.
func (l transcriptLine) parseNotice() []transcript.Entry {
	entry := transcript.Entry{Kind: transcript.Injected, Text: joinParts(l.content)}
	switch {
	case entry.Text == "":
		return nil
	case entry.Text == "Request cancelled.", entry.Text == "User cancelled the request.":
		entry.Kind = transcript.Interrupt
	case l.messageType == "error" && strings.HasPrefix(entry.Text, "[API Error"):
		entry.Kind = transcript.Failure
		entry.Failed = true
	}
	return []transcript.Entry{entry}
}

// toolCall is an element of a message's toolCalls.
type toolCall struct {
	id, name, status, timestamp, agent string
	arguments, result, display         gjson.Result
}

func (l transcriptLine) forEachToolCall(handleCall func(toolCall)) {
	if !l.toolCalls.IsArray() {
		return
	}
	l.toolCalls.ForEach(func(index, element gjson.Result) bool {
		if !element.IsObject() { // toolCalls can go on after the array, with the line's next key
			return false
		}
		var call toolCall
		element.ForEach(func(key, value gjson.Result) bool {
			switch key.Str {
			case "id":
				call.id = value.Str
			case "name":
				call.name = value.Str
			case "status":
				call.status = value.Str
			case "timestamp":
				call.timestamp = value.Str
			case "agentId":
				call.agent = value.Str
			case "args":
				call.arguments = value
			case "result":
				call.result = value
			case "resultDisplay":
				call.display = value
			}
			return true
		})
		if call.id == "" {
			call.id = l.id + "/" + strconv.Itoa(int(index.Num))
		}
		if call.name != "" {
			handleCall(call)
		}
		return true
	})
}

func (c toolCall) hasEnded() bool {
	return c.status == "success" || c.status == "error" || c.status == "cancelled"
}

func (c toolCall) toResultEntry() transcript.Entry {
	result := parseResponse(c.result.Get("0.functionResponse.response"))
	result.display = c.display
	switch c.status {
	case "error":
		result.errorMessage = cmp.Or(result.errorMessage, result.output, c.display.Str, "The call failed.")
	case "cancelled":
		result.errorMessage = cmp.Or(result.errorMessage, "[Operation Cancelled]")
	}
	entry := result.toEntry(c.id, c.name)
	if c.status == "cancelled" {
		entry.StopCause = cmp.Or(entry.StopCause, transcript.CallInterrupted)
	}
	entry.Time = parseTime(c.timestamp)
	return entry
}

// parseResponse reads the response of a functionResponse part.
func parseResponse(response gjson.Result) (result toolResult) {
	response.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "output":
			result.output = value.String()
		case "error":
			result.errorMessage = value.String()
		}
		return true
	})
	return result
}
