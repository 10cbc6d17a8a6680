// Package notify defines an alert message and the interface of the channels that deliver one.
//
// A channel makes one attempt and classifies its error. The caller decides what to send, queues and retries.
package notify

import (
	"context"
	"fmt"
	"time"
)

// Message is an alert. All of it is plain text: a channel displays it literally, without markup or mentions.
type Message struct {
	// Kind and Session are for programs, and are not shown.
	Kind    string `json:"kind,omitempty"`
	Session string `json:"session,omitempty"`

	Title  string  `json:"title"`
	Fields []Field `json:"fields,omitempty"`
	// Lines are the entries of a digest. Telegram and webhooks deliver every one.
	Lines []string `json:"lines,omitempty"`
	// Body is quoted text. It is truncated first when the message is too long.
	Body string `json:"body,omitempty"`
	// Command is for the reader to copy.
	Command string `json:"command,omitempty"`

	To Route `json:"to,omitzero"`
}

// Field is a label and its value.
type Field struct {
	Label string `json:"label"`
	Value string `json:"value"`
	Code  bool   `json:"code,omitempty"` // display Value in a monospace font, as for a path or an id
}

// Route is a Telegram chat and forum topic. The zero Route is the channel's
// default, and a Topic alone is a topic of the default chat.
type Route struct {
	ChatID int64 `json:"chat_id,omitempty"`
	Topic  int   `json:"topic,omitempty"`
}

// Notifier is a channel. It is safe for concurrent use.
type Notifier interface {
	// Notify returns nil once the message is delivered. A [*PermanentError] must not be retried, a [*RateLimitError]
	// gives the retry delay, and any other error is transient. No error contains a credential.
	Notify(ctx context.Context, m Message) error
}

// PermanentError is a failure that retrying cannot fix.
type PermanentError struct {
	Reason string // what went wrong
	Advice string // what the user should do
}

func (e *PermanentError) Error() string {
	if e.Advice == "" {
		return e.Reason
	}
	return e.Reason + ": " + e.Advice
}

// RateLimitError occurs when the service rejects a message because of a rate limit.
type RateLimitError struct {
	RetryAfter time.Duration // how long to wait before the next attempt
}

func (e *RateLimitError) Error() string {
	return fmt.Sprintf("rate limited for %s", e.RetryAfter.Round(time.Millisecond))
}

// ErrEmpty occurs when a message has no printable text.
var ErrEmpty error = &PermanentError{Reason: "the message has no text", Advice: "drop it with `hookwake dead drop`"}
