package notify

import (
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/rivo/uniseg"
)

// Text formats the message as plain text.
func (m Message) Text() string {
	head := []string{m.Title}
	for _, f := range m.Fields {
		head = append(head, f.formatLine())
	}
	return joinNonEmpty("\n\n", joinNonEmpty("\n", head...), joinNonEmpty("\n", m.Lines...), m.Body, m.Command)
}

func (f Field) formatLine() string { return joinNonEmpty(": ", f.Label, f.Value) }

// joinNonEmpty joins the parts that are not empty.
func joinNonEmpty(separator string, parts ...string) string {
	var text strings.Builder
	for _, part := range parts {
		if text.Len() > 0 && part != "" {
			text.WriteString(separator)
		}
		text.WriteString(part)
	}
	return text.String()
}

// MapText returns a copy of the message with transform applied to each displayed text.
func (m Message) MapText(transform func(string) string) Message {
	out := m
	out.Title = transform(m.Title)
	out.Body = transform(m.Body)
	out.Command = transform(m.Command)
	out.Fields = nil
	out.Lines = nil
	for _, f := range m.Fields {
		out.Fields = append(out.Fields, Field{Label: transform(f.Label), Value: transform(f.Value), Code: f.Code})
	}
	for _, line := range m.Lines {
		out.Lines = append(out.Lines, transform(line))
	}
	return out
}

// sanitizeText returns valid UTF-8 without control or bidirectional override characters. They become spaces, since
// deleting one could join two halves of a mention.
func sanitizeText(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r' || r == '\u2028' || r == '\u2029':
			return '\n'
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r) && r > '\u200f':
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n")))
}

// removeLineBreaks prevents text from imitating further fields or digest lines.
func removeLineBreaks(text string) string { return strings.ReplaceAll(text, "\n", " ") }

// countUTF16Units returns the length of text by the strictest measure that any service uses.
func countUTF16Units(text string) int {
	units := 0
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

// truncateText shortens text to limit UTF-16 units, ellipsis included, at a grapheme cluster boundary.
func truncateText(text string, limit int) string {
	if countUTF16Units(text) <= limit {
		return text
	}
	if limit < 1 {
		return ""
	}
	rest := text
	state := -1            // the initial state of uniseg
	remaining := limit - 1 // the ellipsis takes one unit
	for {
		cluster, afterCluster, _, nextState := uniseg.FirstGraphemeClusterInString(rest, state)
		remaining -= countUTF16Units(cluster)
		if remaining < 0 {
			return text[:len(text)-len(rest)] + "…"
		}
		rest = afterCluster
		state = nextState
	}
}
