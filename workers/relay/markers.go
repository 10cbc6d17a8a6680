package relay

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

// replyTimeout is how long a marker waits for the transcript, which lags behind the hook that ends a turn.
const replyTimeout = 2 * time.Second

// pendingMarker is a marker that is not yet appended.
type pendingMarker struct {
	kind                events.Kind
	id, causeID, reason string
	time, lastAliveAt   time.Time
	location            events.SessionLocation
	reply               string // what the transcript must end with
}

func (r *relay) countPendingMarkers() (count int) {
	for _, s := range r.sessions {
		count += len(s.markers)
	}
	return count
}

// advanceSessions reads transcripts and appends the markers that are due, each after the lines that it covers. With
// pollSessions it reads every session's transcript, and otherwise those with a due marker.
func (r *relay) advanceSessions(ctx context.Context, pollSessions bool) error {
	var selected []*session
	dueCounts := map[*session]int{}
	for _, s := range r.sessions {
		s.queueDialogMarker(r.now())
		dueCounts[s] = s.countDueMarkers(r.now())
		if pollSessions || dueCounts[s] > 0 {
			selected = append(selected, s)
		}
	}
	if err := r.appendTranscripts(ctx, selected); err != nil {
		return err
	}
	var markers []events.Event
	var causeIDs []string
	for _, s := range selected {
		due := s.markers[:dueCounts[s]]
		markers = append(markers, r.buildMarkerEvents(s.id, due)...)
		for _, marker := range due {
			if marker.causeID != "" {
				causeIDs = append(causeIDs, marker.causeID)
			}
		}
	}
	if err := r.appendMarkers(ctx, markers); err != nil {
		return err
	}
	for _, id := range causeIDs {
		delete(r.retainedIDs, id)
	}
	for _, s := range selected {
		s.markers = s.markers[dueCounts[s]:]
		finished := !s.Open && r.now().After(s.followUntil)
		if len(s.markers) == 0 && (finished || r.Log.IsForgotten(s.id)) {
			delete(r.sessions, s.id)
		}
	}
	return r.removeSpoolFiles(causeIDs)
}

func (r *relay) buildMarkerEvents(sessionID string, due []pendingMarker) []events.Event {
	var built []events.Event
	var payload events.Marker
	for i, marker := range due {
		if i == 0 || due[i-1].kind == events.SessionClosed { // a new activation can have another location
			payload = r.Describe(marker.location)
		}
		payload.CauseID = marker.causeID
		payload.Reason = marker.reason
		payload.LastAliveAt = marker.lastAliveAt
		event := events.New(marker.kind, marker.id, sessionID, payload)
		event.Time = marker.time
		built = append(built, event)
	}
	return built
}

func (r *relay) appendMarkers(ctx context.Context, markers []events.Event) error {
	if len(markers) == 0 {
		return nil
	}
	if err := r.Log.RefreshTombstones(ctx); err != nil {
		return err
	}
	_, err := r.Log.Append(ctx, slices.DeleteFunc(markers, func(marker events.Event) bool { return !r.Log.MayStore(marker) })...)
	return err
}

// countDueMarkers counts the markers at the head of the session's list that need not wait any longer.
func (s *session) countDueMarkers(now time.Time) (count int) {
	for _, marker := range s.markers {
		mayWait := marker.reply != "" && s.reportedPath != "" && now.Sub(marker.time).Abs() < replyTimeout
		if mayWait && !containsReply(s.source, s.locateTranscript(now), marker) {
			break
		}
		count++
	}
	return count
}

// containsReply reports whether a transcript has reached the reply that a marker's hook carried.
func containsReply(adapter source.Source, path string, marker pendingMarker) bool {
	tail, _ := transcript.ReadTail(path, int64(256<<10+6*len(marker.reply)))
	reply := strings.TrimSpace(marker.reply)
	for record := range adapter.ParseTail(tail, source.TailOptions{}) {
		for _, entry := range record.Entries {
			isReply := entry.Kind == transcript.Reply || entry.Kind == transcript.Failure
			switch {
			case entry.Agent != "":
			case isReply && strings.HasSuffix(reply, strings.TrimSpace(redact.Text(entry.Text))):
				return true
			case (entry.StartsTurn() || entry.Kind == transcript.ToolResult) && !entry.Time.After(marker.time):
				return false // anything earlier is another reply with the same text
			}
		}
	}
	return false
}
