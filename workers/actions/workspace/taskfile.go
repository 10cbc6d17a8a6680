package workspace

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/workers/actions/markdown"
	"github.com/hookwake/hookwake/workers/actions/yamledit"
)

// StatusCompleted is the status of a finished task.
const StatusCompleted = "completed"

// TaskFile is a task's parsed Markdown file.
type TaskFile struct {
	ID, Title, Status            string
	CheckedCount, UncheckedCount int // checkboxes under the criteria heading

	content          []byte
	lines            []markdown.Line
	frontMatter      *yamledit.Doc // nil without front matter that parses
	frontMatterRange [2]int
	titleIndex       int // indexes in lines, or -1
	statusIndex      int
	frontMatterErr   error
}

var (
	titleWithIDPattern     = markdown.LazyRegexp{Expr: `^(?i:task:?\s+)?([A-Za-z][\w.]*(?:-[\w.]+)+)\s*(?::|\s[–—-]\s|$)\s*(.*)$`}
	criteriaPattern        = markdown.LazyRegexp{Expr: `(?i)(?:success|acceptance|completion|done|^\PL*)\s*criteria|definition of done`}
	checkboxPattern        = markdown.LazyRegexp{Expr: `^\[(.?)\](?:[^(\[]|$)`}
	metadataHeadingPattern = markdown.LazyRegexp{Expr: `(?i)^\PL*(?:task )?(?:status|metadata|details|info(?:rmation)?|overview)$`}
	statusPattern          = markdown.LazyRegexp{Expr: `(?i)\[[^\]]*\]|\{+[^}]*\}+|<[^>!]*>|(?:in|not|on|to)[ -](?:progress|review|started|hold|do)\b|\pL+(?:_\pL+)*`}
)

// ParseTask reads a task file.
func ParseTask(content []byte) (*TaskFile, error) {
	lines, err := markdown.Parse(content)
	if err != nil {
		return nil, err
	}
	t := &TaskFile{content: content, lines: lines, statusIndex: -1}
	t.titleIndex = slices.IndexFunc(lines, func(l markdown.Line) bool { return l.HeadingLevel == 1 })
	if t.titleIndex >= 0 {
		t.Title = lines[t.titleIndex].Text
		if match := titleWithIDPattern.Get().FindStringSubmatch(t.Title); match != nil && match[1] != strings.ToLower(match[1]) && strings.ToLower(match[1][:2]) != match[1][:2] {
			t.ID = match[1]
			t.Title = match[2]
		}
	}
	t.readLines()
	if t.statusIndex >= 0 {
		from, to := t.findStatusRange()
		t.Status = string(content[from:to])
	}
	t.readFrontMatter()
	return t, nil
}

func (t *TaskFile) readFrontMatter() {
	closingIndex := slices.IndexFunc(append(slices.Clip(t.lines), markdown.Line{}), func(l markdown.Line) bool { return !l.InFrontMatter }) - 1
	if closingIndex < 0 {
		return
	}
	t.frontMatterRange = [2]int{t.lines[0].Offset, t.lines[closingIndex].Offset}
	t.frontMatter, t.frontMatterErr = yamledit.Parse(t.content[t.frontMatterRange[0]:t.frontMatterRange[1]])
	if t.frontMatterErr == nil {
		root := t.frontMatter.Root()
		t.ID = cmp.Or(root.Key("id").Text(), root.Key("task_id").Text(), t.ID)
		t.Title = cmp.Or(root.Key("title").Text(), t.Title)
		t.Status = cmp.Or(root.Key("status").Text(), t.Status)
	}
}

func (t *TaskFile) readLines() {
	const labelLevel = 7 // deeper than any heading, so the next one ends it
	heading := markdown.Line{}
	criteriaLevel := 0
	for i, line := range t.lines {
		item, isItem := line.ParseItem()
		label, labelled := line.ParseLabel()
		if line.HeadingLevel != 0 {
			heading = line
			if line.HeadingLevel <= criteriaLevel {
				criteriaLevel = 0
			}
			if criteriaLevel == 0 && i != t.titleIndex && criteriaPattern.Get().MatchString(line.Text) {
				criteriaLevel = line.HeadingLevel
			}
		} else if !line.IsProse() {
			// A criterion that is indented too far parses as code, but still counts as unchecked.
			if line.InCodeBlock && criteriaLevel != 0 && strings.HasPrefix(item, "[ ]") {
				t.UncheckedCount++
			}
			continue
		}
		// A status further down belongs to a subtask or a step.
		inHeader := heading.HeadingLevel <= 1 || metadataHeadingPattern.Get().MatchString(heading.Text)
		checkbox := checkboxPattern.Get().FindStringSubmatch(item)
		switch {
		case t.statusIndex < 0 && label.Name == "status" && (inHeader || line.HeadingLevel == 2),
			t.statusIndex < 0 && line.IsProse() && !labelled && strings.EqualFold(heading.Text, "status") && len(strings.Fields(item)) <= 3 && statusPattern.Get().MatchString(item):
			t.statusIndex = i
		case labelled && line.IsProse() && criteriaLevel == 0 && criteriaPattern.Get().MatchString(label.Name):
			criteriaLevel = labelLevel
		case checkbox == nil || !isItem || criteriaLevel == 0:
		case strings.EqualFold(checkbox[1], "x"):
			t.CheckedCount++
		default:
			t.UncheckedCount++
		}
	}
}

// findStatusRange returns the byte range of the status value, without surrounding markup and remarks.
func (t *TaskFile) findStatusRange() (from, to int) {
	line := t.lines[t.statusIndex]
	raw := markdown.ReplaceNoBreakSpaces(string(t.content[line.Offset:]))
	raw = raw[:strings.IndexAny(raw+"\n", "\r\n")]
	value := raw
	if label, ok := line.ParseLabel(); ok {
		value = raw[max(strings.LastIndex(raw, label.Value), 0):]
	}
	start := line.Offset + len(raw) - len(value)
	word := statusPattern.Get().FindStringIndex(value)
	if word == nil {
		return line.Offset + len(raw), line.Offset + len(raw)
	}
	if strings.HasPrefix(strings.TrimSpace(value[word[1]:]), "|") && !strings.Contains(value[word[1]:], ":") {
		word[1] = len(strings.TrimRight(value, " \t")) // a template's list of choices
	}
	return start + word[0], start + word[1]
}

// MarkCompleted returns the file's content with every status set to StatusCompleted. It adds a status if there is none.
func (t *TaskFile) MarkCompleted() ([]byte, error) {
	if t.frontMatterErr != nil {
		return nil, fmt.Errorf("%w (in the front matter)", t.frontMatterErr)
	}
	content := bytes.Clone(t.content)
	eol := "\n"
	if bytes.Contains(content, []byte("\r\n")) {
		eol = "\r\n"
	}
	inFrontMatter := t.frontMatter != nil && (t.statusIndex < 0 || t.frontMatter.Root().Key("status").Exists())
	switch {
	case t.statusIndex >= 0:
		from, to := t.findStatusRange()
		word := StatusCompleted
		if from == to && content[from-1] != ' ' {
			word = " " + word
		}
		if !strings.EqualFold(string(content[from:to]), StatusCompleted) {
			content = slices.Replace(content, from, to, []byte(word)...)
		}
	case !inFrontMatter:
		offset := len(bytes.TrimRight(content, "\r\n"))
		if t.titleIndex >= 0 && content[t.lines[t.titleIndex].Offset] == '#' {
			offset = t.lines[t.titleIndex].Offset
			offset += strings.IndexAny(string(content[offset:])+"\n", "\r\n")
		}
		content = slices.Insert(content, offset, []byte(eol+eol+"**Status:** "+StatusCompleted)...)
	}
	if !inFrontMatter {
		return content, nil
	}
	t.frontMatter.Root().Key("status").Set(yamledit.StringValue(StatusCompleted))
	front, err := t.frontMatter.Bytes()
	return slices.Replace(content, t.frontMatterRange[0], t.frontMatterRange[1], front...), err
}

// IsDone reports whether a status says that the work was finished.
func IsDone(status string) bool {
	return slices.Contains([]string{StatusCompleted, "complete", "done", "success", "succeeded", "successful"}, strings.ToLower(strings.TrimSpace(status)))
}
