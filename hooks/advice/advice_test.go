package advice_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/hooks"
	"github.com/hookwake/hookwake/hooks/advice"
)

func advise(t *testing.T, tool, outcome string) hooks.Context {
	t.Helper()
	payload := `{"tool_name":"` + tool + `","tool_use_id":"toolu_7",` + outcome + `}`
	c, err := hooks.Chain{advice.New(), advice.New()}.Run(hooks.FromPayload(payload, nil, time.Time{}))
	if err != nil || !json.Valid([]byte(c.Output(advice.Name).Raw)) {
		t.Fatalf("got %s, %v", c.Output(advice.Name).Raw, err)
	}
	return c
}

func TestFollowUps(t *testing.T) {
	const ok, failed = `"tool_response":{}`, `"error":"no"`
	for _, c := range [][3]string{
		{"Write", ok, "Review the change. Check that tests cover it."},
		{"Edit", ok, "Review the change. Run the linter."},
		{"Bash", failed, "Check that the output is what you expected. Check the command's side effects."},
		{"Write", failed, ""},
		{"Read", ok, ""},
	} {
		if got := advice.Text(advise(t, c[0], c[1])); got != c[2] {
			t.Errorf("%s %s: got %q", c[0], c[1], got)
		}
	}
}

func TestTruncation(t *testing.T) {
	text := func(size int) string { return `"` + strings.Repeat("é", size) + `"` }
	for _, c := range [][3]string{
		{"Read", text(50_000), ""},
		{"Read", text(50_001), "has 50001 characters"},
		{"mcp__a__b", `[{"text":` + text(30_000) + `},{"text":` + text(30_000) + `}]`, "has 60000 characters"},
		{"Read", `{"type":"image","file":{"base64":` + text(90_000) + `}}`, ""},
		{"Edit", `{"originalFile":` + text(90_000) + `}`, ""},
		{"Bash", `{"stdout":"1","persistedOutputPath":"/a"}`, "client truncated"},
		{"Read", `{"file":{"truncatedByTokenCap":true}}`, "client truncated"},
		{"Glob", `{"truncated":true}`, "client truncated"},
		{"Glob", `{"truncated":false}`, ""},
	} {
		got := advise(t, c[0], `"tool_response":`+c[1]).Output(advice.Name).Get("warnings.0").Str
		if !strings.Contains(got, c[2]) || (got == "") != (c[2] == "") {
			t.Errorf("%s %.50s: got %q, expected %q", c[0], c[1], got, c[2])
		}
	}
}

func TestResultJoinsTheHistoryOnce(t *testing.T) {
	for outcome, isError := range map[string]bool{`"tool_response":"text"`: false, `"error":"text"`: true} {
		messages := advise(t, "Bash", outcome).Messages()
		if len(messages) != 1 {
			t.Fatalf("got %d messages", len(messages))
		}
		if b := messages[0].Content[0]; b.ToolUseID != "toolu_7" || string(b.Content) != `"text"` || b.IsError != isError {
			t.Errorf("%s: got %+v", outcome, b)
		}
	}
}

func TestTextBeforeATool(t *testing.T) {
	c := hooks.Context{}.WithOutput(string(hooks.BeforeTool), json.RawMessage(`{"recommendations":["Look first."]}`))
	if got := advice.Text(c); got != "Look first." {
		t.Errorf("got %q", got)
	}
}
