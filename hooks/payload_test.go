package hooks_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/hooks"
)

func TestPayloadCutAnywhere(t *testing.T) {
	const command = "echo \"a\"\n\x1b[0m \\ {x}"
	const payload = `{"session_id":"s","hook_event_name":"PreToolUse","tool_name":"Bash",` +
		`"tool_input":{"command":"echo \"a\"\n\u001b[0m \\ {x}", "more":[true,{"n":-1.5}]},"tool_use_id":"u"}`
	longest := ""
	for size := range len(payload) + 1 {
		c := hooks.FromPayload(payload[:size], nil, noon)
		input := c.ToolInput()
		got := input.Get("command").Str
		if !strings.HasPrefix(command, got) || len(got) < len(longest) || input.Exists() && !json.Valid([]byte(input.Raw)) {
			t.Errorf("%s: read %s", payload[:size], input.Raw)
		}
		longest = got
	}
	if longest != command {
		t.Errorf("the whole payload gave %q", longest)
	}
}

func TestParseFindsTheStage(t *testing.T) {
	for input, expected := range map[string]hooks.Stage{
		"\ufeff{\"tool_name\":\"Bash\"}\r\n":                                    hooks.BeforeTool,
		`{"tool_name":"Bash","tool_result":null,"tool_error":null}`:             hooks.BeforeTool,
		`{"tool_name":"Bash","tool_result":""}`:                                 hooks.AfterTool,
		`{"tool_name":"Bash","tool_response":{}}`:                               hooks.AfterTool,
		`{"tool_name":"Bash","error":"no"}`:                                     hooks.AfterTool,
		`{"action":"continue","context":{"tool_name":"Bash","tool_error":"x"}}`: hooks.AfterTool,
		`{"hook_event_name":"PostToolUseFailure"}`:                              hooks.AfterTool,
		`{"hook_event_name":"ElicitationResult","action":"accept"}`:             "",
	} {
		c, err := hooks.Parse(input, map[string]string{"HOME": "/h"}, noon)
		if err != nil || c.Stage() != expected || c.Env("HOME") != "/h" || !c.CreatedAt().Equal(noon) {
			t.Errorf("%s: got %s at stage %q, %v", input, encode(t, c), c.Stage(), err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for input, expected := range map[string]string{
		" ":                                     "is empty",
		`{"tool_name":`:                         "not valid JSON",
		strings.Repeat("[", 1_000_000):          "exceeded max depth",
		`[]`:                                    "must be a JSON object",
		`{"name":"x"}`:                          "no payload or context",
		`{"session_id":7}`:                      "session_id cannot hold a JSON number",
		`{"tool_name":"a","tool_input":"ls"}`:   "tool_input must be",
		`{"action":"error","error":"it broke"}`: "the previous hook failed: it broke",
		`{"action":"continue"}`:                 "must have the form",
	} {
		if _, err := hooks.Parse(input, nil, noon); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.40s: got %v, expected %s", input, err, expected)
		}
	}
}
