package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"github.com/hookwake/hookwake/notify"
)

// LongPollTimeout is how long a poll for updates usually waits.
const LongPollTimeout = 25 * time.Second

// User is a Telegram account.
type User struct {
	ID        int64  `json:"id"`
	FirstName string `json:"first_name"`
	Username  string `json:"username"`
}

// Update is a message to the bot or a press of one of its buttons. Any other update has only its ID.
type Update struct {
	ID int64
	// From is zero for a channel's post and for an anonymous administrator.
	From  User
	Route notify.Route
	// Message is the one that was received, or the one whose button was pressed.
	Message MessageRef

	// PressID and Data are set for a press.
	PressID, Data string

	Text   string
	SentAt time.Time
	// ReplyTo is set if the message replies to another.
	ReplyTo *Quoted
}

// Quoted is a message that another replies to.
type Quoted struct {
	MessageRef
	AuthorID int64
	Text     string
}

// rawUpdate has the forum fields that the library's type lacks.
type rawUpdate struct {
	ID      int64            `json:"update_id"`
	Message *incomingMessage `json:"message"`
	Post    *incomingMessage `json:"channel_post"`
	Press   *struct {
		ID      string          `json:"id"`
		From    User            `json:"from"`
		Data    string          `json:"data"`
		Message incomingMessage `json:"message"`
	} `json:"callback_query"`
}

type incomingMessage struct {
	ID         int              `json:"message_id"`
	Date       int64            `json:"date"`
	From       User             `json:"from"`
	SenderChat *struct{}        `json:"sender_chat"`
	Text       string           `json:"text"`
	Chat       tgbotapi.Chat    `json:"chat"`
	Thread     int              `json:"message_thread_id"`
	InTopic    bool             `json:"is_topic_message"`
	ReplyTo    *incomingMessage `json:"reply_to_message"`
}

// GetUpdates confirms the updates before offset, and waits up to pollTimeout for later ones.
func (b *Bot) GetUpdates(ctx context.Context, offset int64, pollTimeout time.Duration) ([]Update, error) {
	params := tgbotapi.Params{"allowed_updates": "[]"} // Resets a filter that another program may have set.
	params.AddNonZero64("offset", offset)
	params.AddNonZero("timeout", int(pollTimeout.Seconds()))
	result, err := b.callMethod(ctx, "getUpdates", params, pollTimeout+b.timeout)
	if err != nil {
		return nil, err
	}
	var rawUpdates []rawUpdate
	if err := json.Unmarshal(result, &rawUpdates); err != nil {
		return nil, fmt.Errorf("reading the bot's messages: %w", err)
	}
	updates := make([]Update, len(rawUpdates))
	for i, raw := range rawUpdates {
		updates[i] = raw.normalize()
	}
	return updates, nil
}

func (raw rawUpdate) normalize() Update {
	if press := raw.Press; press != nil {
		return Update{ID: raw.ID, From: press.From, Message: press.Message.getRef(), PressID: press.ID, Data: press.Data}
	}
	m := cmp.Or(raw.Message, raw.Post)
	if m == nil {
		return Update{ID: raw.ID}
	}
	update := Update{ID: raw.ID, Route: notify.Route{ChatID: m.Chat.ID}, Message: m.getRef(), Text: m.Text, SentAt: time.Unix(m.Date, 0)}
	if m.SenderChat == nil {
		update.From = m.From
	}
	if m.InTopic { // An ordinary reply also has a thread id, which is not a valid topic.
		update.Route.Topic = m.Thread
	}
	// Every message in a topic can appear as a reply to the message that created the topic.
	if quoted := m.ReplyTo; quoted != nil && quoted.ID != update.Route.Topic {
		update.ReplyTo = &Quoted{MessageRef: MessageRef{ChatID: m.Chat.ID, ID: quoted.ID}, AuthorID: quoted.From.ID, Text: quoted.Text}
	}
	return update
}

func (m incomingMessage) getRef() MessageRef { return MessageRef{ChatID: m.Chat.ID, ID: m.ID} }
