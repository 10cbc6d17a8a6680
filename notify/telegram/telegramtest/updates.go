package telegramtest

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const maxUpdates = 100

// Incoming is a message from a user to the bot.
type Incoming struct {
	ChatID int64
	Topic  int
	Text   string
	UserID int64
	// Anonymous sends it as an anonymous administrator of the chat.
	Anonymous bool
	ReplyTo   int           // the ID of a delivered Message
	Age       time.Duration // how long ago it was sent
}

type update struct {
	ID      int          `json:"update_id"`
	Message *chatMessage `json:"message,omitempty"`
	Press   *press       `json:"callback_query,omitempty"`
}

type press struct {
	ID      string      `json:"id"`
	From    user        `json:"from"`
	Data    string      `json:"data"`
	Message chatMessage `json:"message"`
}

type chatMessage struct {
	ID         int          `json:"message_id"`
	Date       int64        `json:"date"`
	From       user         `json:"from,omitzero"`
	SenderChat *chat        `json:"sender_chat,omitempty"`
	Chat       chat         `json:"chat"`
	Text       string       `json:"text"`
	Thread     int          `json:"message_thread_id,omitempty"`
	InTopic    bool         `json:"is_topic_message,omitempty"`
	ReplyTo    *chatMessage `json:"reply_to_message,omitempty"`
}

type chat struct {
	ID int64 `json:"id"`
}

func newUser(id int64) user { return user{ID: id, FirstName: "Ada"} }

func (m Message) toChatMessage() chatMessage {
	return chatMessage{ID: m.ID, Date: m.Time.Unix(), From: botUser, Chat: chat{ID: m.ChatID}, Text: m.Text}
}

// Receive queues a user's message, which getUpdates returns until an offset confirms it.
func (s *Server) Receive(m Incoming) {
	s.mu.Lock()
	defer s.mu.Unlock()
	const firstIncomingID = 1 << 20 // above the ids of delivered messages
	message := &chatMessage{
		ID: firstIncomingID + s.updateID, Date: time.Now().Add(-m.Age).Unix(), From: newUser(m.UserID), Chat: chat{ID: m.ChatID},
		Text: m.Text, Thread: m.Topic, InTopic: m.Topic != 0,
	}
	if m.Anonymous {
		message.SenderChat = &message.Chat
	}
	if m.ReplyTo != 0 {
		message.ReplyTo = new(s.messages[m.ReplyTo-1].toChatMessage())
	}
	s.queueUpdate(update{Message: message})
}

// Press queues a user's press on m with that callback data, and returns the id of the press.
func (s *Server) Press(userID int64, m Message, data string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := "press" + strconv.Itoa(s.updateID)
	s.queueUpdate(update{Press: &press{ID: id, From: newUser(userID), Data: data, Message: m.toChatMessage()}})
	return id
}

// GetToast returns the text with which the bot acknowledged a press.
func (s *Server) GetToast(pressID string) (text string, acknowledged bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text, acknowledged = s.toasts[pressID]
	return text, acknowledged
}

// CountUnconfirmedUpdates counts the updates that getUpdates would still return.
func (s *Server) CountUnconfirmedUpdates() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.updates)
}

func (s *Server) queueUpdate(u update) {
	s.updateID++
	u.ID = s.updateID
	s.updates = append(s.updates, u)
	s.signalChange()
}

func (s *Server) answerCallbackQuery(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.toasts[r.Form.Get("callback_query_id")] = r.Form.Get("text")
	writeResult(w, true)
}

// getUpdates ends a poll with 409 when a newer one starts, as Telegram does.
func (s *Server) getUpdates(w http.ResponseWriter, r *http.Request) {
	offset, _ := strconv.Atoi(r.Form.Get("offset"))
	seconds, _ := strconv.Atoi(r.Form.Get("timeout"))
	ctx, cancel := context.WithTimeout(r.Context(), time.Duration(seconds)*time.Second)
	defer cancel()
	s.mu.Lock()
	s.pollCount++
	pollNumber := s.pollCount
	s.signalChange()
	s.mu.Unlock()
	pending := []update{}
	superseded := false
	s.waitUntil(ctx, func() bool {
		superseded = pollNumber != s.pollCount
		s.updates = slices.DeleteFunc(s.updates, func(u update) bool { return u.ID < offset })
		pending = append(pending, s.updates[:min(len(s.updates), maxUpdates)]...)
		return len(pending) > 0 || superseded
	})
	if superseded {
		Conflict()(s, w, r)
		return
	}
	writeResult(w, pending)
}
