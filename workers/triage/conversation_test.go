package triage

import (
	"testing"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

func TestNewConversation_SingleImportedPromptMayBeScripted(t *testing.T) {
	for _, test := range []struct {
		attendance         events.Attendance
		promptCount        int
		lastHookID         string
		expectedUnattended bool
	}{
		{events.AttendanceUnknown, 1, "", true},
		{events.AttendanceUnknown, 2, "", false},
		{events.AttendanceUnknown, 1, "hook-1", false},
		{events.Attended, 1, "", false},
	} {
		var session store.Detail
		session.Attendance = test.attendance
		session.Prompts = test.promptCount
		session.Activity.LastHookID = test.lastHookID
		entries := []store.Entry{{Entry: transcript.Entry{Kind: transcript.Prompt, Text: "Never modify any files."}}}
		if actual := newConversation(session, entries).messages[0].Unattended; actual != test.expectedUnattended {
			t.Errorf("%+v: Unattended = %t", test, actual)
		}
	}
}
