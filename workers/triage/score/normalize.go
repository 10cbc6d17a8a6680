package score

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// The tokens that replace a class of text.
const (
	codeToken   = "` " // inline code, a quotation, a path, a flag or an identifier
	numberToken = "0 "
)

// appendNormalized appends text in the form that cues are matched in: tokens in lower case without accents, each followed
// by a space. A token is a word, a punctuation mark, or one Chinese, Japanese or Korean character.
func appendNormalized(out []byte, text string) []byte {
	for i := 0; i < len(text); {
		c := text[i]
		switch {
		case c == ' ':
			i++
		case isLetter(c):
			out, i = appendWord(out, text, i)
		case isDigit(c):
			for i++; i < len(text) && (isDigit(text[i]) || (text[i] == '.' || text[i] == ',') && i+1 < len(text) && isDigit(text[i+1])); {
				i++
			}
			out = append(out, numberToken...)
		default:
			out, i = appendNonWord(out, text, i)
		}
	}
	return out
}

func appendWord(out []byte, text string, i int) ([]byte, int) {
	start := len(out)
	for i < len(text) {
		c := text[i]
		if isLetter(c) || isDigit(c) {
			out = append(out, c|0x20)
			i++
			continue
		}
		if c == ' ' {
			break
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if plain := removeAccent(r); plain != "" {
			out = append(out, plain...)
			i += size
			continue
		}
		if unicode.Is(unicode.Mn, r) {
			i += size
			continue
		}
		last := i+size == len(text)
		inWord := !last && (isLetter(text[i+size]) || text[i+size] == latinLead)
		if (r == '\'' || r == '’') && (inWord || last) {
			return append(out, '\'', ' '), i + size
		}
		if inWord && (r == '_' || r == '.' && len(out) > start+1) || hasAnyPrefix(text[i:], "://", "()") {
			return append(out[:start], codeToken...), findNameEnd(text, i)
		}
		break
	}
	return append(out, ' '), i
}

func appendNonWord(out []byte, text string, i int) ([]byte, int) {
	if end := findQuoteEnd(text, i); end > i {
		return append(out, codeToken...), end
	}
	r, size := utf8.DecodeRuneInString(text[i:])
	next := i + size
	spaced := i == 0 || text[i-1] == ' '
	switch r {
	case '-', '/', '.', '@':
		if spaced && next+1 < len(text) && (isLetter(text[next]) || text[next] == '-' && isLetter(text[next+1])) {
			return append(out, codeToken...), findNameEnd(text, i)
		}
		if r == '-' && spaced {
			return append(out, "; "...), next
		}
		if r == '/' {
			return append(out, "/ "...), next
		}
	case ',', '，', '、':
		return append(out, ", "...), next
	case ':', '：':
		return append(out, ": "...), next
	case ';', '；', '—', '–', '(', '（', '→':
		return append(out, "; "...), next
	case '?', '？', '¿':
		return append(out, "? "...), next
	default:
		if removeAccent(r) != "" {
			return appendWord(out, text, i)
		}
		if r >= firstCJK && unicode.IsLetter(r) {
			return append(append(out, text[i:next]...), ' '), next
		}
	}
	return out, next
}

const (
	firstCJK  = 0x3040
	latinLead = 0xc3 // the first byte of an accented letter
)

// findNameEnd returns the end of the path, address or identifier that contains text[i].
func findNameEnd(text string, i int) int {
	for i < len(text) && text[i] > ' ' && text[i] < utf8.RuneSelf && text[i] != ',' && text[i] != '`' {
		i++
	}
	if c := text[i-1]; c == ':' || c == '?' || c == ';' {
		i--
	}
	return i
}

// maxQuotationSize bounds the search for a closing mark, which keeps reading linear.
const maxQuotationSize = 2000

// findQuoteEnd returns the end of the inline code or quotation that opens at text[i], or else i.
func findQuoteEnd(text string, i int) int {
	r, size := utf8.DecodeRuneInString(text[i:])
	var closingMark string
	switch r {
	case '`':
		ticks := text[i : len(text)-len(strings.TrimLeft(text[i:], "`"))]
		rest := text[i+len(ticks):]
		return i + len(ticks) + findMarkEnd(rest[:min(len(rest), maxQuotationSize)], ticks)
	case '\'', '‘':
		return findSingleQuoteEnd(text, i, size)
	case '"':
		if i > 0 && isDigit(text[i-1]) {
			return i // inches
		}
		closingMark = `"`
	case '“':
		closingMark = "”"
	case '„':
		closingMark = "“"
	case '«':
		closingMark = "»"
	case '「':
		closingMark = "」"
	case '『':
		closingMark = "』"
	default:
		return i
	}
	rest := text[i+size:]
	if n := findMarkEnd(rest[:min(len(rest), maxQuotationSize)], closingMark); n > 0 {
		return i + size + n
	}
	return len(text) // the quotation is unclosed
}

// findSingleQuoteEnd distinguishes quotation marks from apostrophes by the letters around them.
func findSingleQuoteEnd(text string, i, size int) int {
	if i > 0 && text[i-1] != ' ' && text[i-1] != '(' {
		return i
	}
	rest := text[i+size:]
	for j, r := range rest[:min(len(rest), maxQuotationSize/4)] {
		if end := j + utf8.RuneLen(r); (r == '\'' || r == '’') && (end == len(rest) || !isLetter(rest[end])) {
			return i + size + end
		}
	}
	return i
}

// findMarkEnd returns the offset after the first occurrence of mark in text, or 0.
func findMarkEnd(text, mark string) int {
	if n := strings.Index(text, mark); n >= 0 {
		return n + len(mark)
	}
	return 0
}

// removeAccent returns the ASCII spelling of an accented Latin letter, and "" for any other rune.
func removeAccent(r rune) string {
	const from0xE0 = "aaaaaaaceeeeiiiidnooooo ouuuuy y"
	switch {
	case r == 'ß':
		return "ss"
	case r == 'œ' || r == 'Œ':
		return "oe"
	case r >= 0xc0 && r <= 0xff && from0xE0[r&0x1f] != ' ':
		return from0xE0[r&0x1f : r&0x1f+1]
	}
	return ""
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isDigit(c byte) bool  { return c-'0' < 10 }
