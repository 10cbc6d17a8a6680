package relay

import (
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
)

// watchDialog starts to watch the dialog that a hook event reports. No hook fires when a dialog is answered, and the
// approved call can run for a long time before its result is reported.
func (s *session) watchDialog(event events.Event, hook source.HookEvent) {
	if event.Kind == events.PermissionRequest || event.Kind == events.Notification && hook.NeedsInput {
		s.dialog = &source.DialogWatcher{RequestedAt: event.Time}
	}
}

// queueDialogMarker adds a marker once the watched dialog has closed.
func (s *session) queueDialogMarker(now time.Time) {
	dialogs, observable := s.source.(source.Dialogs)
	if s.dialog == nil || !s.Open || !observable {
		return
	}
	state := dialogs.ReadDialogState(s.reportedPath, s.Process.PID)
	if !s.dialog.Observe(state, now) {
		return
	}
	s.dialog = nil
	closedAt := state.ChangedAt.UTC()
	id := events.DeriveID(string(events.DialogClosed), s.id, closedAt.Format(time.RFC3339Nano))
	s.markers = append(s.markers, pendingMarker{kind: events.DialogClosed, id: id, time: closedAt, location: s.Location})
}
