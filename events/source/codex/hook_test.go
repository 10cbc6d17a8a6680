package codex

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
)

func newPayload(event, tool, command string) string {
	return fmt.Sprintf(`{"session_id":"s","transcript_path":"/h/rollout-1.jsonl","cwd":"/shop","hook_event_name":%q,"tool_name":%q,"tool_input":{"command":%q},"tool_use_id":"exec-1"}`,
		event, tool, command)
}

func TestTranslateHook_YieldsEveryFileOfPatch(t *testing.T) {
	const envPatch = "*** Begin Patch\n*** Add File: .env\n+A=1\n*** End Patch"
	truncated := newPayload("PreToolUse", patchTool, envPatch)
	for name, test := range map[string]struct {
		payload  string
		expected []string
	}{
		"each operation": {
			newPayload("PreToolUse", patchTool, "*** Begin Patch\n*** Update File: a\n*** Move to: ../b\n@@\n-x\n+*** Add File: text\n*** Delete File: /c d\n*** End Patch"),
			[]string{"Edit /shop/a", "Edit /b", "Edit /c d", "Bash rm -- '/c d'"},
		},
		"CRLF and indentation": {
			newPayload("PreToolUse", patchTool, "*** Begin Patch\r\n*** Update File: a\r\n  *** Add File:  .env \r\n"),
			[]string{"Edit /shop/a", "Write /shop/.env"},
		},
		"context line after the call": {
			newPayload("PostToolUse", patchTool, "*** Begin Patch\n*** Update File: a\n *** Add File: text\n"), []string{"Edit /shop/a"},
		},
		"through the shell": {
			newPayload("PreToolUse", shellTool, "ls; cd api && apply_patch <<'E'\n"+envPatch+"\nE"), []string{"Bash ls; cd api && apply_patch <<'E'", "Write /shop/api/.env"},
		},
		"truncated payload": {truncated[:strings.Index(truncated, "A=1")], []string{"Write /shop/.env"}},
		"no patch":          {newPayload("PreToolUse", shellTool, "ls"), []string{"Bash ls"}},
	} {
		t.Run(name, func(t *testing.T) {
			var calls []string
			for _, payload := range (Source{}).TranslateHook(test.payload) {
				argument, _, _ := strings.Cut(gjson.Get(payload, "tool_input.*").Str, "\n")
				calls = append(calls, gjson.Get(payload, "tool_name").Str+" "+argument)
			}
			if !slices.Equal(calls, test.expected) {
				t.Errorf("got %q, expected %q", calls, test.expected)
			}
		})
	}
}

func TestDecodeHook_GivesShellPatchTheTranscriptsID(t *testing.T) {
	const patch = "*** Begin Patch\n*** Add File: b\n+x\n*** Delete File: a\n*** End Patch"
	first := Source{}.DecodeHook([]byte(newPayload("PreToolUse", shellTool, "cd api && apply_patch <<'E'\n"+patch+"\nE")))
	second := Source{}.DecodeHook(fmt.Appendf(nil,
		`{"cwd":"/shop/api","workspace_cwd":"/shop","tool_name":"apply_patch","tool_input":{"command":%q},"tool_use_id":"2","parent_tool_use_id":"exec-1"}`, patch))
	if first.Call != second.Call || !slices.Equal(first.CallParts, second.CallParts) || first.Call.Text != "/shop/api/a" || first.CallParts[0].New != "x\n" {
		t.Errorf("got %+v %+v\nand %+v %+v", first.Call, first.CallParts, second.Call, second.CallParts)
	}
}

func TestDecodeHook_IgnoresSubagentsTranscriptPath(t *testing.T) {
	hook := Source{}.DecodeHook([]byte(`{"session_id":"s","agent_id":"a","transcript_path":"/h/rollout-a.jsonl","hook_event_name":"PreToolUse"}`))
	if hook.TranscriptPath != "" || hook.Agent != "a" {
		t.Errorf("got %+v", hook)
	}
}

func TestEncodeResponse_DeniesWithOnlyKeysThatCodexAccepts(t *testing.T) {
	const expected = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"a \"b\""}}` + "\n"
	for _, decision := range []string{"ask", "deny"} {
		if output := (Source{}).EncodeResponse("PreToolUse", source.Response{Decision: decision, Reason: `a "b"`, Notice: "n"}); string(output) != expected {
			t.Errorf("for %s got %s", decision, output)
		}
	}
}

func TestDescribeProcess_IgnoresSharedDaemon(t *testing.T) {
	for command, expected := range map[string]source.Environment{
		"codex app-server --listen unix://": {IsShared: true},
		"codex exec resume":                 {PID: 7, Attendance: events.Unattended},
		"codex --no-daemon":                 {PID: 7, Attendance: events.Attended},
	} {
		if environment := describeProcess(7, strings.Fields(command)); environment != expected {
			t.Errorf("for %q got %+v, expected %+v", command, environment, expected)
		}
	}
}
