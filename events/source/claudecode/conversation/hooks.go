package conversation

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/message"
	"github.com/hookwake/hookwake/events/transcript/replay"
)

// ReplayHooks builds what a session's hook events allow, for the main thread or, if agent is set, a subagent.
func ReplayHooks(log []events.Event, agent string) (replay.Context, error) {
	var h hookHistory
	seen := map[string]bool{}
	for _, e := range log {
		if _, ok := e.Kind.HookName(); !ok || e.ID != "" && seen[e.ID] || !json.Valid(e.Data) {
			continue
		}
		seen[e.ID] = true
		payload := members(gjson.Parse(replaceLoneSurrogates(string(e.Data))).Map())
		if payload["agent_id"].Str == agent {
			h.applyHook(e.Kind, payload)
		} else if response := payload["tool_response"]; agent != "" && response.Get("agentId").Str == agent && !h.prompted {
			// A subagent's prompt shows only in the call that started it.
			h.messages = slices.Insert(h.messages, 0, message.User(payload["tool_input"].Get("prompt").Str))
			h.prompted = true
		}
	}
	c := replay.Context{Method: "Built from hook events alone, as there is no transcript: thinking, text between calls and reminders are missing, and results are as the hooks got them."}
	c.Messages, c.Notes = repairMessages(h.messages)
	if len(c.Messages) == 0 {
		return replay.Context{}, (&Thread{agent: agent}).newEmptyError()
	}
	if h.compacted {
		c.Notes = append(c.Notes, "The session was compacted; the model no longer saw all of these messages.")
	}
	return ensureUserFirst(c), nil
}

type hookHistory struct {
	messages            []message.Message
	called              map[string]bool
	prompted, compacted bool
}

func (h *hookHistory) applyHook(kind events.Kind, payload members) {
	id := payload["tool_use_id"].Str
	switch kind {
	case events.SessionStart:
		h.compacted = h.compacted || payload["source"].Str == "compact"
	case events.UserPromptSubmit:
		h.appendMessage(message.User(payload["prompt"].Str))
	case events.Stop, events.SubagentStop:
		if reply := payload["last_assistant_message"].Str; strings.TrimSpace(reply) != "" {
			h.messages = append(h.messages, message.Assistant(reply))
		}
	case events.PreToolUse:
		h.addCall(payload)
	case events.PostToolUse:
		h.addResult(payload, message.ToolResult(id, json.RawMessage(payload["tool_response"].Raw), false))
	case events.PostToolUseFailure:
		h.addResult(payload, message.ToolResult(id, quoteJSON(payload["error"].Str), true))
	}
}

// appendMessage joins m to the last message if that has the same role.
func (h *hookHistory) appendMessage(m message.Message) {
	if last := len(h.messages) - 1; last >= 0 && h.messages[last].Role == m.Role {
		h.messages[last].Content = append(h.messages[last].Content, m.Content...)
	} else {
		h.messages = append(h.messages, m)
	}
}

func (h *hookHistory) addCall(payload members) {
	id, name := payload["tool_use_id"].Str, payload["tool_name"].Str
	if id == "" || name == "" || h.called[id] {
		return
	}
	if h.called == nil {
		h.called = map[string]bool{}
	}
	h.called[id] = true
	var input json.RawMessage
	if payload["tool_input"].IsObject() {
		input = json.RawMessage(payload["tool_input"].Raw)
	}
	h.appendMessage(message.ToolUse(id, name, input))
}

// addResult puts a result right after its call, which need not be the last one when calls overlap.
func (h *hookHistory) addResult(payload members, result message.Message) {
	h.addCall(payload)
	for i, m := range slices.Backward(h.messages) {
		if !slices.ContainsFunc(m.Content, func(b message.Block) bool { return b.ID != "" && b.ID == result.Content[0].ToolUseID }) {
			continue
		}
		if i+1 < len(h.messages) && h.messages[i+1].Role == message.RoleUser {
			h.messages[i+1].Content = append(h.messages[i+1].Content, result.Content...)
		} else {
			h.messages = slices.Insert(h.messages, i+1, result)
		}
		return
	}
}
