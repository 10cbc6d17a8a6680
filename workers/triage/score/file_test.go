package score

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events"
)

func formatUserLine(fields, text string) string {
	return fmt.Sprintf(`{"type":"user",%s"message":{"role":"user","content":%q}}`+"\n", fields, text)
}

func TestFindInFile(t *testing.T) {
	for name, c := range map[string]struct {
		content  string
		expected []string
		cause    string
	}{
		"empty":           {},
		"bom and crlf":    {content: "\ufeff" + strings.ReplaceAll(formatUserLine("", decision), "\n", "\r\n"), expected: []string{decision}},
		"truncated lines": {content: "{\"type\n" + formatUserLine("", decision) + `{"type":"us`, expected: []string{decision}},
		"long line":       {content: formatUserLine("", strings.Repeat("x", 1<<20)) + formatUserLine("", decision), expected: []string{decision}},
		"compaction":      {content: formatUserLine(`"isCompactSummary":true,`, preference)},
		"notification":    {content: formatUserLine("", "<task-notification>"+preference+"</task-notification>")},
		"too early":       {content: formatUserLine("", decision) + strings.Repeat(formatUserLine("", "Go on."), 10)},
		"repeats":         {content: formatUserLine("", decision) + strings.Repeat(formatUserLine(`"uuid":"u1",`, "Go on."), 50), expected: []string{decision}},
		"secret": {
			content:  formatUserLine("", "From now on always use ghp_"+strings.Repeat("aB3dE9", 6)+" for pushes."),
			expected: []string{"From now on always use [REDACTED:github-token] for pushes."},
		},
		"plain text": {content: decision, cause: "not a transcript"},
	} {
		path := filepath.Join(t.TempDir(), "session.jsonl")
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		actual, err := FindInFile(path, events.TriageSettings{MaxMessages: 10})
		if !slices.Equal(listTexts(actual), c.expected) || (err != nil) != (c.cause != "") || err != nil && !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: actual %v, %v", name, actual, err)
		}
	}
}
