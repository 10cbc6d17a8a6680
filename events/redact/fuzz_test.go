package redact_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events/redact"
)

// samples returns the text of every case.
func samples() []string {
	m := newGenerator("samples")
	texts := slices.Clone(ordinary)
	for kind, patterns := range contextSecrets {
		for _, pattern := range patterns {
			text, _ := newGenerator(pattern).fill(pattern, kind)
			texts = append(texts, text)
		}
	}
	for _, token := range m.tokens() {
		texts = append(texts, token.text)
	}
	texts = append(texts, strings.Join(m.keyLines("", 64, 8), "\n"), `{"password":1234}`)
	slices.Sort(texts)
	return texts
}

var marks = regexp.MustCompile(`(\\*")?\[REDACTED:[a-z0-9-]+\](\\*")?`)

func checkInvariants(t *testing.T, text string) {
	t.Helper()
	checkMasking(t, text, redact.Text)
	if redact.Found([]byte(text)) != (redact.Text(text) != text) {
		t.Fatalf("Found disagrees with Text on %q", text)
	}
	// Halves of the text as keys and items tempt a matcher to reach from one string into the next.
	head, _ := json.Marshal(text[:len(text)/2])
	tail, _ := json.Marshal(text[len(text)/2:])
	halves := fmt.Sprintf(`{%[1]s:1e234567890123,%[2]s:[%[1]s,null,%[2]s,123456789012,%[1]s,%[2]s],%[1]s:%[2]s}`, head, tail)
	for _, input := range []string{text, `"` + text + `"`, `{"` + text + `}`, halves, wrap(text, false), wrap(wrap(text, true), false)} {
		checkMasking(t, input, func(input string) string {
			data := []byte(input)
			masked := redact.JSON(data)
			if string(data) != input {
				t.Fatalf("%q was modified", input)
			}
			if json.Valid(data) && !json.Valid(masked) {
				t.Fatalf("%s became invalid: %s", data, masked)
			}
			return string(masked)
		})
	}
}

func checkMasking(t *testing.T, text string, mask func(string) string) {
	t.Helper()
	masked := mask(text)
	if masked == text {
		return
	}
	if again := mask(masked); again != masked {
		t.Fatalf("%q\nbecame %q\nand then %q", text, masked, again)
	}
	if strings.Count(masked, "\n") != strings.Count(text, "\n") {
		t.Fatalf("%q lost a line: %q", text, masked)
	}
	rest := text
	for _, kept := range marks.Split(masked, -1) {
		var found bool
		if _, rest, found = strings.Cut(rest, kept); !found {
			t.Fatalf("%q changed outside its marks: %q", text, masked)
		}
	}
}

func FuzzInvariants(f *testing.F) {
	for _, text := range samples() {
		f.Add(text)
	}
	f.Fuzz(checkInvariants)
}

// Pieces of cases, joined by escapes and punctuation, reach corners that flipping bytes does not.
func TestInvariantsOnSplicedText(t *testing.T) {
	m, texts := newGenerator("splice"), samples()
	glue := []string{"", "", `\`, `\\`, `"`, `\"`, `\n`, `\u00`, `\u`, "\n", `","`, `":"`, `":`, "'", " ", "=", "@", ":", `\/`, redact.Mark}
	for range 3000 {
		var text bytes.Buffer
		for range 1 + m.IntN(4) {
			piece := texts[m.IntN(len(texts))]
			at := m.IntN(len(piece) + 1)
			text.WriteString([]string{piece, piece[:at], piece[at:], piece[:at] + glue[m.IntN(len(glue))] + piece[at:]}[m.IntN(4)])
			text.WriteString(glue[m.IntN(len(glue))])
		}
		checkInvariants(t, text.String())
	}
}
