package hooks

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// FromPayload returns the context of a client's hook payload. It never fails: of a payload that is cut off or
// malformed it keeps what can be read.
func FromPayload(payload string, env map[string]string, now time.Time) Context {
	c := Context{created: now.UTC(), env: maps.Clone(env)}
	payload = trim(payload)
	gjson.Parse(payload).ForEach(func(key, value gjson.Result) bool {
		// The payload's own brace follows any value that is whole.
		if value.Index+len(value.Raw) >= len(payload) {
			value = gjson.Parse(repairTruncatedJSON(value.Raw))
		}
		switch key.Str {
		case "hook_event_name":
			c.event = value.Str
		case "session_id":
			c.session = value.Str
		case "cwd":
			c.cwd = value.Str
		case "tool_name":
			c.tool = value.Str
		case "tool_use_id":
			c.useID = value.Str
		case "tool_input":
			c.input = nonNull(value.Raw)
		case "tool_response":
			c.result = nonNull(value.Raw)
		case "error":
			c.failure = value.String()
		}
		return true
	})
	if c.tool == "" {
		c.failure = "" // StopFailure has an error too
	}
	return c
}

// Parse reads a payload, a context, or an answer of the form {"action":"continue","context":…}, and refuses
// anything else. A context keeps its own time and variables; env and now fill in what it lacks.
func Parse(input string, env map[string]string, now time.Time) (Context, error) {
	input = trim(input)
	if input == "" {
		return Context{}, errors.New("the input is empty: give a hook payload or a context as JSON")
	}
	var checked json.RawMessage
	if err := json.Unmarshal([]byte(input), &checked); err != nil {
		return Context{}, fmt.Errorf("the input is not valid JSON: %w", err)
	}
	object, err := unwrap(gjson.Parse(input))
	if err != nil {
		return Context{}, err
	}
	var c Context
	if err := c.UnmarshalJSON([]byte(object.Raw)); err != nil {
		return Context{}, err
	}
	if c.event == "" && c.session == "" && c.tool == "" {
		return Context{}, errors.New("the input is no payload or context: it has no hook_event_name, session_id or tool_name")
	}
	if c.input != "" && !c.ToolInput().IsObject() {
		return Context{}, errors.New("tool_input must be a JSON object")
	}
	// A payload and a context differ only in their names for the result and the error.
	payload := FromPayload(object.Raw, env, now)
	if c.result == "" && c.failure == "" {
		c.result, c.failure = payload.result, payload.failure
	}
	if c.created.IsZero() {
		c.created = payload.created
	}
	if payload.env != nil {
		maps.Copy(payload.env, c.env)
		c.env = payload.env
	}
	return c, nil
}

// unwrap returns the context inside an earlier hook's answer, or else the input itself.
func unwrap(input gjson.Result) (gjson.Result, error) {
	if !input.IsObject() {
		return input, errors.New("the input must be a JSON object")
	}
	// The client's ElicitationResult payload has an action of its own.
	action := input.Get("action")
	if !action.Exists() || input.Get("hook_event_name").Exists() {
		return input, nil
	}
	if action.Str == "error" {
		return input, fmt.Errorf("the previous hook failed: %s", input.Get("error").Str)
	}
	context := input.Get("context")
	if action.Str != "continue" || !context.IsObject() {
		return input, errors.New(`an earlier answer must have the form {"action":"continue","context":{…}}`)
	}
	return context, nil
}

func trim(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) }

// repairTruncatedJSON closes the string and the brackets that a cut left open, and drops a member that cannot be finished.
func repairTruncatedJSON(cut string) string {
	const maxDepth = 64
	var open []byte
	var inString bool
	end, member := len(cut), 0 // member is where the last one starts
	var openAtMember []byte
	for i := 0; i < len(cut); i++ {
		switch b := cut[i]; {
		case inString && b == '\\':
			size := len(`\n`)
			if strings.HasPrefix(cut[i:], `\u`) {
				size = len(`\u0000`)
			}
			if i+size > len(cut) {
				end = i
			}
			i += size - 1
		case b == '"':
			inString = !inString
		case inString:
		case b == '{' || b == '[':
			if len(open) == maxDepth {
				return ""
			}
			open = slices.Insert(open, 0, b+2) // in ASCII each closing bracket is two after its opening one
			member, openAtMember = i+1, append(openAtMember[:0], open...)
		case b == ',':
			member, openAtMember = i, append(openAtMember[:0], open...)
		case (b == '}' || b == ']') && len(open) > 0:
			open = open[1:]
		}
	}
	whole := cut[:end]
	if inString {
		whole += `"`
	}
	if whole += string(open); gjson.Valid(whole) {
		return whole
	}
	return cut[:member] + string(openAtMember)
}
