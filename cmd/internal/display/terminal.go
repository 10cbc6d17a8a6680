// Package display formats query results: sanitized text and tables for a terminal, and the labels that the terminal
// and the web page share.
package display

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// SanitizeText returns text without escape sequences, control characters other than line feed and tab, or bidirectional
// overrides.
func SanitizeText(text string) string {
	if !strings.ContainsFunc(text, isUnsafeRune) {
		return text
	}
	var safe strings.Builder
	for len(text) > 0 {
		if rest, isCSI := strings.CutPrefix(text, "\x1b["); isCSI { // remove the parameters too, since color codes are common
			rest = strings.TrimLeft(rest, "0123456789;:?")
			if rest != "" && rest[0] >= '@' && rest[0] <= '~' {
				text = rest[1:]
				continue
			}
		}
		r, size := utf8.DecodeRuneInString(text)
		text = text[size:]
		if !isUnsafeRune(r) || r == utf8.RuneError {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// isUnsafeRune reports whether r is invalid, a control character other than line feed and tab, or a bidirectional
// override or isolate.
func isUnsafeRune(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\n' && r != '\t' || r == 0x7f
	}
	return r == utf8.RuneError || unicode.IsControl(r) || r >= 0x202a && r <= 0x202e || r >= 0x2066 && r <= 0x2069
}

// Style is an ANSI SGR code. It is ignored if the output is not a terminal, or NO_COLOR is set.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Match  Style = "1;33"
)

// Terminal is buffered standard output. It applies SanitizeText to all text.
type Terminal struct {
	out      *bufio.Writer
	useColor bool
	width    int // in columns; 0 if unlimited
}

// NewTerminal wraps a file. Call Flush when done.
func NewTerminal(file *os.File) *Terminal {
	useColor := term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		width, _ = strconv.Atoi(os.Getenv("COLUMNS")) // shells do not export it, so a pipe gets whole cells unless asked
	}
	return &Terminal{out: bufio.NewWriterSize(file, 64<<10), useColor: useColor, width: width}
}

// Flush writes the buffered output, and returns the first write error.
func (t *Terminal) Flush() error { return t.out.Flush() }

// PrintStyled prints text in a style.
func (t *Terminal) PrintStyled(style Style, text string) {
	text = SanitizeText(text)
	if t.useColor && style != Plain {
		text = "\x1b[" + string(style) + "m" + text + "\x1b[0m"
	}
	_, _ = t.out.WriteString(text)
}

// Printf prints plain text.
func (t *Terminal) Printf(format string, args ...any) {
	t.PrintStyled(Plain, fmt.Sprintf(format, args...))
}

// PrintJSON prints a value on one line.
func (t *Terminal) PrintJSON(value any) error {
	encoder := json.NewEncoder(jsonEscaper{t.out})
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// PrintRawJSON prints a value that is already encoded as JSON.
func (t *Terminal) PrintRawJSON(value []byte) error {
	_, err := jsonEscaper{t.out}.Write(append(value, '\n'))
	return err
}

// jsonEscaper escapes the C1 control characters, which JSON allows in a string and a terminal interprets. An encoder
// writes a whole value at once, so no character is split between writes.
type jsonEscaper struct{ io.Writer }

func (e jsonEscaper) Write(data []byte) (int, error) {
	escaped := data
	if bytes.IndexByte(data, 0xc2) >= 0 {
		for r := rune(0x80); r <= 0x9f; r++ {
			if control := []byte(string(r)); bytes.Contains(escaped, control) {
				escaped = bytes.ReplaceAll(escaped, control, fmt.Appendf(nil, `\u%04x`, r))
			}
		}
	}
	_, err := e.Writer.Write(escaped)
	return len(data), err
}
