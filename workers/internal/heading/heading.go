// Package heading formats the fields that identify a session in a message, and reads the session back from one.
package heading

import (
	"path/filepath"
	"strings"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/store"
)

const sessionLabel = "Session"

// FormatTitle appends the name of project, if there is one, to title.
func FormatTitle(title, project string) string {
	if project == "" {
		return title
	}
	return title + " · " + filepath.Base(project)
}

// ListFields returns the first fields of a message about s. A session's title is conversation text.
func ListFields(s store.Session, omitText bool) []notify.Field {
	if omitText {
		s.Title = ""
	}
	return []notify.Field{
		{Label: sessionLabel, Value: plain.ShortID(s.ID), Code: true},
		{Label: "Title", Value: strings.Join(strings.Fields(s.Title), " ")},
		{Label: "Project", Value: s.Project, Code: true},
		{Label: "Branch", Value: s.Branch, Code: true},
		{Label: "Host", Value: s.Hostname},
	}
}

// ParseSession returns the short session id in the text of a delivered message, or "". Only the line after the title
// counts, because later lines can hold a session's own text.
func ParseSession(text string) string {
	_, rest, _ := strings.Cut(text, "\n")
	line, _, _ := strings.Cut(rest, "\n")
	id, found := strings.CutPrefix(line, sessionLabel+": ")
	if !found {
		return ""
	}
	return id
}
