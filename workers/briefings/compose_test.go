package briefings

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

var testDate = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func newMemory(id, source string, status store.MemoryStatus, text string) store.Memory {
	finding := events.Finding{Category: events.Preference, Text: text}
	return store.Memory{Memory: events.Memory{ID: id, Source: source, Finding: finding}, Status: status, Time: testDate}
}

func TestCompose_FormatsMemoriesAndSessions(t *testing.T) {
	briefing := Compose(store.BriefingContent{
		Memories: []store.Memory{
			newMemory("a", "agent", store.Confident, "The tests\f need\n- a database."),
			newMemory("b", events.TriageSource, store.Confident, "Always use pnpm."),
			newMemory("c", store.UserSource, store.Kept, "Never push."),
		},
		Sessions: []store.RecentSession{
			{ID: "11111111-1", Updated: testDate, Title: `Fix "cart"`, Branch: "main", Outcome: events.Done, Files: []string{"a.go", "b.go"}, FileCount: 5},
			{ID: "22222222-2", Updated: testDate, State: store.Imported},
		},
	})
	expected := heading + `- [PREFERENCE, 2027-01-02] Never push.
- [PREFERENCE, 2027-01-02] Always use pnpm.
- [PREFERENCE, 2027-01-02, noted by an agent] The tests need - a database.
- [SESSION, 2027-01-02] 11111111 "Fix \"cart\""; branch main; outcome done; changed a.go, b.go and 3 more
- [SESSION, 2027-01-02] 22222222; outcome unknown
` + footer
	if briefing.Text != expected {
		t.Errorf("got:\n%s\nexpected:\n%s", briefing.Text, expected)
	}
	decoded, err := events.DecodeBriefing(briefing.Encode())
	if err != nil || decoded.Text != expected || decoded.Manifest.Summarize() != "3 memories and 2 recent sessions" {
		t.Errorf("decoded %+v, %v", decoded, err)
	}
}

func TestCompose_GivesSpaceToUserBeforeAgents(t *testing.T) {
	content := store.BriefingContent{Sessions: []store.RecentSession{{ID: "session"}}}
	for i := range 50 {
		content.Memories = append(content.Memories, newMemory(fmt.Sprint("a", i), "agent", store.Confident, "A note."))
	}
	content.Memories = append(content.Memories,
		newMemory("kept1", store.UserSource, store.Kept, strings.Repeat("x", 1000)),
		newMemory("kept2", store.UserSource, store.Kept, strings.Repeat("y", 1000)),
		newMemory("rule", events.TriageSource, store.Confident, "Always use pnpm."))
	briefing := Compose(content)
	manifest := briefing.Manifest
	if len(briefing.Text) > Limit || !slices.Equal(manifest.MemoryIDs[:3], []string{"kept1", "rule", "a0"}) || len(manifest.SessionIDs) != 1 {
		t.Errorf("got %d bytes with %+v", len(briefing.Text), manifest)
	}
}
