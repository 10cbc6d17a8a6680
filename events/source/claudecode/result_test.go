package claudecode

import (
	"fmt"
	"testing"

	"github.com/hookwake/hookwake/events/transcript"
)

func parseResultLine(text string, isError bool, fields string) transcript.Entry {
	const format = `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"a","content":%q,"is_error":%t}]}%s}`
	return Source{}.NewParser(nil).ParseLine(fmt.Appendf(nil, format, text, isError, fields)).Entries[0]
}

func TestParseLine_ConvertsStructuredPatch(t *testing.T) {
	const hunk = `{"oldStart":4,"oldLines":2,"newStart":5,"newLines":1,"lines":[" a","-b"]}`
	for response, expected := range map[string]string{
		`{"structuredPatch":[` + hunk + `],"originalFile":"a\nb","userModified":false}`: "@@ -4,2 +5,1 @@\n a\n-b\n",
		`{"structuredPatch":[],"originalFile":null}`:                                    "",
		`{"structuredPatch":null}`:                                                      "",
		`{"stdout":"\"structuredPatch\":[{}]"}`:                                         "",
		`"structuredPatch"`:                                                             "",
	} {
		if actual := parseResultLine("ok", false, `,"toolUseResult":`+response).Patch; actual != expected {
			t.Errorf("patch of %s = %q, expected %q", response, actual, expected)
		}
	}
}

func TestParseLine_ClassifiesErrorResults(t *testing.T) {
	const rejected = `,"toolUseResult":"User rejected tool use","toolDenialKind":"user-rejected"`
	for name, test := range map[string]struct {
		text, fields string
		expected     transcript.StopCause
	}{
		"exit code":                      {"Exit code 1", "", ""},
		"output that quotes a refusal":   {"Exit code 1\nPermission to use Bash has been denied", "", ""},
		"rule":                           {"No.", `,"toolDenialKind":"permission-rule"`, transcript.CallRefused},
		"hook of an early client":        {"PreToolUse:Bash hook error: no", "", transcript.CallRefused},
		"rejection by an early client":   {userRejection, "", transcript.CallRefused},
		"rejection in a dialog":          {userRejection, rejected + `,"toolDenialBeforeRun":true,"version":"2.1.328"`, transcript.CallRefused},
		"rejection of an unmarked stage": {userRejection, rejected + `,"version":"2.1.99"`, transcript.CallRefused},
		"Escape during the call":         {userRejection, rejected + `,"version":"2.1.328"`, transcript.CallInterrupted},
		"killed client":                  {"[Tool call interrupted: …]", `,"toolDenialKind":"interrupted"`, transcript.CallInterrupted},
		"cancelled sibling":              {"<tool_use_error>Sibling tool call errored</tool_use_error>", "", transcript.CallInterrupted},
	} {
		if entry := parseResultLine(test.text, true, test.fields); entry.StopCause != test.expected || !entry.Failed {
			t.Errorf("%s: entry = %+v, expected the stop cause %q", name, entry, test.expected)
		}
	}
}
