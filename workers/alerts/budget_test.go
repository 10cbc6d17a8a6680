package alerts

import (
	"fmt"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

func TestCheckBudget_AppendsOneEventPerDayAndIgnoresHistory(t *testing.T) {
	f := newFixture(t)
	f.settings.DailyBudget = 5
	spendThreeDollars := func(id string) {
		chunk := events.New(events.TranscriptChunk, id, "s", events.Chunk{Path: "/" + id})
		chunk.Lines = fmt.Appendf(nil, `{"type":"assistant","timestamp":%q,"message":{"id":%q,"model":"claude-sonnet-4-5","usage":{"output_tokens":200000}}}`+"\n",
			f.now.Format(time.RFC3339), id)
		f.Append(chunk)
	}
	expectAppendedCount := func(description string, expected uint64) {
		t.Helper()
		before, err := store.NewCurrentClient(t.Context(), f.Queues.Log)
		check(t, err)
		check(t, f.worker.checkBudget(t.Context(), before))
		after, err := store.NewCurrentClient(t.Context(), f.Queues.Log)
		check(t, err)
		if actual := after.MinSeq() - before.MinSeq(); actual != expected {
			t.Errorf("%s: %d events, expected %d", description, actual, expected)
		}
	}
	spendThreeDollars("1")
	spendThreeDollars("2")
	expectAppendedCount("over the budget by an import", 0)
	f.appendHook("s", events.SessionStart, nil)
	expectAppendedCount("over the budget with a live session", 1)
	spendThreeDollars("3")
	expectAppendedCount("further over the budget", 0)
	f.now = f.now.Add(24 * time.Hour)
	spendThreeDollars("4")
	expectAppendedCount("under the next day's budget", 0)
	spendThreeDollars("5")
	expectAppendedCount("over the next day's budget", 1)
}
