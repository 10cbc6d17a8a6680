package display

import (
	"strings"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
)

// FormatAnswers returns a line for each remote answer or prompt: when, who, to what, and with which text.
func FormatAnswers(answers []store.Answer) string {
	const maxTextLength = 300
	var lines []string
	for _, answer := range answers {
		line := FormatTime(answer.Time) + " " + answer.Describe()
		if answer.Subject != "" {
			line += ": " + answer.Subject
		}
		if answer.Text != "" {
			line += " → " + plain.TruncateLine(answer.Text, maxTextLength)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
