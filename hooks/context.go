// Package hooks runs stateless hooks over an immutable Context.
//
// A Context is a value: an update returns a new one, and nothing that goes in or comes out is shared with it.
// Large values stay slices of the payload's text, so copies are free and only what is asked for is decoded.
package hooks

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/message"
)

// Stage says where a context stands in a tool call.
type Stage string

// The stages. Their values also name the outputs of the built-in hooks.
const (
	BeforeTool Stage = "pre_tool_use"
	AfterTool  Stage = "post_tool_use"
)

// Context is all that a hook knows. The zero value is an empty context.
type Context struct {
	event, session, cwd  string
	tool, useID, failure string
	input, result        string // JSON text
	previous             string
	created              time.Time

	// Contexts share these, so they are replaced and never written to.
	history []func() message.Message // each call builds a fresh message
	env     map[string]string
	outputs map[string]string // JSON text
}

// Event is the client's name for the event, such as "PreToolUse". It is empty if the input had none.
func (c Context) Event() string { return c.event }

// Stage is empty for events outside a tool call. A context with no event name is before a tool,
// or after one if it has a result or an error.
func (c Context) Stage() Stage {
	switch c.event {
	case "PreToolUse", "PreSkillShellCommand":
		return BeforeTool
	case "PostToolUse", "PostToolUseFailure":
		return AfterTool
	case "":
		if c.result != "" || c.failure != "" {
			return AfterTool
		}
		return BeforeTool
	}
	return ""
}

// SessionID is the client's id for the session.
func (c Context) SessionID() string { return c.session }

// Cwd is the directory that the session's shell is in.
func (c Context) Cwd() string { return c.cwd }

// ToolName is the tool being called.
func (c Context) ToolName() string { return c.tool }

// ToolUseID is the id under which the model made the call.
func (c Context) ToolUseID() string { return c.useID }

// ToolInput is the call's arguments. Its Raw field is their JSON text.
func (c Context) ToolInput() gjson.Result { return gjson.Parse(c.input) }

// ToolResult is what the tool returned, if it exists.
func (c Context) ToolResult() gjson.Result { return gjson.Parse(c.result) }

// ToolError is the message of a call that failed.
func (c Context) ToolError() string { return c.failure }

// CreatedAt is when the context was made. Updates keep it.
func (c Context) CreatedAt() time.Time { return c.created }

// Env returns one variable of the context's environment.
func (c Context) Env(name string) string { return c.env[name] }

// PreviousHook is the name of the last hook that ran without failing.
func (c Context) PreviousHook() string { return c.previous }

// Messages returns a copy of the message history.
func (c Context) Messages() []message.Message {
	messages := make([]message.Message, len(c.history))
	for i, build := range c.history {
		messages[i] = build()
	}
	return messages
}

// Output is the output of the named hook, if it exists.
func (c Context) Output(hook string) gjson.Result { return gjson.Parse(c.outputs[hook]) }

// Outputs returns a copy of every hook's output, by hook name.
func (c Context) Outputs() map[string]json.RawMessage {
	outputs := make(map[string]json.RawMessage, len(c.outputs))
	for hook, output := range c.outputs {
		outputs[hook] = asJSON(output)
	}
	return outputs
}

// WithTool returns a context for a call of the named tool.
func (c Context) WithTool(name string, input json.RawMessage) Context {
	c.tool, c.input = name, nonNull(string(input))
	return c
}

// WithResult returns a context whose call returned result.
func (c Context) WithResult(result json.RawMessage) Context {
	c.result = nonNull(string(result))
	return c
}

// WithError returns a context whose call failed with that message.
func (c Context) WithError(text string) Context {
	c.failure = text
	return c
}

// WithMessages returns a context with the messages appended to its history.
func (c Context) WithMessages(messages ...message.Message) Context {
	c.history = slices.Clip(c.history)
	for _, m := range messages {
		c.history = append(c.history, m.Clone().Clone)
	}
	return c
}

// WithResultMessage returns a context with the call's result, or its error, appended to the history under its
// tool-use id. A result can be megabytes, so the message is built only when the history is read.
func (c Context) WithResultMessage() Context {
	id, result, failure := c.useID, c.result, c.failure
	c.history = append(slices.Clip(c.history), func() message.Message {
		if failure != "" {
			return message.ToolResult(id, quote(failure), true)
		}
		return message.ToolResult(id, json.RawMessage(result), false)
	})
	return c
}

// WithOutput returns a context with the named hook's output set and the other outputs kept.
func (c Context) WithOutput(hook string, output json.RawMessage) Context {
	outputs := make(map[string]string, len(c.outputs)+1)
	maps.Copy(outputs, c.outputs)
	outputs[hook] = string(output)
	c.outputs = outputs
	return c
}
