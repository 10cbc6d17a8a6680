package score

import (
	"strings"
)

// line is one line of the speaker's own prose, without its Markdown marker.
type line struct {
	text            string
	isHeading       bool
	isListItem      bool
	startsParagraph bool
	code            string // the fenced block right below it
}

// briefingStart is the start of the heading of a briefing.
const briefingStart = "Notes from earlier sessions"

// appendProseLines appends the lines of a message that are not code, logs, quotations or text that the coding agent injected.
func appendProseLines(lines []line, message Message) []line {
	startsParagraph := true
	inLog := false
	wrapped := false
	for text := stripTags(message.Text); text != ""; {
		var raw string
		raw, text, _ = strings.Cut(text, "\n")
		trimmed := strings.TrimSpace(strings.TrimPrefix(raw, "\ufeff"))
		l := parseLineMarker(trimmed)
		continues := wrapped
		wrapped = false
		switch fence := findFence(l.text); {
		case trimmed == "":
			startsParagraph = true
			inLog = false
		case fence >= 0:
			raw = l.text[fence:]
			l.text = strings.TrimSpace(l.text[:fence])
			if l.text != "" && !inLog {
				lines = append(lines, l)
			}
			var body string
			body, text = cutFencedBlock(raw, text)
			if len(lines) > 0 && lines[len(lines)-1].code == "" {
				lines[len(lines)-1].code = body
			}
		case isMachineText(l.text) || trimmed[0] == '>':
			inLog = message.Role == User // a paste extends to the next blank line; the assistant fences its own
		case inLog || isBriefing(l.text) || trimmed[0] == '|':
		case !l.isListItem && !continues && (strings.HasPrefix(raw, "    ") || raw[0] == '\t'):
		case continues && !l.isListItem && !l.isHeading && l.text[0]-'a' < 26 && len(lines[len(lines)-1].text) < maxSentenceSize:
			lines[len(lines)-1].text += " " + l.text
			wrapped = isWrapped(raw)
		case l.text != "":
			text = text[measureOpenQuotation(l.text, text):]
			l.startsParagraph = startsParagraph
			startsParagraph = false
			lines = append(lines, l)
			wrapped = !l.isHeading && isWrapped(raw)
		}
	}
	return lines
}

// measureOpenQuotation returns how much of the following lines belongs to a quotation that a line leaves open.
func measureOpenQuotation(line, following string) int {
	if strings.IndexByte(line, '"') < 0 && strings.IndexByte(line, "“"[0]) < 0 {
		return 0
	}
	closingMark := `"`
	if strings.Count(line, "“") > strings.Count(line, "”") {
		closingMark = "”"
	} else if offset := strings.LastIndexByte(line, '"'); strings.Count(line, `"`)%2 == 0 || offset > 0 && line[offset-1] != ' ' {
		return 0
	}
	end := findMarkEnd(following[:min(len(following), 4*maxQuotationSize)], closingMark)
	if end == 0 {
		return 0
	}
	return end + findMarkEnd(following[end:], "\n")
}

// isWrapped reports whether a line may have been broken in mid-sentence to fit a margin.
func isWrapped(raw string) bool {
	raw = strings.TrimSpace(raw)
	return len(raw) >= 50 && len(raw) <= 130 && !strings.ContainsAny(raw[len(raw)-1:], ".:!?")
}

func parseLineMarker(text string) line {
	if rest := strings.TrimLeft(text, "#"); len(rest) < len(text) && strings.HasPrefix(rest, " ") {
		return line{text: strings.TrimSpace(rest), isHeading: true}
	}
	marker, rest, spaced := strings.Cut(text[:min(len(text), 5)], " ")
	number := strings.TrimLeft(marker, "0123456789")
	if spaced && (marker == "-" || marker == "*" || marker == "•" || number != marker && (number == "." || number == ")")) {
		return line{text: strings.TrimSpace(text[min(len(text), 5)-len(rest):]), isListItem: true}
	}
	return line{text: text, isHeading: len(text) > 4 && strings.HasPrefix(text, "**") && strings.Index(text[2:], "**") == len(text)-4 && text[len(text)-3] != '.'}
}

// findFence returns where a code fence opens in a line, or -1. People also open one after their words.
func findFence(text string) int {
	if strings.HasPrefix(text, "~~~") {
		return 0
	}
	offset := strings.Index(text, "```")
	if offset < 0 || strings.Contains(strings.TrimLeft(text[offset:], "`"), "```") {
		return -1
	}
	return offset
}

// cutFencedBlock cuts text at the fence that closes opening. An unclosed block runs to the end.
func cutFencedBlock(opening, text string) (body, rest string) {
	fence := opening[:len(opening)-len(strings.TrimLeft(opening, opening[:1]))]
	offset := 0
	for l := range strings.Lines(text) {
		if trimmed := strings.TrimSpace(l); strings.HasSuffix(trimmed, fence) {
			return text[:offset] + strings.TrimRight(trimmed, fence[:1]), text[offset+len(l):]
		}
		offset += len(l)
	}
	return text, ""
}

// isBriefing reports whether text is the heading of a briefing, or one of its items such as "[PREFERENCE, 2027-01-02] text".
func isBriefing(text string) bool {
	if strings.HasPrefix(text, "[") {
		rest := strings.TrimLeft(text[1:], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")
		return len(text)-len(rest) > 5 && (strings.HasPrefix(rest, ",") || strings.HasPrefix(rest, "]"))
	}
	return strings.Contains(text, briefingStart)
}

// stripTags removes elements such as <system-reminder> with their content.
func stripTags(text string) string {
	const maxUnclosed = 32 // each costs a search to the end
	var kept strings.Builder
	for from, unclosed := 0, 0; unclosed < maxUnclosed; {
		offset := strings.IndexByte(text[from:], '<')
		if offset < 0 {
			return kept.String() + text
		}
		offset += from
		from = offset + 1
		name := parseTagName(text[from:])
		if name == "" || offset > 0 && text[offset-1] == '`' {
			continue
		}
		closingMark := "</" + name + ">"
		if name == "!--" {
			closingMark = "-->"
		}
		length := findMarkEnd(text[offset:], closingMark)
		if length == 0 {
			if strings.ContainsAny(name, "-_") && (offset == 0 || text[offset-1] == '\n') {
				return kept.String() + text[:offset] // an injected element that was truncated
			}
			unclosed++
			continue
		}
		kept.WriteString(text[:offset])
		kept.WriteByte('\n')
		text = text[offset+length:]
		from = 0
	}
	return kept.String() // what is left is markup, not prose
}

func parseTagName(text string) string {
	if strings.HasPrefix(text, "!--") {
		return "!--"
	}
	end := 0
	for end < len(text) && (isLetter(text[end]) || end > 0 && (text[end] == '-' || text[end] == '_')) {
		end++
	}
	if end == len(text) || text[end] != '>' && text[end] != ' ' {
		return ""
	}
	return text[:end]
}
