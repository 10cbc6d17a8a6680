package projection

import (
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
)

// turnEnding is the last reply or API error of the main thread's transcript.
type turnEnding struct {
	Time    time.Time `json:"time"`
	Text    string    `json:"text"`
	TextEnd string    `json:"text_end,omitempty"`
	Failed  bool      `json:"failed,omitempty"`
}

func (s *session) recordTurnEnding(entry transcript.Entry) {
	if entry.Agent == "" && s.Activity.LastHookID != "" {
		s.Internal.TurnEnding = turnEnding{entry.Time, truncateText(entry.Text, maxReplyLength), extractReplyEnd(entry.Text), entry.Failed}
	}
}

// resolveStop takes the reply and the outcome of a settled turn from the transcript, if its Stop event did not state
// them exactly. See source.HookEvent.IsResolvedByTranscript.
func (b *Batch) resolveStop(s *session, stopID string) {
	stop := b.loadAlertContext(s, stopID)
	ending := s.Internal.TurnEnding
	isInTurn := !ending.Time.Before(stop.StartedAt) || strings.HasSuffix(stop.Text, ending.Text)
	if !stop.AwaitsTranscript || ending.Text == "" || !isInTurn || ending.Time.After(stop.At) {
		return
	}
	stop.AwaitsTranscript = false
	if ending.Failed {
		stop.Outcome = events.Failed
		stop.Reason = truncateText(ending.Text, maxPromptLength)
	} else {
		stop.Text = ending.Text
		stop.TextEnd = ending.TextEnd
		s.LastReply = ending.Text
	}
	b.saveAlertContext(s, stopID, stop)
	b.deleteProvisionalEntries(s, func(entry transcript.Entry) bool {
		return entry.Kind == transcript.Reply && entry.Time.UnixMilli() == stop.At.UnixMilli()
	})
	if s.Internal.StopEventID != stopID {
		return
	}
	s.Activity.Reply = stop.Text
	s.Activity.LastTurnOutcome = stop.Outcome
	if closeID := s.Activity.CloseEventID; closeID != "" && s.Outcome == events.Done {
		closing := b.loadAlertContext(s, closeID)
		closing.Text = stop.Text
		closing.Outcome = stop.Outcome
		s.Outcome = stop.Outcome
		b.saveAlertContext(s, closeID, closing)
	}
}
