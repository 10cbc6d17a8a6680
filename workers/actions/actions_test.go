package actions

import (
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

func TestHoldReason_HoldsJobOlderThanOneHour(t *testing.T) {
	session := store.Detail{Session: store.Session{Outcome: events.Done}, Activity: store.Activity{CloseEventID: "end", LastTurnOutcome: events.Done}}
	reasonAtAge := func(age time.Duration) string {
		return getHoldReason(events.Event{Time: time.Now().Add(-age)}, events.Marker{CauseID: "end"}, session, nil)
	}
	if fresh, old := reasonAtAge(59*time.Minute), reasonAtAge(61*time.Minute); fresh != "" || !strings.Contains(old, "over an hour") {
		t.Errorf("got %q and %q", fresh, old)
	}
}
