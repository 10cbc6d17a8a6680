package notify_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/hookwake/hookwake/notify"
)

func countUTF16Units(text string) int { return len(utf16.Encode([]rune(text))) }

func ExampleMessage_Paginate() {
	m := notify.Message{
		Title:   "Session ended",
		Fields:  []notify.Field{{Label: "Project", Value: "shop"}, {Label: "Branch"}},
		Body:    "The tests pass, and the checkout page is faster.",
		Command: "claude --resume 0a0f93f2",
	}
	fmt.Println(m.Paginate(70)[0].Text())
	// Output:
	// Session ended
	// Project: shop
	//
	// The tests pass…
	//
	// claude --resume 0a0f93f2
}

func TestPaginate_TruncatesBodyAtGraphemeBoundary(t *testing.T) {
	for _, character := range []string{"😀", "👨‍👩‍👧", "🇳🇴", "e\u0301"} {
		for limit := 60; limit < 70; limit++ {
			body := notify.Message{Title: "T", Body: strings.Repeat(character, 100)}.Paginate(limit)[0].Body
			if strings.ReplaceAll(body, character, "") != "…" || countUTF16Units(body) <= limit-len("T\n\n")-countUTF16Units(character) {
				t.Errorf("limit %d: body is %q", limit, body)
			}
		}
	}
}

func TestPaginate_TruncatesLongestText(t *testing.T) {
	m := notify.Message{Title: "Session ended", Fields: []notify.Field{{Label: "Files", Value: strings.Repeat("a.go ", 999)}}, Command: "claude --resume 1"}
	page := m.Paginate(200)[0]
	if page.Title != m.Title || page.Command != m.Command || countUTF16Units(page.Text()) != 200 {
		t.Errorf("got %q", page.Text())
	}
	if len(m.Fields[0].Value) != 5*999 {
		t.Error("the caller's message was changed")
	}
}

func TestPaginate_SanitizesText(t *testing.T) {
	m := notify.Message{Title: "a\nb", Body: "c\r\nd\x00e\xfff\u202eg\th"}
	if got, expected := m.Paginate(100)[0].Text(), "a b\n\nc\nd e\ufffdf g\th"; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
	if pages := (notify.Message{Title: " \x00", Lines: []string{"\n"}}).Paginate(100); pages != nil {
		t.Errorf("a blank message has pages: %v", pages)
	}
}

func TestPaginate_FitsLimitAndKeepsEveryLine(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.OneOf(rapid.String(), rapid.Just("\xf0\x9f"), rapid.Just("😀")).Draw(t, "unit"), rapid.IntRange(0, 200).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		m := notify.Message{Title: text.Draw(t, "title"), Body: text.Draw(t, "body"), Command: text.Draw(t, "command")}
		for range rapid.IntRange(0, 20).Draw(t, "fields") {
			m.Fields = append(m.Fields, notify.Field{Label: text.Draw(t, "label"), Value: text.Draw(t, "value")})
		}
		m.Lines = rapid.SliceOfN(rapid.StringMatching(`[a<😀]{1,140}`), 0, 60).Draw(t, "lines")
		limit := rapid.IntRange(1200, 4096).Draw(t, "limit")
		var lines []string
		for _, page := range m.Paginate(limit) {
			shown := page.Text()
			if countUTF16Units(shown) > limit || !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
				t.Fatalf("page of %d units: %q", countUTF16Units(shown), shown)
			}
			lines = append(lines, page.Lines...)
		}
		if !slices.Equal(lines, m.Lines) {
			t.Fatalf("lines became %q", lines)
		}
	})
}
