package projection

import (
	"strings"
	"testing"
	"unicode"
)

func TestAppendCaseFolded_MatchesUnicodeTablesAtEveryOffset(t *testing.T) {
	var text strings.Builder
	for character := range rune(0x20000) {
		text.WriteString("Ab\tCdEfGh"[:character%10])
		text.WriteRune(character)
	}
	expected := strings.Map(func(character rune) rune {
		if character == '’' || character == '‘' {
			return '\''
		}
		return unicode.ToLower(unicode.ToUpper(max(character, ' ')))
	}, text.String())
	if string(appendCaseFolded(nil, text.String())) != expected {
		t.Error("the folded text differs from that of the unicode package")
	}
}
