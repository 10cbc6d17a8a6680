// Package markdown parses agents' notes into lines, classified as headings, prose, code or front matter.
package markdown

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"sort"
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// MaxSize is the size of the largest document that Parse reads.
const MaxSize = 1 << 20

// maxNesting limits the length of the indentation and the quote and list markers at the start of a line.
const maxNesting = 400

// Line is one line of a document.
type Line struct {
	Number        int    // from 1
	Offset        int    // of its first byte in the document
	Text          string // without its line end; for a heading, only the title
	HeadingLevel  int    // 1 to 6 for a heading
	InCodeBlock   bool   // in a code block
	InFrontMatter bool   // in the front matter
}

// Parse returns the lines of a document. The lines of HTML comments have an empty Text.
func Parse(content []byte) ([]Line, error) {
	if len(content) > MaxSize {
		return nil, fmt.Errorf("larger than %d MiB", MaxSize>>20)
	}
	if bytes.IndexByte(content, 0) >= 0 {
		return nil, errors.New("not UTF-8 text; save it as UTF-8")
	}
	content = []byte(ReplaceNoBreakSpaces(string(content)))
	// The parser gets a copy with the same offsets, in which the byte order mark and the front matter are blanked.
	source := bytes.Clone(content)
	start := len(content) - len(bytes.TrimPrefix(content, []byte("\ufeff")))
	fillWithNewlines(source[:start])
	var lines []Line
	for offset := start; offset < len(content); {
		end := len(content)
		next := len(content)
		if i := bytes.IndexAny(content[offset:], "\r\n"); i >= 0 {
			end = offset + i
			next = offset + i + 1
			if bytes.HasPrefix(content[end:], []byte("\r\n")) {
				next++
			}
			source[next-1] = '\n'
		}
		line := Line{Number: len(lines) + 1, Offset: offset, Text: string(content[offset:end])}
		prefixLength := len(line.Text) - len(strings.TrimLeft(line.Text, " \t>-*+.0123456789"))
		if prefixLength > maxNesting && strings.Trim(line.Text, "-*") != "" && strings.TrimSpace(line.Text) != "" {
			return nil, fmt.Errorf("line %d is nested too deeply", line.Number)
		}
		lines = append(lines, line)
		offset = next
	}
	for i := range countFrontMatterLines(lines) {
		lines[i].InFrontMatter = true
		fillWithNewlines(source[lines[i].Offset:][:len(lines[i].Text)])
	}
	classifyLines(lines, source)
	return lines, nil
}

// ReplaceNoBreakSpaces replaces each no-break space with two spaces, which preserves byte offsets.
func ReplaceNoBreakSpaces(s string) string { return strings.ReplaceAll(s, "\u00a0", "  ") }

func fillWithNewlines(b []byte) { copy(b, bytes.Repeat([]byte{'\n'}, len(b))) }

// countFrontMatterLines returns the number of front matter lines, including both delimiters.
func countFrontMatterLines(lines []Line) int {
	if len(lines) < 3 || strings.TrimSpace(lines[0].Text) != "---" || !strings.Contains(lines[1].Text, ":") {
		return 0
	}
	for i, line := range lines[1:] {
		if strings.TrimSpace(line.Text) == "---" {
			return i + 2
		}
	}
	return 0
}

// newBlockParser returns a CommonMark parser without inline parsers, whose results no caller needs.
func newBlockParser() parser.Parser {
	var prioritized []util.PrioritizedValue[parser.BlockParser]
	for priority, blockParser := range []parser.BlockParser{
		parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
		parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(),
		parser.NewHTMLBlockParser(), parser.NewParagraphParser(),
	} {
		prioritized = append(prioritized, util.Prioritized(blockParser, priority))
	}
	return parser.New(parser.WithDefaultParsers(false), parser.WithBlockParsers(prioritized...))
}

func classifyLines(lines []Line, source []byte) {
	findLine := func(s text.Segment) *Line {
		return &lines[max(sort.Search(len(lines), func(i int) bool { return lines[i].Offset > s.Start })-1, 0)]
	}
	_ = ast.Walk(newBlockParser().Parse(source), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			for _, segment := range node.Source() {
				if line := findLine(segment); line.isIntendedHeading(len(node.Source())) {
					line.HeadingLevel = node.Level
					line.Text = StripFormatting(segment.Str(source))
				}
			}
		case *ast.CodeBlock:
			for _, segment := range node.Value.Segments() {
				findLine(segment).InCodeBlock = true
			}
		case *ast.HTMLBlock:
			if node.HTMLBlockKind == ast.HTMLBlockKind2 { // a comment
				for _, segment := range node.Value.Segments() {
					findLine(segment).Text = ""
				}
			}
		}
		return ast.WalkContinue, nil
	})
}

// isIntendedHeading is false for a paragraph that "---" follows. That parses as a setext heading of lineCount lines, but
// the author usually meant a horizontal rule.
func (l Line) isIntendedHeading(lineCount int) bool {
	if strings.Contains(l.Text, "# ") || strings.Contains(l.Text, "#\t") {
		return true
	}
	_, isLabelled := l.ParseLabel()
	return lineCount == 1 && (!isLabelled || !strings.Contains(l.Text, "**"))
}

// IsProse reports whether the line is ordinary text.
func (l Line) IsProse() bool { return l.HeadingLevel == 0 && !l.InCodeBlock && !l.InFrontMatter }

// SectionLines returns the lines under the heading at index i, those under its subheadings included.
func SectionLines(lines []Line, i int) []Line {
	for j := i + 1; j < len(lines); j++ {
		if lines[j].HeadingLevel != 0 && lines[j].HeadingLevel <= lines[i].HeadingLevel {
			return lines[i+1 : j]
		}
	}
	return lines[i+1:]
}

// Label is a line of the form "**Name:** value", "**Name**: value" or "Name: value".
type Label struct {
	Name  string // in lower case
	Value string // the rest of the line, as written
	Bold  bool
}

// LazyRegexp is a regular expression that is compiled on first use, so that it adds nothing to startup time.
type LazyRegexp struct {
	Expr     string
	once     sync.Once
	compiled *regexp.Regexp
}

// Get returns the compiled expression.
func (p *LazyRegexp) Get() *regexp.Regexp {
	p.once.Do(func() { p.compiled = regexp.MustCompile(p.Expr) })
	return p.compiled
}

var (
	bulletPattern      = LazyRegexp{Expr: `^[\s>]*(?:[-*+]|\d+[.)])(?:\s+|$)`}
	boldLabelPattern   = LazyRegexp{Expr: `^(?:\*\*|__)([^*_:]{1,40})(?::\s*(?:\*\*|__)|(?:\*\*|__)\s*(?:[:–—-]|$))[\s\p{Zs}]*`}
	plainLabelPattern  = LazyRegexp{Expr: `^([\pL][\pL\p{Zs}]{0,39}):(?:[\s\p{Zs}]+|$)`}
	shortChoicePattern = LazyRegexp{Expr: `^\s*(?i:option \w+|\pL)\.\s*$`} // would otherwise match as an empty list item
	placeholderPattern = LazyRegexp{Expr: `^(?i:(?:\pL[\pL\d ]{0,20}:\s*)?\[[^\[\]]*\]|\{+[^{}]*\}+|<[^<>]*>|tbd|todo|fixme|x{3,}|[\s\pP\pS\p{Zs}]|(?:option )?(?:\d+|\pL)[.:)])*$`}
)

// ParseItem returns the line without its indentation and list marker, and whether it had a marker.
func (l Line) ParseItem() (string, bool) {
	marker := bulletPattern.Get().FindString(l.Text)
	return strings.TrimLeft(l.Text[len(marker):], " \t>"), marker != ""
}

// ParseLabel returns the label that opens the line, if there is one.
func (l Line) ParseLabel() (Label, bool) {
	item, _ := l.ParseItem()
	match := boldLabelPattern.Get().FindStringSubmatch(item)
	bold := true
	if match == nil {
		match = plainLabelPattern.Get().FindStringSubmatch(item)
		bold = false
	}
	if match == nil || l.InCodeBlock {
		return Label{}, false
	}
	return Label{Name: strings.ToLower(StripFormatting(match[1])), Value: item[len(match[0]):], Bold: bold}, true
}

// StripFormatting removes bold markers and collapses white space.
func StripFormatting(s string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(s, "**", "")), " ")
}

// IsPlaceholder reports whether s contains only placeholders, list markers and punctuation.
func IsPlaceholder(s string) bool {
	return placeholderPattern.Get().MatchString(s) && !shortChoicePattern.Get().MatchString(s)
}
