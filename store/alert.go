package store

import (
	"time"

	"github.com/hookwake/hookwake/events"
)

// StopGracePeriod is how long after a Stop its AlertContext is amended if the turn continues or the session ends.
const StopGracePeriod = 3 * time.Second

// AlertContext is a session's state at an event that may cause an alert, however late that alert is sent.
type AlertContext struct {
	Outcome   events.Outcome `json:"outcome,omitempty"`
	StartedAt time.Time      `json:"began,omitzero"` // of the turn, or of the activation
	At        time.Time      `json:"at"`
	Text      string         `json:"text,omitempty"`   // the reply, the error or the question
	Reason    string         `json:"reason,omitempty"` // the coding agent's reason for a failure or for the session's end
	Prompted  bool           `json:"prompted,omitempty"`
	// StoppedCalls are those of the turn, or of the activation.
	StoppedCalls StoppedCalls `json:"stopped,omitzero"`
	// SentByRemote means that the remote worker sends this request to Telegram, with buttons.
	SentByRemote bool `json:"sent_by_remote,omitempty"`

	// The rest is for a Stop, and for the notification that the session has been idle since.

	Idle bool `json:"idle,omitempty"`
	// TextEnd is the end of a long reply.
	TextEnd string `json:"text_end,omitempty"`
	// Unfinished means that a background subagent was still running, or that a hook made the turn continue.
	Unfinished bool `json:"unfinished,omitempty"`
	// CloseEventID is the event that closed the session within StopGracePeriod.
	CloseEventID string `json:"ending,omitempty"`
	// ReportedDuration is how long the turn was at an earlier Stop that seemed to end it.
	ReportedDuration time.Duration `json:"told,omitempty"`
	// AwaitsTranscript is set for a Stop whose Text and Outcome the transcript has yet to correct.
	AwaitsTranscript bool `json:"awaits_transcript,omitempty"`
}

// StoppedCalls summarizes the calls that the guard denied.
type StoppedCalls struct {
	Count  int      `json:"count"`
	Latest []string `json:"latest,omitempty"` // one line each
}

// Duration is how long the turn or the activation took.
func (c AlertContext) Duration() time.Duration {
	if c.StartedAt.IsZero() {
		return 0
	}
	return max(0, c.At.Sub(c.StartedAt))
}
