package display

import (
	"fmt"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
)

// FormatMemoriesAsMarkdown returns memories, which must be sorted by project and category, as a Markdown document.
func FormatMemoriesAsMarkdown(memories []store.Memory) string {
	var text strings.Builder
	var previous store.Memory
	for _, m := range memories {
		if m.Project != previous.Project {
			fmt.Fprintf(&text, "\n# %s\n", escapeMarkdown(m.Project))
		}
		if m.Project != previous.Project || m.Category != previous.Category {
			fmt.Fprintf(&text, "\n## %s\n\n", m.Category)
		}
		source := "added by the user"
		if m.Session != "" {
			source = "session " + escapeMarkdown(plain.ShortID(m.Session))
		}
		fmt.Fprintf(&text, "- %s (%s, %s, %s)\n", escapeMarkdown(m.Text), m.Time.Local().Format(time.DateOnly), source, m.Status)
		previous = m
	}
	return strings.TrimPrefix(text.String(), "\n")
}

// escapeMarkdown joins text into one line and escapes HTML and links. Code spans display literally, and are kept.
func escapeMarkdown(text string) string {
	parts := strings.Split(strings.Join(strings.Fields(text), " "), "`")
	// Only single, paired backticks are sure to be read as spans.
	hasCodeSpans := len(parts)%2 == 1 && !strings.Contains(text, "``")
	escaper := strings.NewReplacer(`\`, `\\`, "<", `\<`, "[", `\[`)
	for i := range parts {
		if i%2 == 0 || !hasCodeSpans {
			parts[i] = escaper.Replace(parts[i])
		}
	}
	if !hasCodeSpans {
		return strings.Join(parts, "\\`")
	}
	return strings.Join(parts, "`")
}
