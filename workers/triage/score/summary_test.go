package score

import (
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
)

func TestSummarizeEntries(t *testing.T) {
	actual, ok := SummarizeEntries([]transcript.Entry{
		newPrompt("<ide_opened_file>a.go</ide_opened_file>\nAdd an export button."),
		newCall("Read", "/p/a.go"), newCall("Edit", "/p/a.go"), newCall("Write", "/p/b.go"), newCall("Edit", "/p/a.go"), newCall("Edit", "/p/c.go"),
		{Kind: transcript.ToolResult, CallID: "/p/c.go", Failed: true},
		newCall("Bash", "go test"),
		newReply("The button exports **CSV**."),
	}, defaults)
	expected := events.Finding{
		Category: events.SessionSummary, Score: 0.72,
		Text: "Asked: Add an export button. | Changed: a.go, b.go | Ended: The button exports CSV.",
	}
	if !ok || actual != expected {
		t.Errorf("actual %v", actual)
	}
}

func TestSummarizeActivity_AppliesThreshold(t *testing.T) {
	enough := Activity{ToolCallCount: 6, DistinctToolCount: 2, TurnCount: 5, FirstPrompt: "a", Files: []string{"f"}, LastReply: "b"}
	little := enough
	little.TurnCount = 4
	lowered := events.TriageSettings{Thresholds: map[events.Category]float64{events.SessionSummary: 0.1}}
	for name, c := range map[string]struct {
		activity Activity
		settings events.TriageSettings
		found    bool
	}{
		"exactly 0.6": {enough, defaults, true},
		"just under":  {little, defaults, false},
		"lowered":     {little, lowered, true},
		"disabled":    {enough, events.TriageSettings{Disabled: true}, false},
	} {
		if actual, ok := SummarizeActivity(c.activity, c.settings); ok != c.found || actual.Confident {
			t.Errorf("%s: actual %v, %v", name, actual, ok)
		}
	}
}

func TestSummarizeActivity_MasksBeforeTruncating(t *testing.T) {
	actual, _ := SummarizeActivity(Activity{ToolCallCount: 20, FirstPrompt: strings.Repeat("é", 110) + "=ghp_" + strings.Repeat("aB3dE9", 6)}, defaults)
	if !strings.HasPrefix(actual.Text, "Asked") || strings.Contains(actual.Text, "aB3") {
		t.Errorf("actual %q", actual.Text)
	}
}
