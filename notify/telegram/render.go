package telegram

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hookwake/hookwake/notify"
)

// renderHTML adds only markup to a page, so the length that Telegram counts is that of page.Text().
//
// Telegram detects mentions, commands and links in any text outside code and pre elements.
func renderHTML(page notify.Message) string {
	head := []string{renderText(page.Title, "b")}
	for _, f := range page.Fields {
		value := renderText(f.Value, "")
		if f.Code {
			value = wrapInTag("code", f.Value)
		}
		head = append(head, joinNonEmpty(": ", renderText(f.Label, "b"), value))
	}
	return joinNonEmpty("\n\n", joinNonEmpty("\n", head...), wrapInTag("pre", strings.Join(page.Lines, "\n")), wrapInTag("pre", page.Body), wrapInTag("code", page.Command))
}

func joinNonEmpty(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// renderText wraps text in the tag style, except for the words that Telegram would auto-link. These share one code
// element, since Telegram ignores formatting after 100 entities.
func renderText(text, style string) string {
	start, end := len(text), len(text) // the range that is formatted as code
	offset := 0
	for word := range strings.FieldsSeq(text) {
		offset += strings.Index(text[offset:], word) + len(word)
		if mayBeAutoLinked(word) {
			start = min(start, offset-len(word))
			end = offset
		}
	}
	return wrapInTag(style, text[:start]) + wrapInTag("code", text[start:end]) + wrapInTag(style, text[end:])
}

// mayBeAutoLinked reports whether word may contain a mention, a command, a hashtag or a link.
func mayBeAutoLinked(word string) bool {
	for i := range len(word) {
		if next, _ := utf8.DecodeRuneInString(word[i+1:]); (word[i] == '.' || word[i] == '$') && unicode.IsLetter(next) {
			return true
		}
	}
	return len(word) > 1 && strings.ContainsAny(word, "@/#") || strings.Count(word, ".") >= 3
}

func wrapInTag(name, text string) string {
	for _, escape := range [...][2]string{{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}} {
		text = strings.ReplaceAll(text, escape[0], escape[1])
	}
	if name == "" || text == "" {
		return text
	}
	return "<" + name + ">" + text + "</" + name + ">"
}
