package reasoning

import (
	"strings"

	"github.com/hookwake/hookwake/workers/actions/markdown"
)

// The canonical names of a decision's fields.
const (
	FieldContext       = "Context"
	FieldOptions       = "Options Considered"
	FieldChoice        = "Decision"
	FieldRationale     = "Rationale"
	FieldConfidence    = "Confidence"
	FieldReversibility = "Reversibility"
)

// maxFieldBytes is the length after which further lines of a field are ignored.
const maxFieldBytes = 4096

// Decision is one decision as a document records it.
type Decision struct {
	Line    int
	Heading string
	Topic   string
	Fields  map[string]Field
}

// Field is one part of a decision.
type Field struct {
	Line int
	text string
}

// Text is the field's value on one line, with semicolons between the items of a list.
func (f Field) Text() string { return markdown.StripFormatting(f.text) }

// IsFilled reports whether the field holds more than placeholders.
func (f Field) IsFilled() bool { return !markdown.IsPlaceholder(f.Text()) }

var decisionHeadingPattern = markdown.LazyRegexp{Expr: `(?i)^[^\pL\[]*(?:decision\s*#?(?:\d[\d.]*|\[?n\b\]?|[a-z]+-\d[\d-]*)|(?:d|dec|adr)-\d[\d-]*|decision\s*:)\s*[:.)–—-]?\s*(.*)$`}

func canonicalFieldName(label string) string {
	switch strings.ToLower(strings.TrimRight(label, ": ")) {
	case "context", "background", "problem":
		return FieldContext
	case "options considered", "options", "alternatives", "alternatives considered":
		return FieldOptions
	case "decision", "selected", "selected option", "chosen", "choice":
		return FieldChoice
	case "rationale", "reasoning", "reason", "why":
		return FieldRationale
	case "confidence", "confidence level":
		return FieldConfidence
	case "reversibility":
		return FieldReversibility
	}
	return ""
}

// ParseDecisions returns the decisions in any section of a document.
func ParseDecisions(lines []markdown.Line) []Decision {
	var decisions []Decision
	for i := 0; i < len(lines); i++ {
		if lines[i].HeadingLevel == 0 {
			continue
		}
		match := decisionHeadingPattern.Get().FindStringSubmatch(lines[i].Text)
		if match == nil {
			continue
		}
		fields, lineCount := readFields(markdown.SectionLines(lines, i))
		decisions = append(decisions, Decision{Line: lines[i].Number, Heading: lines[i].Text, Topic: match[1], Fields: fields})
		i += lineCount
	}
	return decisions
}

// readFields parses one decision's body, and returns its fields and its number of lines.
func readFields(body []markdown.Line) (map[string]Field, int) {
	fields := map[string]Field{}
	currentField := ""
	isInList := false
	fieldLevel := 0
	for i, line := range body {
		value, isItem := line.ParseItem()
		label, labelled := line.ParseLabel()
		name := canonicalFieldName(label.Name)
		_, seen := fields[name]
		switch {
		case line.HeadingLevel != 0:
			if !labelled {
				name = canonicalFieldName(line.Text)
			}
			if name == "" && decisionHeadingPattern.Get().MatchString(line.Text) {
				return fields, i
			}
			if name == "" && fieldLevel != 0 && line.HeadingLevel > fieldLevel {
				break // a subheading inside a field, such as one option
			}
			currentField = name
			isInList = false
			fieldLevel = line.HeadingLevel
			value = label.Value
		case name != "" && !seen && (!isItem || isInList || label.Bold && line.Text[0] != ' ' || currentField == ""):
			currentField = name
			isInList = isItem
			fieldLevel = 0
			value = label.Value
		case labelled && label.Bold && !isItem && fieldLevel == 0 && currentField != FieldOptions && strings.Contains(strings.TrimSuffix(value, label.Value), ":"):
			currentField = "" // a custom field, such as Impact
		}
		if currentField == "" {
			continue
		}
		field, ok := fields[currentField]
		if !ok {
			field.Line = line.Number
		}
		value = strings.TrimSpace(value)
		if strings.Trim(value, "-*_`") != "" && len(field.text) < maxFieldBytes {
			if isItem && field.text != "" && !strings.ContainsAny(field.text[len(field.text)-1:], ".:;!?") {
				field.text += ";"
			}
			field.text += " " + value
		}
		fields[currentField] = field
	}
	return fields, len(body)
}
