package archive

import (
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
)

// ErrWouldLoseEvents occurs when the existing export may be the only copy of some events.
var ErrWouldLoseEvents = errors.New("the earlier export holds more than the log")

// Replace is like Write, but returns ErrHoldsMore and keeps the existing export if that has events which the new one
// lacks. Events of sessions that have since been forgotten or archived are ignored.
func Replace(path string, produce func(emit func(events.Event) error) error) error {
	previousEvents := make(chan map[string]string, 1)
	go func() { previousEvents <- readSessionsByEventID(path) }()
	return Write(path, func(emit func(events.Event) error) error {
		writtenIDs := map[string]bool{}
		removedSessions := map[string]bool{}
		err := produce(func(e events.Event) error {
			writtenIDs[e.ID] = true
			if e.Kind == events.SessionForgotten || e.Kind == events.SessionArchived {
				removedSessions[e.Session] = true
			}
			return emit(e)
		})
		if err != nil {
			return err
		}
		missingCount := 0
		for id, session := range <-previousEvents {
			if !writtenIDs[id] && !removedSessions[session] {
				missingCount++
			}
		}
		if missingCount > 0 {
			return fmt.Errorf("%w (%s)", ErrWouldLoseEvents, plain.FormatCount(missingCount, "event"))
		}
		return nil
	})
}

// readSessionsByEventID maps each event id in an export to its session. It ignores read errors, since a missing or
// truncated export should be replaced.
func readSessionsByEventID(path string) map[string]string {
	sessions := map[string]string{}
	_ = withFile(path, func(file io.Reader) error {
		return forEachLine(file, func(line []byte) error {
			if gjson.GetBytes(line, "time").Exists() { // time follows id and session, so those are not truncated
				sessions[gjson.GetBytes(line, "id").Str] = gjson.GetBytes(line, "session").Str
			}
			return nil
		})
	})
	return sessions
}
