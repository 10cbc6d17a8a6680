package learnings

import (
	"slices"
	"strings"

	"github.com/hookwake/hookwake/workers/actions/markdown"
)

// note is a list item with its continuation lines, a paragraph, or a table cell.
type note struct {
	kind noteKind
	text string
}

func classifyTitle(title string, inherited noteKind) noteKind {
	switch {
	case unrelatedTitlePattern.Get().MatchString(title):
		return kindUnrelated
	case debtTitlePattern.Get().MatchString(title):
		return kindDebt
	case lessonTitlePattern.Get().MatchString(title):
		return kindLesson
	case candidateTitlePattern.Get().MatchString(title):
		return kindCandidate
	}
	return inherited
}

// parseNotes splits the sections that can contain lessons into notes. If isLearningsFile is true, every section can.
func parseNotes(lines []markdown.Line, isLearningsFile bool) []note {
	var notes []note
	var kinds [7]noteKind // by heading level
	level := 0
	lessonColumn := -1
	isNoteOpen := false
	labelKind := kindUnrelated
	if isLearningsFile {
		kinds[0] = kindCandidate
	}
	for _, line := range lines {
		item, isItem := line.ParseItem()
		label, labelled := line.ParseLabel()
		indented := strings.HasPrefix(line.Text, " ") || strings.HasPrefix(line.Text, "\t")
		currentKind := max(kinds[level], labelKind)
		switch {
		case line.HeadingLevel != 0:
			// A document title that mentions learning, as a task's title may, does not classify the whole file.
			inherited := kinds[min(level, line.HeadingLevel-1)]
			if line.HeadingLevel > 1 || isLearningsFile {
				inherited = classifyTitle(line.Text, inherited)
			}
			for level = line.HeadingLevel; level < len(kinds); level++ {
				kinds[level] = inherited
			}
			level = line.HeadingLevel
			lessonColumn = -1
			isNoteOpen = false
			labelKind = kindUnrelated
		case !line.IsProse() || strings.Trim(item, "-*_=`~ \t") == "" || strings.HasPrefix(item, "```"):
			isNoteOpen = isNoteOpen && strings.HasSuffix(markdown.StripFormatting(notes[len(notes)-1].text), ":")
		case strings.HasPrefix(item, "|"):
			cells := strings.Split(item, "|")
			if lessonColumn < 0 {
				lessonColumn = slices.IndexFunc(cells, func(cell string) bool {
					return len(strings.Fields(cell)) <= 2 && lessonTitlePattern.Get().MatchString(cell)
				})
			} else if lessonColumn < len(cells) {
				notes = append(notes, note{kindCandidate, cells[lessonColumn]}) // templates come with a row filled in
			}
			isNoteOpen = false
		case isNoteOpen && (indented || !isItem && !labelled):
			if last := &notes[len(notes)-1]; len(last.text) < 4*maxFindingLength {
				last.text += " " + item
			}
		case labelled && label.Bold && len(strings.Fields(label.Name)) <= 2 && lessonTitlePattern.Get().MatchString(label.Name):
			isNoteOpen = label.Value != ""
			if isNoteOpen {
				notes = append(notes, note{kindLesson, label.Value})
			} else {
				labelKind = kindLesson
			}
		case labelled && !isItem && (level <= 1 || label.Value == "") || currentKind == kindUnrelated || strings.HasPrefix(item, "[") && isItem:
			// File metadata, an introductory label or a checkbox.
			isNoteOpen = false
			labelKind = kindUnrelated
		default:
			// Only top-level list items can be confident. Paragraphs and nested items are usually explanations.
			if !isItem || indented {
				currentKind = kindCandidate
			}
			notes = append(notes, note{currentKind, item})
			isNoteOpen = true
		}
	}
	return notes
}
