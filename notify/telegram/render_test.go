package telegram

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hookwake/hookwake/notify"
	mock "github.com/hookwake/hookwake/notify/telegram/telegramtest"
)

func TestNotify_RendersHTML(t *testing.T) {
	server, bot := startBot(t, mock.Options{})
	mustNotify(t, bot, notify.Message{
		Title:   "Session ended in shop.io today",
		Fields:  []notify.Field{{Label: "Session", Value: "0a0f93f2", Code: true}, {Label: "Cost", Value: "$0.42"}, {Label: "Branch", Value: "@ann/fix"}},
		Body:    "my_file[0] <b & `",
		Command: "claude --resume 0a0f93f2",
	})
	expected := "<b>Session ended in </b><code>shop.io</code><b> today</b>\n<b>Session</b>: <code>0a0f93f2</code>\n<b>Cost</b>: $0.42\n" +
		"<b>Branch</b>: <code>@ann/fix</code>\n\n<pre>my_file[0] &lt;b &amp; `</pre>\n\n<code>claude --resume 0a0f93f2</code>"
	if m := server.Messages()[0]; m.HTML != expected || m.Preview {
		t.Errorf("got %+v", m)
	}
}

func TestNotify_TruncatesLongBody(t *testing.T) {
	server, bot := startBot(t, mock.Options{})
	mustNotify(t, bot, notify.Message{Title: "Done", Body: strings.Repeat("<😀&", 3400), Command: "claude --resume 1"})
	if m := server.Messages(); len(m) != 1 || !strings.HasSuffix(m[0].Text, "…\n\nclaude --resume 1") || strings.Count(m[0].Text, "😀") < 1000 {
		t.Errorf("got %v", m)
	}
}

func TestNotify_DeliversEveryDigestLine(t *testing.T) {
	for filler, expectedCount := range map[string]int{"&": 1, "😀": 2} {
		server, bot := startBot(t, mock.Options{})
		server.QueueFaults(nil, mock.TooManyRequests(1))
		m := notify.Message{Title: "25 alerts", Body: strings.Repeat("b", 5000)}
		for i := range 25 {
			m.Lines = append(m.Lines, fmt.Sprintf("%02d", i)+strings.Repeat(filler, 138))
		}
		mustNotify(t, bot, m)
		var shown string
		for _, message := range server.Messages() {
			shown += message.Text + "\n"
		}
		for _, line := range m.Lines {
			if strings.Count(shown, line+"\n") != 1 || len(server.Messages()) != expectedCount {
				t.Fatalf("%d messages show line %.2s %d times", len(server.Messages()), line, strings.Count(shown, line))
			}
		}
	}
}

func TestNotify_DeliversAnyTextLiterally(t *testing.T) {
	server, bot := startBot(t, mock.Options{})
	piece := rapid.OneOf(rapid.StringN(0, 3, -1), rapid.SampledFrom([]string{
		"@someone", "/start", "#tag", "example.com", "tg://user?id=1", "</pre>", "</code>", "<b", "&amp;", " ", "\n", "\x00", "\xff", strings.Repeat("😀", 900),
	}))
	text := rapid.Map(rapid.SliceOfN(piece, 0, 6), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		m := notify.Message{Title: text.Draw(t, "title"), Body: text.Draw(t, "body"), Command: text.Draw(t, "command"), Lines: rapid.SliceOf(text).Draw(t, "lines")}
		for range rapid.IntRange(0, 60).Draw(t, "fields") {
			m.Fields = append(m.Fields, notify.Field{Label: text.Draw(t, "label"), Value: text.Draw(t, "value"), Code: rapid.Bool().Draw(t, "code")})
		}
		before, pages := len(server.Messages()), m.Paginate(maxLength)
		if err := bot.Notify(t.Context(), m); err != nil && (len(pages) > 0 || !errors.Is(err, notify.ErrEmpty)) {
			t.Fatal(err)
		}
		for i, page := range pages {
			if got := server.Messages()[before+i]; got.Text != page.Text() || len(got.AutoLinks) > 0 {
				t.Fatalf("sent %q, in which %q is live, for %q", got.HTML, got.AutoLinks, page.Text())
			}
		}
	})
}
