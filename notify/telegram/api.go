package telegram

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/notify/internal/endpoint"
)

const (
	adviceSetup  = "run `hookwake telegram setup`"
	adviceToken  = "get the token from @BotFather and " + adviceSetup
	adviceAPIURL = "correct or remove api_url under [telegram] in the config"
)

// chatMigratedError occurs when a group has become a supergroup with a new id.
type chatMigratedError struct{ newChatID int64 }

func (e *chatMigratedError) Error() string {
	return fmt.Sprintf("the Telegram chat has moved to %d", e.newChatID)
}

// httpAdapter is the library's HTTP client for one call. The library has no context or deadline and discards the
// HTTP status. The adapter also adds the token, so the library cannot leak it.
type httpAdapter struct {
	post     func(endpoint.Request) (endpoint.Response, error)
	response endpoint.Response
}

func (e *httpAdapter) Do(r *http.Request) (*http.Response, error) {
	form, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	e.response, err = e.post(endpoint.Request{Path: r.URL.Path, ContentType: r.Header.Get("Content-Type"), Body: bytes.NewReader(form)})
	if err != nil {
		return nil, err
	}
	return &http.Response{Body: io.NopCloser(bytes.NewReader(e.response.Body))}, nil
}

// callMethod returns the result of a Bot API method.
func (b *Bot) callMethod(ctx context.Context, method string, params tgbotapi.Params, timeout time.Duration) (json.RawMessage, error) {
	if b.optionsErr != nil {
		return nil, b.optionsErr
	}
	e := &httpAdapter{post: func(r endpoint.Request) (endpoint.Response, error) {
		r.Timeout = timeout
		return b.server.Post(ctx, r)
	}}
	// The library's constructors call getMe, and so fail offline.
	api := tgbotapi.BotAPI{Client: e}
	api.SetAPIEndpoint("%s%s")
	apiResponse, err := api.MakeRequest(method, params)
	apiErr, isAPIError := errors.AsType[*tgbotapi.Error](err)
	switch {
	case err == nil:
		return apiResponse.Result, nil
	case e.response.Status == 0:
		return nil, fmt.Errorf("calling Telegram: %w", err)
	case isAPIError && (apiErr.Code != 0 || apiErr.Message != ""):
		return nil, b.classifyAPIError(apiErr, e.response)
	}
	return nil, classifyNonAPIResponse(e.response)
}

func (b *Bot) classifyAPIError(apiErr *tgbotapi.Error, response endpoint.Response) error {
	if apiErr.Code != 0 {
		response.Status = apiErr.Code
	}
	reason := fmt.Sprintf("Telegram answered %d (%s)", response.Status, b.server.SanitizeText(apiErr.Message))
	switch {
	case apiErr.MigrateToChatID != 0:
		return &chatMigratedError{newChatID: apiErr.MigrateToChatID}
	case response.Status == http.StatusTooManyRequests || apiErr.RetryAfter > 0:
		return response.RateLimitError(float64(apiErr.RetryAfter))
	case response.Status/100 != 4 || response.Status == http.StatusRequestTimeout:
		return errors.New(reason)
	}
	return &notify.PermanentError{Reason: reason, Advice: selectAdvice(response.Status, strings.ToLower(apiErr.Message))}
}

// classifyNonAPIResponse classifies a response that is not in the Bot API's format. Most come from a proxy or a
// captive portal, and are transient.
func classifyNonAPIResponse(response endpoint.Response) error {
	reason := "the Telegram server answered " + response.StatusLine() + ", not in the Bot API's format"
	switch response.Status {
	case http.StatusTooManyRequests:
		return response.RateLimitError(0)
	case http.StatusUnauthorized, http.StatusNotFound:
		return &notify.PermanentError{Reason: reason, Advice: adviceAPIURL}
	}
	return errors.New(reason)
}

func selectAdvice(status int, description string) string {
	contains := func(text string) bool { return strings.Contains(description, text) }
	switch {
	case status == http.StatusUnauthorized, status == http.StatusNotFound:
		return "the bot token is wrong or revoked; " + adviceToken
	case status == http.StatusConflict && contains("webhook"):
		return "this bot hands its messages to a webhook; make a new bot for hookwake with @BotFather, or set chat_id in the config by hand"
	case status == http.StatusConflict:
		return "another program is reading this bot's messages; stop it, or make a new bot for hookwake with @BotFather"
	case contains("blocked"):
		return "unblock the bot in Telegram"
	case contains("thread"), contains("topic"):
		return "reopen the forum topic, or correct topic in the config"
	case contains("rights"), contains("write_forbidden"):
		return "allow the bot to send messages in that chat"
	case contains("kicked"), contains("not a member"):
		return "add the bot to the chat again, or " + adviceSetup
	case status == http.StatusForbidden, contains("chat"), contains("peer"):
		return "check chat_id and send the bot a message from that chat, or " + adviceSetup
	}
	return "check the channel with `hookwake notify test`"
}
