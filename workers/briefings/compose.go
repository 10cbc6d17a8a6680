package briefings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
)

// Limit is the maximum length of a briefing in UTF-16 code units, which is how Claude Code counts characters.
const Limit = 2000

const (
	// Triage recognizes a briefing by the first words of heading, and never extracts findings from it.
	heading = "Notes from earlier sessions in this project, kept by hookwake. They quote what was said and may be out of date: " +
		"the code and the user's present request come first.\n"
	footer = "To look up more, use hookwake's recall tool, or run `hookwake recall QUESTION`.\n"

	maxBranchLength   = 50
	maxFileListLength = 110
)

// composer accumulates the lines that fit in a briefing.
type composer struct {
	memoryLines, sessionLines strings.Builder
	manifest                  events.BriefingManifest
	remainingLength           int
}

// Compose returns a project's briefing, which is empty if content is. Space goes first to what the user kept or stated,
// then to the recent sessions, and last to what agents noted.
func Compose(content store.BriefingContent) events.Briefing {
	c := composer{remainingLength: Limit - len(heading) - len(footer)}
	memories := slices.SortedFunc(slices.Values(content.Memories), compareMemories)
	for _, memory := range memories {
		if memory.IsFromUser() {
			c.addMemory(memory)
		}
	}
	for _, session := range content.Sessions {
		if c.addLine(&c.sessionLines, formatSession(session)) {
			c.manifest.SessionIDs = append(c.manifest.SessionIDs, session.ID)
		}
	}
	for _, memory := range memories {
		if !memory.IsFromUser() {
			c.addMemory(memory)
		}
	}
	body := c.memoryLines.String() + c.sessionLines.String()
	if body == "" {
		return events.Briefing{}
	}
	return events.Briefing{Text: heading + body + footer, Manifest: c.manifest}
}

// compareMemories puts kept memories first, and then orders by category and from newest to oldest.
func compareMemories(a, b store.Memory) int {
	computeRank := func(memory store.Memory) int {
		rank := slices.Index(events.Categories(), memory.Category)
		if memory.Status != store.Kept {
			rank += len(events.Categories())
		}
		return rank
	}
	return cmp.Or(cmp.Compare(computeRank(a), computeRank(b)), b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID))
}

func (c *composer) addMemory(memory store.Memory) {
	label := fmt.Sprintf("%s, %s", memory.Category, memory.Time.Format(time.DateOnly))
	if !memory.IsFromUser() {
		label += ", noted by an agent"
	}
	if c.addLine(&c.memoryLines, "["+label+"] "+memory.Text) {
		c.manifest.MemoryIDs = append(c.manifest.MemoryIDs, memory.ID)
	}
}

// addLine appends text to lines as a list item, and reports whether it fit. The item is a single line without control
// characters, so that no text can pass for a heading or another item.
func (c *composer) addLine(lines *strings.Builder, text string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := "- " + strings.Join(words, " ") + "\n"
	length := len(utf16.Encode([]rune(line)))
	if length > c.remainingLength {
		return false
	}
	lines.WriteString(line)
	c.remainingLength -= length
	return true
}

func formatSession(session store.RecentSession) string {
	facts := []string{plain.ShortID(session.ID)}
	if session.Title != "" {
		facts[0] += fmt.Sprintf(" %q", session.Title)
	}
	if session.Branch != "" {
		facts = append(facts, "branch "+plain.Truncate(session.Branch, maxBranchLength, "…"))
	}
	switch {
	case session.State.Live():
		facts = append(facts, "not ended")
	case session.Outcome != "":
		facts = append(facts, "outcome "+string(session.Outcome))
	default:
		facts = append(facts, "outcome unknown")
	}
	if session.FileCount > 0 {
		facts = append(facts, "changed "+formatFiles(session))
	}
	return fmt.Sprintf("[SESSION, %s] %s", session.Updated.Format(time.DateOnly), strings.Join(facts, "; "))
}

// formatFiles lists as many whole paths as fit in maxFileListLength, and counts the rest.
func formatFiles(session store.RecentSession) string {
	var paths []string
	length := 0
	for _, path := range session.Files {
		if length+len(path) <= maxFileListLength {
			paths = append(paths, path)
			length += len(path)
		}
	}
	switch len(paths) {
	case 0:
		return plain.FormatCount(session.FileCount, "file")
	case session.FileCount:
		return strings.Join(paths, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(paths, ", "), session.FileCount-len(paths))
}
