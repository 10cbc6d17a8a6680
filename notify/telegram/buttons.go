package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/notify"
)

const maxToastLength = 190

// Button is an inline button. Data, of at most 64 bytes, comes back with a press.
type Button struct {
	Label string `json:"text"`
	Data  string `json:"callback_data"`
}

// MessageRef identifies a delivered message.
type MessageRef struct {
	ChatID int64 `json:"chat_id"`
	ID     int   `json:"id"`
}

// ShowsWholeBody reports whether m's Body is delivered exactly as it is.
func ShowsWholeBody(m notify.Message) bool {
	pages := m.Paginate(maxLength)
	return len(pages) == 1 && pages[0].Body == m.Body
}

// Send sends the first page of m with rows of buttons, after waiting for the chat's rate limit.
func (b *Bot) Send(ctx context.Context, m notify.Message, buttons [][]Button) (MessageRef, error) {
	route, pages, err := b.prepareMessage(m)
	if err != nil {
		return MessageRef{}, err
	}
	limiter := b.getChatLimiter(route.ChatID)
	if err := limiter.acquireLock(ctx); err != nil {
		return MessageRef{}, err
	}
	defer limiter.releaseLock()
	result, err := b.sendPage(ctx, limiter, route.Topic, buildTextParams(pages[0], buttons))
	if err != nil {
		return MessageRef{}, err
	}
	var sent incomingMessage
	if err := json.Unmarshal(result, &sent); err != nil {
		return MessageRef{}, fmt.Errorf("reading the result of sendMessage: %w", err)
	}
	return MessageRef{ChatID: limiter.id, ID: sent.ID}, nil
}

// Edit replaces the text and the buttons of a message. An edit that changes nothing succeeds.
func (b *Bot) Edit(ctx context.Context, ref MessageRef, m notify.Message, buttons [][]Button) error {
	pages := m.Paginate(maxLength)
	if len(pages) == 0 {
		return notify.ErrEmpty
	}
	params := buildTextParams(pages[0], buttons)
	params.AddNonZero64("chat_id", ref.ChatID)
	params.AddNonZero("message_id", ref.ID)
	_, err := b.callMethod(ctx, "editMessageText", params, b.timeout)
	if permanent, ok := errors.AsType[*notify.PermanentError](err); ok && strings.Contains(permanent.Reason, "not modified") {
		return nil
	}
	return err
}

// AcknowledgePress stops a button's spinner, and shows text to the person who pressed it.
func (b *Bot) AcknowledgePress(ctx context.Context, pressID, text string) error {
	params := tgbotapi.Params{"callback_query_id": pressID, "text": plain.TruncateLine(text, maxToastLength)}
	_, err := b.callMethod(ctx, "answerCallbackQuery", params, b.timeout)
	return err
}

func buildTextParams(page notify.Message, buttons [][]Button) tgbotapi.Params {
	params := tgbotapi.Params{
		"text":                     renderHTML(page),
		"parse_mode":               tgbotapi.ModeHTML,
		"link_preview_options":     `{"is_disabled":true}`,
		"disable_web_page_preview": "true", // for a self-hosted server older than Bot API 7
	}
	if len(buttons) > 0 {
		markup, _ := json.Marshal(map[string][][]Button{"inline_keyboard": buttons})
		params["reply_markup"] = string(markup)
	}
	return params
}
