// Package telegram delivers alerts through a Telegram bot, and receives its messages and button presses.
package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/notify/internal/endpoint"
)

const (
	defaultAPIURL = "https://api.telegram.org"
	maxLength     = 4096
	// generalTopic appears in a forum's links, but the Bot API rejects it as a thread id.
	generalTopic = 1
)

// Options configure a bot and its default chat.
type Options struct {
	Token   string
	APIURL  string // a self-hosted Bot API server; empty for Telegram's own
	ChatID  int64
	Topic   int
	Timeout time.Duration // for each call; 15 seconds if zero
}

// Bot is a [notify.Notifier]. It keeps each chat's rate limit and migrated id, so reuse one for as long as its
// options are unchanged.
type Bot struct {
	server       *endpoint.Endpoint
	optionsErr   error // set if the options are invalid
	defaultRoute notify.Route
	timeout      time.Duration
	sendInterval time.Duration // the minimum between two messages to a private chat

	mu    sync.Mutex
	chats map[int64]*chatLimiter
}

// New sends no request. With invalid options, every call returns a [*notify.PermanentError].
func New(options Options) *Bot {
	b := &Bot{
		defaultRoute: notify.Route{ChatID: options.ChatID, Topic: options.Topic},
		timeout:      cmp.Or(options.Timeout, endpoint.DefaultTimeout),
		sendInterval: time.Second,
		chats:        map[int64]*chatLimiter{},
	}
	token := strings.TrimSpace(options.Token)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`/?#%"'<>`, r) }) {
		b.optionsErr = &notify.PermanentError{Reason: "the Telegram bot token is missing or malformed", Advice: adviceToken}
		return b
	}
	_, secret, _ := strings.Cut(token, ":")
	address := strings.TrimRight(cmp.Or(strings.TrimSpace(options.APIURL), defaultAPIURL), "/") + "/bot" + token + "/"
	var ok bool
	b.server, ok = endpoint.New(address, token, secret)
	if !ok {
		b.optionsErr = &notify.PermanentError{Reason: "the Telegram api_url is not an http or https address", Advice: adviceAPIURL}
	}
	return b
}

// Notify sends m, after waiting for the chat's rate limit. A digest that is too long for one message is split.
func (b *Bot) Notify(ctx context.Context, m notify.Message) error {
	route, pages, err := b.prepareMessage(m)
	if err != nil {
		return err
	}
	limiter := b.getChatLimiter(route.ChatID)
	if err := limiter.acquireLock(ctx); err != nil {
		return err
	}
	defer limiter.releaseLock()
	for i, page := range pages {
		_, err := b.sendPage(ctx, limiter, route.Topic, buildTextParams(page, nil))
		// Returning the error would make the caller resend the earlier pages.
		if rateLimit, ok := errors.AsType[*notify.RateLimitError](err); ok && i > 0 && rateLimit.RetryAfter <= b.timeout {
			err = sleepFor(ctx, rateLimit.RetryAfter)
			if err == nil {
				_, err = b.sendPage(ctx, limiter, route.Topic, buildTextParams(page, nil))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prepareMessage returns where m goes, and its pages.
func (b *Bot) prepareMessage(m notify.Message) (notify.Route, []notify.Message, error) {
	route := m.To
	if route.ChatID == 0 {
		route = notify.Route{ChatID: b.defaultRoute.ChatID, Topic: cmp.Or(route.Topic, b.defaultRoute.Topic)}
	}
	if route.ChatID == 0 {
		return route, nil, &notify.PermanentError{Reason: "no Telegram chat is set", Advice: adviceSetup}
	}
	pages := m.Paginate(maxLength)
	if len(pages) == 0 {
		return route, nil, notify.ErrEmpty
	}
	return route, pages, nil
}

// sendPage returns the result of sendMessage. The library's own message type has no forum topic.
func (b *Bot) sendPage(ctx context.Context, limiter *chatLimiter, topic int, params tgbotapi.Params) (json.RawMessage, error) {
	if err := limiter.waitForInterval(ctx); err != nil {
		return nil, err
	}
	if topic != generalTopic {
		params.AddNonZero("message_thread_id", topic)
	}
	sendMessage := func() (json.RawMessage, error) {
		params.AddNonZero64("chat_id", limiter.id)
		return b.callMethod(ctx, "sendMessage", params, b.timeout)
	}
	result, err := sendMessage()
	if migrated, ok := errors.AsType[*chatMigratedError](err); ok {
		limiter.id = migrated.newChatID
		result, err = sendMessage()
	}
	limiter.recordResult(err, b.sendInterval)
	return result, err
}
