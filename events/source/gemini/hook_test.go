package gemini

import (
	"testing"

	"github.com/hookwake/hookwake/events"
)

func TestDecodeHook_AgreesWithTranslationOnKind(t *testing.T) {
	for fields, expected := range map[string]events.Kind{
		`"BeforeAgent","prompt":"Hi"`: events.UserPromptSubmit,
		`"AfterAgent"`:                events.Stop,
		`"PreCompress"`:               events.HookKind("PreCompress"),
		`"AfterTool","tool_name":"run_shell_command","tool_response":{"llmContent":"Output: ok"}`:               events.PostToolUse,
		`"AfterTool","tool_name":"run_shell_command","tool_response":{"llmContent":"Output: no\nExit Code: 1"}`: events.PostToolUseFailure,
		`"AfterTool","tool_name":"read_file","tool_response":{"llmContent":"a\nExit Code: 1"}`:                  events.PostToolUse,
		`"AfterTool","tool_name":"replace","tool_response":{"error":{"message":"File not found"}}`:              events.PostToolUseFailure,
	} {
		payload := `{"hook_event_name":` + fields + "}"
		translated := Source{}.DecodeHook([]byte(Source{}.TranslateHook(payload)[0]))
		if decoded := (Source{}).DecodeHook([]byte(payload)); decoded.Kind != expected || translated.Kind != expected {
			t.Errorf("%s: decoded as %s and translated to %s, expected %s", payload, decoded.Kind, translated.Kind, expected)
		}
	}
}

func TestClassifyLaunch(t *testing.T) {
	for _, test := range []struct {
		arguments    []string
		usesTerminal bool
		variable     string
		expected     events.Attendance
	}{
		{[]string{"gemini", "explain -p"}, true, "", events.Attended},
		{[]string{"gemini", "-i", "Hi"}, true, "CI", events.Attended},
		{[]string{"gemini", "--acp"}, false, "", events.Attended},
		{[]string{"gemini", "-p", "Hi"}, true, "", events.Unattended},
		{[]string{"gemini", "--prompt=Hi"}, true, "", events.Unattended},
		{[]string{"gemini"}, false, "", events.Unattended},
		{[]string{"gemini"}, true, "CI", events.Unattended},
	} {
		getenv := func(name string) string { return map[string]string{test.variable: "true"}[name] }
		if actual := classifyLaunch(test.arguments, test.usesTerminal, getenv); actual != test.expected {
			t.Errorf("%+v: attendance = %q", test, actual)
		}
	}
}
