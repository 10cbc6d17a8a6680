package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hookwake/hookwake/notify"
	mock "github.com/hookwake/hookwake/notify/telegram/telegramtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var helloMessage = notify.Message{Title: "Hello"}

// startBot returns a mock server and a bot with no client-side rate limit.
func startBot(t *testing.T, o mock.Options) (*mock.Server, *Bot) {
	server := mock.New(o)
	t.Cleanup(server.Close)
	bot := New(Options{Token: mock.Token, APIURL: server.URL + "/", ChatID: 42, Topic: 7})
	bot.sendInterval = 0
	return server, bot
}

func mustNotify(t *testing.T, bot *Bot, m notify.Message) {
	t.Helper()
	if err := bot.Notify(t.Context(), m); err != nil {
		t.Error(err)
	}
}

func classifyOutcome(err error) string {
	if _, ok := errors.AsType[*notify.PermanentError](err); ok {
		return "permanent"
	}
	if _, ok := errors.AsType[*notify.RateLimitError](err); ok {
		return "rate limited"
	}
	if err != nil {
		return "transient"
	}
	return "sent"
}

func assertError(t *testing.T, bot *Bot, err error, expected, expectedText string) {
	t.Helper()
	if classifyOutcome(err) != expected || !strings.Contains(fmt.Sprint(err), expectedText) {
		t.Errorf("got %s (%v), expected %s containing %q", classifyOutcome(err), err, expected, expectedText)
	}
	encoded, _ := json.Marshal(struct{ Err error }{err})
	shown := fmt.Sprintf("%s %+v %#v %+v", encoded, bot, bot, bot.server)
	for ; err != nil; err = errors.Unwrap(err) {
		shown += fmt.Sprintf("%v %#v", err, err)
	}
	if _, secret, _ := strings.Cut(mock.Token, ":"); strings.Contains(shown, secret) {
		t.Errorf("the token shows in %s", shown)
	}
}

func respondWithHTML(status int, header, value string) mock.Fault {
	return func(_ *mock.Server, w http.ResponseWriter, r *http.Request) {
		w.Header().Set(header, value)
		w.WriteHeader(status)
		fmt.Fprintf(w, "<html>%s</html>", r.URL)
	}
}

func TestNotify_ClassifiesFailures(t *testing.T) {
	garbled := func(_ *mock.Server, w http.ResponseWriter, r *http.Request) {
		connection, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprintf(connection, "%s\r\n\r\n", r.URL)
		connection.Close()
	}
	for name, test := range map[string]struct {
		fault                  mock.Fault
		expected, expectedText string
	}{
		"429":           {mock.TooManyRequests(7), "rate limited", "7s"},
		"429 in HTML":   {respondWithHTML(429, "Retry-After", "9"), "rate limited", "9s"},
		"502 in HTML":   {mock.BadGateway(), "transient", "502 Bad Gateway"},
		"500":           {mock.APIError(500, "Internal Server Error"), "transient", "500"},
		"dropped":       {mock.DropConnection(), "transient", "dropped"},
		"hang":          {mock.Hang(), "transient", "no response within"},
		"no HTTP":       {garbled, "transient", "malformed"},
		"login page":    {respondWithHTML(200, "Server", "hotel"), "transient", "not in the Bot API's format"},
		"proxy's 403":   {respondWithHTML(403, "Server", "proxy"), "transient", "403"},
		"redirect":      {respondWithHTML(307, "Location", "/elsewhere"), "transient", "307"},
		"bad redirect":  {respondWithHTML(307, "Location", "/%zz"+mock.Token), "transient", "Location"},
		"no such chat":  {mock.BadRequest("chat not found"), "permanent", "chat_id"},
		"no such topic": {mock.BadRequest("message thread not found"), "permanent", "forum topic"},
		"echo":          {mock.BadRequest("no " + mock.Token), "permanent", "400"},
		"401":           {mock.Unauthorized(), "permanent", "@BotFather"},
		"403":           {mock.Blocked(), "permanent", "unblock"},
		"404":           {mock.APIError(404, "Not Found"), "permanent", "@BotFather"},
		"404 in HTML":   {respondWithHTML(404, "Server", "other"), "permanent", "api_url"},
	} {
		t.Run(name, func(t *testing.T) {
			server, bot := startBot(t, mock.Options{})
			if name == "hang" {
				bot.timeout = 200 * time.Millisecond
			}
			server.QueueFaults(test.fault)
			assertError(t, bot, bot.Notify(t.Context(), helloMessage), test.expected, test.expectedText)
			if test.expected != "rate limited" {
				mustNotify(t, bot, helloMessage)
				if n := len(server.Messages()); n != 1 {
					t.Errorf("%d messages, expected the second alone", n)
				}
			}
		})
	}
}

func TestNotify_ValidatesOptions(t *testing.T) {
	server, _ := startBot(t, mock.Options{})
	closedServer := mock.New(mock.Options{})
	closedServer.Close()
	for _, test := range []struct {
		options                Options
		expected, expectedText string
	}{
		{Options{Token: mock.Token, APIURL: closedServer.URL, ChatID: 1}, "transient", "refused"},
		{Options{Token: " " + mock.Token + "\r\n", APIURL: server.URL, ChatID: 1}, "sent", ""},
		{Options{Token: mock.Token + "x", APIURL: server.URL, ChatID: 1}, "permanent", "wrong or revoked"},
		{Options{Token: mock.Token + "\n%", APIURL: server.URL, ChatID: 1}, "permanent", "malformed"},
		{Options{APIURL: server.URL, ChatID: 1}, "permanent", "missing"},
		{Options{Token: mock.Token, APIURL: "127.0.0.1:1", ChatID: 1}, "permanent", "api_url"},
		{Options{Token: mock.Token, APIURL: server.URL}, "permanent", "no Telegram chat"},
	} {
		bot := New(test.options)
		assertError(t, bot, bot.Notify(t.Context(), helloMessage), test.expected, test.expectedText)
	}
}

func TestNotify_CancelsHungRequest(t *testing.T) {
	server, bot := startBot(t, mock.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	server.QueueFaults(func(s *mock.Server, w http.ResponseWriter, r *http.Request) {
		cancel()
		mock.Hang()(s, w, r)
	})
	if err := bot.Notify(ctx, helloMessage); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestNotify_ResolvesRoute(t *testing.T) {
	server, bot := startBot(t, mock.Options{})
	for to, expected := range map[notify.Route]notify.Route{
		{}:                     {ChatID: 42, Topic: 7},
		{Topic: 9}:             {ChatID: 42, Topic: 9},
		{ChatID: -5}:           {ChatID: -5},
		{ChatID: -5, Topic: 1}: {ChatID: -5},
	} {
		mustNotify(t, bot, notify.Message{Title: "Hello", To: to})
		messages := server.Messages()
		if m := messages[len(messages)-1]; m.ChatID != expected.ChatID || m.Topic != expected.Topic {
			t.Errorf("%v went to %d/%d", to, m.ChatID, m.Topic)
		}
	}
}

func TestNotify_CachesMigratedChatID(t *testing.T) {
	server, bot := startBot(t, mock.Options{})
	server.Migrate(-5, -1001234567890)
	for range 2 {
		mustNotify(t, bot, notify.Message{Title: "Hello", To: notify.Route{ChatID: -5}})
	}
	if m := server.Messages(); len(m) != 2 || m[1].ChatID != -1001234567890 || server.CallCount() != 3 {
		t.Errorf("%d calls delivered %v", server.CallCount(), m)
	}
}

func TestNotify_AppliesRetryAfterPerChat(t *testing.T) {
	server, bot := startBot(t, mock.Options{})
	server.QueueFaults(mock.TooManyRequests(3600))
	for range 2 {
		if rateLimit, ok := errors.AsType[*notify.RateLimitError](bot.Notify(t.Context(), helloMessage)); !ok || rateLimit.RetryAfter < 59*time.Minute || server.CallCount() != 1 {
			t.Fatalf("got %v after %d calls", rateLimit, server.CallCount())
		}
	}
	mustNotify(t, bot, notify.Message{Title: "Hello", To: notify.Route{ChatID: 43}})
}

func TestNotify_KeepsSendInterval(t *testing.T) {
	const sendInterval = 30 * time.Millisecond
	for id, limit := range map[int64]time.Duration{42: sendInterval, -42: 3 * sendInterval} {
		server, bot := startBot(t, mock.Options{Interval: limit})
		bot.sendInterval = sendInterval
		var senders sync.WaitGroup
		for range 4 {
			senders.Go(func() { mustNotify(t, bot, notify.Message{Title: "Hello", To: notify.Route{ChatID: id}}) })
		}
		senders.Wait()
		if len(server.Messages()) != 4 {
			t.Errorf("chat %d: rejected %q", id, server.RejectionReasons())
		}
	}
}

func TestNotify_DoesNotDelayFirstMessage(t *testing.T) {
	_, bot := startBot(t, mock.Options{})
	bot.sendInterval = time.Hour
	mustNotify(t, bot, helloMessage)
	mustNotify(t, bot, notify.Message{Title: "Hello", To: notify.Route{ChatID: 43}})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := bot.Notify(ctx, helloMessage); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
