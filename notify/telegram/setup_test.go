package telegram

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/notify"
	mock "github.com/hookwake/hookwake/notify/telegram/telegramtest"
)

func TestGetIdentity_ValidatesToken(t *testing.T) {
	server, bot := startBot(t, mock.Options{})
	if me, err := bot.GetIdentity(t.Context()); me.Username != mock.Username || err != nil {
		t.Errorf("got %+v, %v", me, err)
	}
	server.SetDefaultFault(mock.Unauthorized())
	_, err := bot.GetIdentity(t.Context())
	assertError(t, bot, err, "permanent", "@BotFather")
}

func TestAwaitCode_SkipsOtherMessagesAndTransientErrors(t *testing.T) {
	server, bot := startBot(t, mock.Options{})
	for range 150 {
		server.Receive(mock.Incoming{ChatID: 666, Text: "/start K7Q2M9X"})
	}
	server.QueueFaults(mock.BadGateway(), nil, mock.DropConnection(), nil, func(s *mock.Server, w http.ResponseWriter, r *http.Request) {
		s.Receive(mock.Incoming{ChatID: -100, Topic: 12, UserID: 7, Text: "/start@" + mock.Username + " k7q2m9"})
		mock.DropConnection()(s, w, r)
	})
	if update, err := bot.WaitForCode(t.Context(), "K7Q2M9"); update.From.ID != 7 || update.Route != (notify.Route{ChatID: -100, Topic: 12}) || err != nil {
		t.Errorf("got %+v, %v", update, err)
	}
}

func TestNormalize_IgnoresThreadOfReply(t *testing.T) {
	reply := incomingMessage{Text: "K7", Thread: 55}
	reply.Chat.ID = -100
	if route := (rawUpdate{Message: &reply}).normalize().Route; route != (notify.Route{ChatID: -100}) {
		t.Errorf("got %v", route)
	}
}

func TestAwaitCode_ExplainsConflicts(t *testing.T) {
	for description, expectedText := range map[string]string{
		"Conflict: can't use getUpdates method while webhook is active": "hands its messages to a webhook",
		"Conflict: terminated by other getUpdates request":              "another program",
	} {
		server, bot := startBot(t, mock.Options{})
		server.SetDefaultFault(mock.APIError(http.StatusConflict, description))
		_, err := bot.WaitForCode(t.Context(), "K7")
		assertError(t, bot, err, "permanent", expectedText)
	}
}

func TestAwaitCode_ReturnsLastErrorWhenCancelled(t *testing.T) {
	server, bot := startBot(t, mock.Options{})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server.QueueFaults(mock.BadGateway(), func(*mock.Server, http.ResponseWriter, *http.Request) { cancel() })
	if _, err := bot.WaitForCode(ctx, "K7"); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "502") {
		t.Errorf("got %v", err)
	}
}
