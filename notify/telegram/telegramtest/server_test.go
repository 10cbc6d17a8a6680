package telegramtest_test

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
)

func sendMessage(t *testing.T, s *telegramtest.Server, text string) string {
	t.Helper()
	response, err := http.PostForm(s.URL+"/bot"+telegramtest.Token+"/sendMessage", url.Values{"chat_id": {"1"}, "parse_mode": {"HTML"}, "text": {text}})
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestServer_EnforcesLimits(t *testing.T) {
	s := telegramtest.New(telegramtest.Options{})
	defer s.Close()
	for text, expected := range map[string]string{
		"<b>" + strings.Repeat("&lt;", 4096) + "</b>": `"ok":true`,
		strings.Repeat("😀", 2048):                     `"ok":true`,
		strings.Repeat("😀", 2048) + "a":               "too long",
		strings.Repeat("<b>a</b>", 101):               "ENTITIES_TOO_LONG",
		"<b> </b>":                                    "empty",
		"\xff":                                        "UTF-8",
		"a <b":                                        "can't parse",
		"<b>a":                                        "can't parse",
		"<b><i>a</b></i>":                             "can't parse",
		"<div>a</div>":                                "can't parse",
		"a &am":                                       "can't parse",
	} {
		if got := sendMessage(t, s, text); !strings.Contains(got, expected) {
			t.Errorf("%.30q: got %.99s, expected %s", text, got, expected)
		}
	}
	if len(s.Messages()) != 2 || len(s.RejectionReasons()) != 9 {
		t.Errorf("%d delivered, rejected: %q", len(s.Messages()), s.RejectionReasons())
	}
}

func TestServer_RecordsDisplayedText(t *testing.T) {
	s := telegramtest.New(telegramtest.Options{Interval: time.Hour})
	defer s.Close()
	sendMessage(t, s, "<b>@ann</b> &amp; <code>@bob</code> /stop")
	if got := sendMessage(t, s, "again"); !strings.Contains(got, `"retry_after":3600`) {
		t.Errorf("a second message got %s", got)
	}
	m, err := s.WaitForMessages(t.Context(), 1)
	if err != nil || m[0].Text != "@ann & @bob /stop" || !slices.Equal(m[0].AutoLinks, []string{"@ann", "/stop"}) || !m[0].Preview {
		t.Errorf("got %+v, %v", m, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.WaitForMessages(ctx, 2); err == nil {
		t.Error("Wait found a message that never came")
	}
}

func TestServer_AppliesScriptBeforeDefaultFault(t *testing.T) {
	s := telegramtest.New(telegramtest.Options{})
	defer s.Close()
	s.SetDefaultFault(telegramtest.Blocked())
	s.QueueFaults(telegramtest.BadGateway(), nil)
	for _, expected := range []string{"<html>", `"ok":true`, "blocked", "blocked"} {
		if got := sendMessage(t, s, "a"); !strings.Contains(got, expected) {
			t.Errorf("got %s, expected %s", got, expected)
		}
	}
	s.SetDefaultFault(nil)
	if got := sendMessage(t, s, "a"); !strings.Contains(got, `"ok":true`) {
		t.Errorf("got %s", got)
	}
}
