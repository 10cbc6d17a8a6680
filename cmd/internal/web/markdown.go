package web

import "strings"

// markdownBlock is a paragraph, list or code block of a reply. Only code and bold text are formatted, so a reply cannot
// produce a link, an image or HTML.
type markdownBlock struct {
	Code  string // a fenced block or a table; empty if Spans is set
	Spans []textSpan
	List  bool
}

type textSpan struct {
	Text       string
	Code, Bold bool
	Matched    bool // by a search
}

func parseMarkdown(text string) []markdownBlock {
	var blocks []markdownBlock
	var lines []string
	preformatted := false
	list := false
	fence := ""
	flush := func() {
		switch text := strings.Trim(strings.Join(lines, ""), "\r\n"); {
		case text == "":
		case preformatted:
			blocks = append(blocks, markdownBlock{Code: text})
		default:
			blocks = append(blocks, markdownBlock{Spans: parseSpans(text), List: list})
		}
		lines = nil
	}
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		rest := strings.TrimLeft(trimmed, "`")
		switch ticks := trimmed[:len(trimmed)-len(rest)]; {
		case fence == "" && len(ticks) >= 3 && !strings.Contains(rest, "`"):
			flush()
			preformatted = true
			fence = ticks
		case fence != "" && len(ticks) >= len(fence) && rest == "":
			flush()
			fence = ""
		default:
			table := strings.HasPrefix(trimmed, "|")
			item := isListItem(trimmed)
			if fence == "" && (table != preformatted || item != list || trimmed == "") {
				flush()
				preformatted = table
				list = item
			}
			lines = append(lines, line)
		}
	}
	flush()
	return blocks
}

func isListItem(line string) bool {
	return strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "* ") || strings.HasPrefix(strings.TrimLeft(line, "0123456789"), ". ")
}

// parseSpans splits text into code, bold and plain spans; headings are bold. Delimiters that are unpaired on their line
// stay literal.
func parseSpans(text string) (all []textSpan) {
	for line := range strings.Lines(text) {
		title, heading := strings.CutPrefix(strings.TrimLeft(line, "#"), " ")
		heading = heading && line[0] == '#'
		if heading {
			line = title
		}
		parts := strings.Split(line, "`")
		if len(parts)%2 == 0 || strings.Contains(line, "``") {
			parts = []string{line}
		}
		delimiterCount := 0
		for i := 0; i < len(parts); i += 2 {
			delimiterCount += strings.Count(parts[i], "**")
		}
		paired := delimiterCount%2 == 0 && !strings.Contains(line, "**/")
		bold := false // "**/" is a glob, not a delimiter
		for i, part := range parts {
			pieces := []string{part}
			if i%2 == 0 && paired {
				pieces = strings.Split(part, "**")
			}
			for j, piece := range pieces {
				bold = bold != (j > 0)
				if piece != "" {
					all = append(all, textSpan{Text: piece, Code: i%2 == 1, Bold: bold || heading})
				}
			}
		}
	}
	return all
}
