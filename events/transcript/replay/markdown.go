package replay

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/message"
)

// WriteMarkdown writes a context for people to read. Session text is written as code, so that it cannot
// become markup, and control characters are escaped, so that none reaches a terminal.
func WriteMarkdown(w io.Writer, c Context) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "# Context\n\n%s\n", c.Method)
	if len(c.Notes) > 0 {
		writeCodeBlock(out, "text", strings.Join(c.Notes, "\n"))
	}
	for i, m := range c.Messages {
		fmt.Fprintf(out, "\n## %d. %s\n", i+1, formatInlineCode(string(m.Role)))
		for _, block := range m.Content {
			writeBlock(out, block, true)
		}
	}
	return out.Flush()
}

func writeBlock(out io.Writer, b message.Block, outermost bool) {
	source := gjson.ParseBytes(b.Extra["source"])
	switch {
	case b.Type == message.TypeText:
		writeCodeBlock(out, "text", b.Text)
	case b.Type == "thinking":
		fmt.Fprint(out, "\nThinking:\n")
		writeCodeBlock(out, "text", gjson.ParseBytes(b.Extra["thinking"]).Str)
	case b.Type == message.TypeToolUse:
		fmt.Fprintf(out, "\nCall %s of %s:\n", formatInlineCode(b.ID), formatInlineCode(b.Name))
		writeCodeBlock(out, "json", gjson.GetBytes(b.Input, "@pretty").Raw)
	case b.Type == message.TypeToolResult && outermost:
		label := "Result of"
		if b.IsError {
			label = "Error from"
		}
		fmt.Fprintf(out, "\n%s %s:\n", label, formatInlineCode(b.ToolUseID))
		for _, part := range ParseBlocks(gjson.ParseBytes(b.Content)) {
			writeBlock(out, part, false)
		}
	case source.Get("type").Str == "base64":
		fmt.Fprintf(out, "\nAttached %s (%s), not shown.\n", formatInlineCode(b.Type), formatInlineCode(source.Get("media_type").Str))
	default:
		whole, _ := b.MarshalJSON() // it was read from JSON
		writeCodeBlock(out, "json", string(whole))
	}
}

func writeCodeBlock(out io.Writer, language, content string) {
	content = strings.TrimSuffix(escapeControls(content), "\n")
	delimiter := buildDelimiter(content, 3)
	fmt.Fprintf(out, "\n%s%s\n%s\n%s\n", delimiter, language, content, delimiter)
}

func formatInlineCode(content string) string {
	content = strings.Join(strings.Fields(escapeControls(content)), " ")
	delimiter := buildDelimiter(content, 1)
	if len(delimiter) > 1 || content == "" {
		content = " " + content + " "
	}
	return delimiter + content + delimiter
}

// buildDelimiter returns a run of backticks longer than any in content.
func buildDelimiter(content string, minLength int) string {
	run := 0
	for _, c := range []byte(content) {
		run++
		if c != '`' {
			run = 0
		}
		minLength = max(minLength, run+1)
	}
	return strings.Repeat("`", minLength)
}

func escapeControls(content string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(content, "\r\n", "\n") {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
