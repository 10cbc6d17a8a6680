package triage

import (
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/broker/brokertest"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/contexts/contextstest"
)

func TestReevaluation_KeepsOnlyUserRulesAndChoices(t *testing.T) {
	t.Parallel()
	s := contextstest.Start(t)
	handle := NewReevaluationHandler(s.Log)
	for _, test := range []struct {
		name         string
		attendance   events.Attendance
		category     events.Category
		text         string
		isReply      bool
		choice       events.Kind
		beforeStatus store.MemoryStatus
		afterStatus  store.MemoryStatus
	}{
		{"rule", events.Attended, events.Preference, "Always use pnpm.", false, "", store.Candidate, store.Confident},
		{"early client", events.AttendanceUnknown, events.Preference, "Never push to main.", false, "", store.Candidate, store.Confident},
		{"script", events.Unattended, events.Preference, "Never modify any files.", false, "", store.Candidate, store.Candidate},
		{"reply", events.Attended, events.Decision, "We chose Redis because it is deployed.", true, "", store.Candidate, store.Candidate},
		{"summary", events.Attended, events.SessionSummary, "Asked: a | Changed: b | Ended: c", true, "", store.Candidate, store.Candidate},
		{"kept", events.Attended, events.Runbook, "The fix is to raise the timeout.", true, events.MemoryKept, store.Kept, store.Kept},
		{"dropped", events.Attended, events.Preference, "Always use tabs.", false, events.MemoryDropped, store.Dropped, store.Dropped},
	} {
		session := strings.ReplaceAll(test.name, " ", "-")
		prompt, reply := test.text, "Done."
		if test.isReply {
			prompt, reply = "Continue.", test.text
		}
		for _, hook := range []events.Event{
			contextstest.NewHookEvent(session, events.UserPromptSubmit, time.Now(), contextstest.Fields{"prompt": prompt}),
			contextstest.NewHookEvent(session, events.Stop, time.Now(), contextstest.Fields{"last_assistant_message": reply}),
		} {
			hook.Capture.Attendance = test.attendance
			s.Append(hook)
		}
		finding := events.Finding{Category: test.category, Score: 0.9, Text: test.text, Confident: true}
		memory, err := events.DecodePayload[events.Memory](events.NewMemoryEvent("/shop", session, events.TriageSource, finding))
		brokertest.Check(t, err)
		memory.TriageVersion = 0
		original := s.Append(events.New(events.MemoryNoted, "note-"+session, session, memory))
		if test.choice != "" {
			s.Append(events.New(test.choice, "choice-"+session, "", events.MemoryChoice{IDs: []string{memory.ID}}))
		}
		assertStatus := func(expected store.MemoryStatus) {
			memories, err := s.Client().ListMemories(t.Context(), store.MemoryFilter{Session: session, Statuses: store.MemoryStatuses()})
			if err != nil || len(memories) != 1 || memories[0].Status != expected {
				t.Errorf("%s: got %+v, %v, expected one memory with status %s", test.name, memories, err, expected)
			}
		}
		assertStatus(test.beforeStatus)
		for range 2 { // delivery is at least once
			brokertest.Check(t, handle(t.Context(), workers.Task{Event: original}))
			assertStatus(test.afterStatus)
		}
	}
}
