package webhook_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/notify/webhook"
)

const secret = "q8Zx3kLm" + "9Pw2Rt5V"

func startWebhook(t *testing.T, timeout time.Duration, handler http.HandlerFunc) *webhook.Hook {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return webhook.New(webhook.Options{URL: server.URL + "/services/T1/" + secret + "?sig=" + secret, Timeout: timeout})
}

// deliverMessage checks the one request for m against both services' limits, and returns the text that each
// displays.
func deliverMessage(t *testing.T, m notify.Message) (slack, discord string) {
	t.Helper()
	posts := make(chan []byte, 10)
	hook := startWebhook(t, 0, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- body
		if r.Header.Get("Content-Type") != "application/json" {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	if err := hook.Notify(t.Context(), m); err != nil || len(posts) != 1 {
		t.Fatalf("%d posts, %v", len(posts), err)
	}
	body := <-posts
	var post struct {
		Text, Content string
		Embeds        []struct{ Description string }
	}
	if err := json.Unmarshal(body, &post); err != nil {
		t.Fatal(err)
	}
	for _, expected := range []string{`"allowed_mentions":{"parse":[]}`, `"mrkdwn":false`, `"unfurl_links":false`} {
		if !strings.Contains(string(body), expected) {
			t.Errorf("no %s in the post", expected)
		}
	}
	var embeds string
	for _, e := range post.Embeds {
		embeds += e.Description
	}
	countUTF16Units := func(text string) int { return len(utf16.Encode([]rune(text))) }
	if countUTF16Units(post.Content) > 2000 || countUTF16Units(embeds) > 6000 || countUTF16Units(post.Text) > 40000 {
		t.Errorf("%d units of content, %d in embeds, %d of text", countUTF16Units(post.Content), countUTF16Units(embeds), countUTF16Units(post.Text))
	}
	discord = post.Content + embeds
	if strings.Count(discord, "```") != 2+2*len(post.Embeds) || strings.ContainsAny(post.Text, "<>") {
		t.Errorf("text can be read as markup: %s", body)
	}
	return html.UnescapeString(post.Text), discord
}

func TestNotify_FormatsForSlackAndDiscord(t *testing.T) {
	slack, discord := deliverMessage(t, notify.Message{Title: "Done", Fields: []notify.Field{{Label: "Project", Value: "shop"}}, Body: "my_file[0] <b `"})
	if expected := "Done\nProject: shop\n\nmy_file[0] <b `"; slack != expected || discord != "```\n"+expected+"\n```" {
		t.Errorf("Slack shows %q and Discord %q", slack, discord)
	}
}

func TestNotify_EscapesMentions(t *testing.T) {
	mentions := []string{"@everyone", "@here", "@channel", "<!channel>", "<@U123>", "<@&456>"}
	text := "`````" + strings.Join(mentions, " ") + " @\x00here ```"
	slack, discord := deliverMessage(t, notify.Message{Title: text, Fields: []notify.Field{{Label: text, Value: text}}, Lines: []string{text}, Body: strings.Repeat(text+"😀", 200), Command: text})
	for _, mention := range mentions {
		if strings.Contains(slack+discord, mention) {
			t.Errorf("%s is intact", mention)
		}
	}
}

func TestNotify_SendsDigestInOneRequest(t *testing.T) {
	for _, filler := range []string{"&", "😀"} {
		m := notify.Message{Title: "25 alerts"}
		for i := range 25 {
			m.Lines = append(m.Lines, fmt.Sprintf("%02d", i)+strings.Repeat(filler, 138))
		}
		slack, discord := deliverMessage(t, m)
		for _, line := range m.Lines {
			if strings.Count(slack, line) != 1 || strings.Count(discord, line) != 1 {
				t.Errorf("line %.2s is not shown once", line)
			}
		}
	}
}

func TestNotify_ClassifiesFailures(t *testing.T) {
	respondWith := func(status int, header, value, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				return
			}
			w.Header().Set(header, value)
			w.WriteHeader(status)
			fmt.Fprint(w, strings.ReplaceAll(body, "URL", r.URL.String()))
		}
	}
	for name, test := range map[string]struct {
		handler                http.HandlerFunc
		permanent, rateLimited bool
		expectedText           string
	}{
		"Slack's 429":   {respondWith(429, "Retry-After", "30", "rate_limited"), false, true, "30s"},
		"Discord's 429": {respondWith(429, "Retry-After", "1", `{"retry_after":0.25}`), false, true, "250ms"},
		"429 by date":   {respondWith(429, "Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT", ""), false, true, "24h"},
		"bare 429":      {respondWith(429, "Retry-After", "NaN", ""), false, true, "5s"},
		"502":           {respondWith(502, "Server", "proxy", "<html>URL</html>"), false, false, "502 Bad Gateway"},
		"Slack's 404":   {respondWith(404, "Server", "a", "no_service"), true, false, "no_service"},
		"Discord's 401": {respondWith(401, "Server", "a", `{"message":"Invalid Webhook Token"}`), true, false, "Invalid Webhook Token"},
		"echo":          {respondWith(400, "Server", "a", "Cannot POST URL\x1b"), true, false, "Cannot POST"},
		"redirect":      {respondWith(307, "Location", "/elsewhere", ""), true, false, "redirects are not followed"},
		"dropped":       {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, false, false, "dropped"},
		"hang": {func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}, false, false, "no response"},
	} {
		t.Run(name, func(t *testing.T) {
			hook := startWebhook(t, map[string]time.Duration{"hang": 100 * time.Millisecond}[name], test.handler)
			err := hook.Notify(t.Context(), notify.Message{Title: "Hello"})
			_, permanent := errors.AsType[*notify.PermanentError](err)
			_, rateLimited := errors.AsType[*notify.RateLimitError](err)
			if permanent != test.permanent || rateLimited != test.rateLimited || !strings.Contains(fmt.Sprint(err), test.expectedText) {
				t.Errorf("got %#v", err)
			}
			if shown := fmt.Sprintf("%v %#v %#v", err, err, hook); strings.Contains(shown, secret) || strings.Contains(shown, "\x1b") {
				t.Errorf("unsafe to log: %q", shown)
			}
		})
	}
}

func TestNotify_RejectsInvalidURL(t *testing.T) {
	for _, address := range []string{"", "127.0.0.1/" + secret, "http://127.0.0.1:1/%zz" + secret, "ftp://127.0.0.1:1/" + secret} {
		err := webhook.New(webhook.Options{URL: address}).Notify(t.Context(), notify.Message{Title: "Hello"})
		if _, permanent := errors.AsType[*notify.PermanentError](err); !permanent || strings.Contains(err.Error(), secret) {
			t.Errorf("%q: got %v", address, err)
		}
	}
}
