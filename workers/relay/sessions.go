package relay

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/process"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/store"
)

const (
	// closeGracePeriod is how long a closed session's transcript is still followed, for lines that are written late.
	closeGracePeriod = time.Minute
	// restoreWindow covers the closed sessions whose late lines a stopped relay may have missed.
	restoreWindow       = time.Hour
	maxRestoredSessions = 200
)

// session is one that is open, or has just closed.
type session struct {
	store.Lifecycle
	id             string
	source         source.Source
	lastHookID     string
	endHookID      string    // of the last SessionEnd that has a marker
	lastActivityAt time.Time // of a hook, or of new lines in the transcript
	lastAliveAt    time.Time // when its process was last seen running
	followUntil    time.Time // once it is closed
	markers        []pendingMarker
	dialog         *source.DialogWatcher // set while a dialog may be open

	reportedPath    string // of the transcript, as its hooks name it
	foundPath       string // of the transcript, if it is elsewhere
	searchedAt      time.Time
	cursors         []store.Cursor
	readVersions    map[string]fileVersion // by path, at the last read; nil until cursors is loaded
	lastLoggedError string
}

func (r *relay) getOrAddSession(adapter source.Source, id string) *session {
	if r.sessions[id] == nil {
		r.sessions[id] = &session{id: id, source: adapter}
	}
	return r.sessions[id]
}

// trackHookEvent updates a session for a hook event, and reports whether a marker is to follow it.
func (r *relay) trackHookEvent(event events.Event) (hasMarker bool) {
	if event.Session == "" {
		return false
	}
	s := r.getOrAddSession(registry.ForEvent(event), event.Session)
	hook := s.source.DecodeHook(event.Data)
	lifecycle, transition := s.ApplyHook(event, hook)
	s.Lifecycle = lifecycle
	if hook.TranscriptPath != "" && hook.TranscriptPath != s.reportedPath {
		s.reportedPath = strings.Clone(hook.TranscriptPath) // it would keep the whole payload in memory
	}
	s.watchDialog(event, hook)
	s.lastHookID = event.ID
	s.lastActivityAt = event.Time
	s.followUntil = r.now().Add(closeGracePeriod)
	marker := pendingMarker{causeID: event.ID, time: event.Time, location: s.Location}
	switch event.Kind {
	case events.Stop, events.StopFailure:
		marker.kind = events.TurnSettled
		if !hook.IsResolvedByTranscript {
			marker.reply = hook.Reply
		}
	case events.SessionEnd:
		if !transition.Closed && s.endHookID != "" && s.endHookID != event.ID {
			return false // a coding agent can report one exit several times
		}
		s.endHookID = event.ID
		marker.kind = events.SessionClosed
		marker.reason = cmp.Or(hook.EndReason, events.ReasonOther)
	default:
		return false
	}
	marker.id = events.DeriveID(string(marker.kind), event.ID)
	s.markers = append(s.markers, marker)
	return true
}

// restoreSessions loads from the projection the sessions of this host that an earlier relay was following.
func (r *relay) restoreSessions(ctx context.Context) error {
	client, err := store.NewCurrentClient(ctx, r.Log)
	if err != nil {
		return err
	}
	live, err := client.ListSessions(ctx, store.SessionFilter{Live: true})
	if err != nil {
		return err
	}
	recent, err := client.ListSessions(ctx, store.SessionFilter{Period: store.Period{Since: r.now().Add(-restoreWindow)}, Limit: maxRestoredSessions})
	if err != nil {
		return err
	}
	for _, listed := range append(live, recent...) {
		if listed.Host != r.Log.Host || !listed.State.Live() && listed.State != store.Closed {
			continue
		}
		detail, err := client.GetSession(ctx, listed.ID)
		if errors.Is(err, store.ErrNotFound) {
			continue // it was forgotten just now
		}
		if err != nil {
			return err
		}
		s := r.getOrAddSession(registry.Get(listed.Source), listed.ID)
		s.reportedPath = detail.Transcript
		s.Lifecycle = detail.Lifecycle()
		s.lastHookID = detail.Activity.LastHookID
		s.lastActivityAt = detail.Updated
		if requests := detail.Activity.Requests; detail.State == store.Waiting && len(requests) > 0 {
			s.dialog = &source.DialogWatcher{RequestedAt: requests[len(requests)-1].Time}
		}
		s.followUntil = detail.Updated.Add(closeGracePeriod)
	}
	r.restored = true
	return nil
}

// listAbandonedSessions returns copies of the open sessions whose process has exited, or is unknown and inactive.
func (r *relay) listAbandonedSessions() []session {
	var abandoned []session
	for _, s := range r.sessions {
		hasProcess := s.Process.PID != 0
		switch {
		case !s.Open:
		case hasProcess && process.HasExited(s.Process), !hasProcess && r.now().Sub(s.lastActivityAt) > r.InactivityTimeout():
			abandoned = append(abandoned, *s)
		case hasProcess:
			s.lastAliveAt = r.now().UTC()
		}
	}
	return abandoned
}

// closeAbandonedSessions closes those that have had no hook event since they were listed.
func (r *relay) closeAbandonedSessions(abandoned []session) {
	for _, listed := range abandoned {
		s := r.sessions[listed.id]
		if !s.Open || s.lastHookID != listed.lastHookID {
			continue
		}
		reason := events.ReasonProcessExited
		if s.Process.PID == 0 {
			reason = events.ReasonInactive
		}
		s.Lifecycle = s.Close(reason)
		s.followUntil = r.now().Add(closeGracePeriod)
		s.markers = append(s.markers, pendingMarker{
			kind: events.SessionClosed, id: events.DeriveID("vanished", s.lastHookID),
			time: r.now().UTC(), lastAliveAt: s.lastAliveAt, reason: s.CloseReason, location: s.Location,
		})
	}
}
