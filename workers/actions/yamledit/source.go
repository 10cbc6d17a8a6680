package yamledit

import (
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// lineBreaks are the characters at which the parser counts a new line.
const lineBreaks = "\r\n\u0085\u2028\u2029"

// source maps nodes to byte ranges. The parser reports only where a node starts.
type source struct {
	text       string
	lineStarts []int // of each line
}

func newSource(text string) source {
	lineStarts := []int{0}
	for i, r := range text {
		if (r < ' ' || r > '~') && strings.ContainsRune(lineBreaks, r) && !strings.HasPrefix(text[i:], "\r\n") {
			lineStarts = append(lineStarts, i+utf8.RuneLen(r))
		}
	}
	return source{text: text, lineStarts: lineStarts}
}

func (t source) lineIndex(offset int) int { return sort.SearchInts(t.lineStarts, offset+1) - 1 }

func (t source) lineStart(offset int) int { return t.lineStarts[t.lineIndex(offset)] }

func (t source) nextLineStart(offset int) int {
	if line := t.lineIndex(offset) + 1; line < len(t.lineStarts) {
		return t.lineStarts[line]
	}
	return len(t.text)
}

// lineEnd is the offset of the line break.
func (t source) lineEnd(offset int) int {
	start := t.lineStart(offset)
	return start + len(strings.TrimRight(t.text[start:t.nextLineStart(offset)], lineBreaks))
}

// detectLineEnding is the line end in use at an offset.
func (t source) detectLineEnding(offset int) string {
	for line := t.lineIndex(offset); line >= 0; line-- {
		if start := t.lineStarts[line]; t.lineEnd(start) < t.nextLineStart(start) {
			return t.text[t.lineEnd(start):t.nextLineStart(start)]
		}
	}
	return "\n"
}

func (t source) nodeStart(n *yaml.Node) int {
	if n.Line > len(t.lineStarts) {
		return len(t.text)
	}
	offset := t.lineStarts[n.Line-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(t.text[offset:])
		offset += size
	}
	return offset
}

// skipSpace returns the first offset at or after offset that is not white space or a comment.
func (t source) skipSpace(offset int) int {
	for {
		offset = len(t.text) - len(strings.TrimLeft(t.text[offset:], " \t"+lineBreaks))
		if !strings.HasPrefix(t.text[offset:], "#") {
			return offset
		}
		offset = t.nextLineStart(offset)
	}
}

// offsetAfter returns the offset after the next occurrence of any byte in delimiters, outside comments.
func (t source) offsetAfter(offset int, delimiters string) int {
	for offset = t.skipSpace(offset); offset < len(t.text); offset = t.skipSpace(offset + 1) {
		if strings.IndexByte(delimiters, t.text[offset]) >= 0 {
			return offset + 1
		}
	}
	return offset
}

// nodeEnd returns the offset after the last character of n.
func (t source) nodeEnd(n *yaml.Node) int {
	if len(n.Content) > 0 {
		last := n.Content[len(n.Content)-1]
		if isFlow(n) {
			return t.offsetAfter(t.nodeEnd(last), "]}")
		}
		if isBlank(last) && n.Kind == yaml.MappingNode {
			return t.offsetAfter(t.nodeEnd(n.Content[len(n.Content)-2]), ":")
		}
		return t.nodeEnd(last)
	}
	offset := t.nodeStart(n)
	if isBlank(n) {
		return offset
	}
	for strings.HasPrefix(t.text[offset:], "&") || strings.HasPrefix(t.text[offset:], "!") {
		offset += strings.IndexAny(t.text[offset:]+" ", " \t"+lineBreaks)
		if n.Kind == yaml.ScalarNode && n.Value == "" && n.Style&^yaml.TaggedStyle == 0 {
			return offset
		}
		offset = t.skipSpace(offset)
	}
	switch {
	case n.Kind == yaml.AliasNode:
		return min(offset+1+len(n.Value), len(t.text))
	case n.Kind != yaml.ScalarNode:
		return t.offsetAfter(offset, "]}")
	case n.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0:
		return t.quotedEnd(offset)
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		offset = t.lineEnd(offset)
	}
	// Plain and block scalars have no escapes, so the words of the value appear in the text in order.
	for word := range strings.FieldsSeq(n.Value) {
		if i := strings.Index(t.text[offset:], word); i >= 0 {
			offset += i + len(word)
		}
	}
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		for trailingNewlines := strings.Count(n.Value[len(strings.TrimRight(n.Value, " \t\n")):], "\n"); trailingNewlines > 1; trailingNewlines-- {
			offset = t.nextLineStart(offset)
		}
		return t.lineEnd(offset)
	}
	return offset
}

func (t source) quotedEnd(openOffset int) int {
	for i := openOffset + 1; i < len(t.text); i++ {
		quote := t.text[openOffset]
		switch {
		case quote == '"' && t.text[i] == '\\', quote == '\'' && strings.HasPrefix(t.text[i:], "''"):
			i++
		case t.text[i] == quote:
			return i + 1
		}
	}
	return len(t.text)
}

// findDash returns the offset of the dash that starts item in a block list.
func (t source) findDash(item *yaml.Node) int {
	for limit := t.nodeStart(item); ; limit = t.lineStart(limit) - 1 {
		start := t.lineStart(limit)
		if before := t.text[start:limit]; strings.HasPrefix(strings.TrimLeft(before, " "), "-") {
			prefixLength := len(before) - len(strings.TrimLeft(before, " -"))
			return start + strings.LastIndexByte(before[:prefixLength], '-')
		}
		if start == 0 {
			return 0
		}
	}
}

func (t source) columnAt(offset int) int { return offset - t.lineStart(offset) }

// splice replaces a range of the text.
type splice struct {
	from, to int
	text     string
}

// insertBelow returns a splice that inserts lines after the line that contains offset.
func (t source) insertBelow(offset, indent int, lines []string) splice {
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(t.detectLineEnding(offset))
		if line != "" {
			b.WriteString(strings.Repeat(" ", indent) + line)
		}
	}
	return splice{t.lineEnd(offset), t.lineEnd(offset), b.String()}
}

// applySplices returns the text with splices applied in order, or false if they overlap.
func (t source) applySplices(splices []splice) (string, bool) {
	var b strings.Builder
	copiedTo := 0
	for _, s := range splices {
		if s.from < copiedTo || s.to < s.from {
			return "", false
		}
		b.WriteString(t.text[copiedTo:s.from] + s.text)
		copiedTo = s.to
	}
	return b.String() + t.text[copiedTo:], true
}
