package clienttest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// Turn is one scripted model response.
type Turn struct {
	Thinking string
	Text     string
	Tools    []ToolCall // more than one make a parallel call

	ErrorStatus  int            // if not 0, the HTTP error status to return instead of content
	InputTokens  int            // default 100; a value near the context window size triggers a compaction
	BlockDelay   time.Duration  // delay after each content block
	Usage        map[string]any // further fields of the usage
	IsCompaction bool           // the response to a compaction request
}

// ToolCall is a scripted tool call.
type ToolCall struct {
	Name  string
	Input string // JSON, streamed verbatim except that ${DIR} is replaced by Options.Dir
}

// mockAPI is the scripted Messages API. By default every response reports 100 input, 50 output, 200 cache-creation and
// 1000 cache-read tokens.
type mockAPI struct {
	dir      string
	idPrefix uint32 // makes IDs unique across scenario runs

	mu           sync.Mutex
	scripts      map[string][]Turn // remaining turns, by thread
	requests     map[string][]Request
	requestCount int
}

func newMockAPI(scenario Scenario, dir string) *mockAPI {
	scripts := map[string][]Turn{MainThread: scenario.Turns}
	maps.Copy(scripts, scenario.Subagents)
	return &mockAPI{dir: dir, idPrefix: rand.Uint32(), scripts: scripts, requests: map[string][]Request{}}
}

func (a *mockAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client disconnected
	}
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/v1/messages":
		id, turn := a.nextTurn(Request{
			SessionID:  r.Header.Get("X-Claude-Code-Session-Id"),
			AgentID:    r.Header.Get("X-Claude-Code-Agent-Id"),
			Body:       body,
			ReceivedAt: time.Now(),
			Messages:   json.RawMessage(gjson.GetBytes(body, "messages").Raw),
		})
		a.writeResponse(w, r, body, id, turn)
	case "/v1/messages/count_tokens":
		_, _ = w.Write(encodeJSON(object{"input_tokens": len(body) / 4}))
	default:
		http.NotFound(w, r)
	}
}

// nextTurn records request and returns its response ID and scripted turn.
func (a *mockAPI) nextTurn(request Request) (id string, turn Turn) {
	a.mu.Lock()
	defer a.mu.Unlock()
	thread := a.classifyThread(request)
	turn = Turn{Text: "(no scripted turn)"}
	if script := a.scripts[thread]; len(script) > 0 {
		turn = script[0]
		a.scripts[thread] = script[1:]
	}
	if turn.IsCompaction {
		thread = AuxiliaryThread
	}
	a.requests[thread] = append(a.requests[thread], request)
	a.requestCount++
	return fmt.Sprintf("mock_%08x_%d", a.idPrefix, a.requestCount), turn
}

func (a *mockAPI) classifyThread(request Request) string {
	if gjson.GetBytes(request.Body, "tools.#").Int() == 0 {
		return AuxiliaryThread
	}
	if request.AgentID == "" {
		return MainThread
	}
	prompt := gjson.GetBytes(request.Messages, "0").Raw
	for thread := range a.scripts {
		if thread != MainThread && strings.Contains(prompt, thread) {
			return thread
		}
	}
	return AuxiliaryThread
}

// streamedBlock is the content_block_start value of a content block and the deltas that follow it.
type streamedBlock struct {
	start  object
	deltas []object
}

func (a *mockAPI) buildBlocks(id string, turn Turn) []streamedBlock {
	var blocks []streamedBlock
	if turn.Thinking != "" {
		blocks = append(blocks, streamedBlock{object{"type": "thinking", "thinking": "", "signature": ""}, []object{
			{"type": "thinking_delta", "thinking": turn.Thinking}, {"type": "signature_delta", "signature": "cmln"},
		}})
	}
	if turn.Text != "" {
		blocks = append(blocks, streamedBlock{object{"type": "text", "text": ""}, []object{{"type": "text_delta", "text": turn.Text}}})
	}
	for i, tool := range turn.Tools {
		blocks = append(blocks, streamedBlock{
			object{"type": "tool_use", "id": fmt.Sprintf("toolu_%s_%d", id, i), "name": tool.Name, "input": object{}},
			[]object{{"type": "input_json_delta", "partial_json": strings.ReplaceAll(tool.Input, "${DIR}", a.dir)}},
		})
	}
	return blocks
}

func (a *mockAPI) writeResponse(w http.ResponseWriter, r *http.Request, body []byte, id string, turn Turn) {
	w.Header().Set("Request-Id", "req_"+id)
	if turn.ErrorStatus != 0 {
		w.WriteHeader(turn.ErrorStatus)
		_, _ = w.Write(encodeJSON(object{"type": "error", "error": object{"type": "api_error", "message": "Scripted failure"}}))
		return
	}
	usage := object{
		"input_tokens": cmp.Or(turn.InputTokens, 100), "output_tokens": 50,
		"cache_creation_input_tokens": 200, "cache_read_input_tokens": 1000,
	}
	maps.Copy(usage, turn.Usage)
	response := object{
		"id": "msg_" + id, "type": "message", "role": "assistant", "model": gjson.GetBytes(body, "model").Str,
		"content": []object{{"type": "text", "text": turn.Text}}, "stop_reason": "end_turn", "stop_sequence": nil, "usage": usage,
	}
	if !gjson.GetBytes(body, "stream").Bool() { // only auxiliary requests, which call no tool
		_, _ = w.Write(encodeJSON(response))
		return
	}

	w.Header().Set("Content-Type", "text/event-stream")
	sendEvent := func(kind string, event object) {
		event["type"] = kind
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encodeJSON(event))
		_ = http.NewResponseController(w).Flush()
	}
	initialUsage := maps.Clone(usage)
	initialUsage["output_tokens"] = 1
	response["content"] = []object{}
	response["stop_reason"] = nil
	response["usage"] = initialUsage
	sendEvent("message_start", object{"message": response})
	for i, b := range a.buildBlocks(id, turn) {
		sendEvent("content_block_start", object{"index": i, "content_block": b.start})
		for _, delta := range b.deltas {
			sendEvent("content_block_delta", object{"index": i, "delta": delta})
		}
		sendEvent("content_block_stop", object{"index": i})
		select {
		case <-time.After(turn.BlockDelay):
		case <-r.Context().Done():
			return
		}
	}
	stopReason := "end_turn"
	if len(turn.Tools) > 0 {
		stopReason = "tool_use"
	}
	sendEvent("message_delta", object{"delta": object{"stop_reason": stopReason, "stop_sequence": nil}, "usage": usage})
	sendEvent("message_stop", object{})
}
