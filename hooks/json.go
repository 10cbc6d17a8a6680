package hooks

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hookwake/hookwake/events/message"
	"github.com/tidwall/gjson"
)

// contextJSON is a Context as it is written.
type contextJSON struct {
	Event        string                     `json:"hook_event_name,omitempty"`
	SessionID    string                     `json:"session_id"`
	Cwd          string                     `json:"cwd,omitempty"`
	ToolName     string                     `json:"tool_name"`
	ToolUseID    string                     `json:"tool_use_id,omitempty"`
	ToolInput    json.RawMessage            `json:"tool_input"`
	Messages     []message.Message          `json:"message_history"`
	ToolResult   json.RawMessage            `json:"tool_result"`
	ToolError    string                     `json:"tool_error,omitempty"`
	CreatedAt    time.Time                  `json:"created_at"`
	Environment  map[string]string          `json:"environment"`
	PreviousHook string                     `json:"previous_hook,omitempty"`
	Outputs      map[string]json.RawMessage `json:"hook_outputs"`
}

// MarshalJSON implements json.Marshaler.
func (c Context) MarshalJSON() ([]byte, error) {
	if c.env == nil {
		c.env = map[string]string{}
	}
	return json.Marshal(contextJSON{
		Event: c.event, SessionID: c.session, Cwd: c.cwd,
		ToolName: c.tool, ToolUseID: c.useID, ToolInput: asJSON(c.input),
		ToolResult: asJSON(c.result), ToolError: c.failure,
		Messages: c.Messages(), CreatedAt: c.created, Environment: c.env,
		PreviousHook: c.previous, Outputs: c.Outputs(),
	})
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Context) UnmarshalJSON(data []byte) error {
	var w contextJSON
	if err := json.Unmarshal(data, &w); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			return fmt.Errorf("reading a context: %s cannot hold a JSON %s", wrong.Field, wrong.Value)
		}
		return fmt.Errorf("reading a context: %w", err)
	}
	outputs := make(map[string]string, len(w.Outputs))
	for hook, output := range w.Outputs {
		outputs[hook] = string(output)
	}
	*c = Context{
		event: w.Event, session: w.SessionID, cwd: w.Cwd, useID: w.ToolUseID, failure: w.ToolError,
		created: w.CreatedAt, env: w.Environment, previous: w.PreviousHook, outputs: outputs,
	}.WithTool(w.ToolName, w.ToolInput).WithResult(w.ToolResult).WithMessages(w.Messages...)
	return nil
}

// asJSON makes sure that one bad value cannot spoil the document around it: text that is not JSON becomes a string.
func asJSON(text string) json.RawMessage {
	switch {
	case text == "":
		return json.RawMessage("null")
	case gjson.Valid(text):
		return json.RawMessage(text)
	}
	return quote(text)
}

func quote(text string) json.RawMessage { return gjson.AppendJSONString(nil, text) }

func nonNull(text string) string {
	if text == "null" {
		return ""
	}
	return text
}
