package exchange

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/process"
)

func createTestRequest(t *testing.T, dir Dir, age time.Duration) string {
	request := Request{ID: NewID(), Complete: true, Hook: process.Identify(os.Getpid()), CreatedAt: time.Now().Add(-age)}
	if err := dir.CreateRequest(request); err != nil {
		t.Fatal(err)
	}
	return request.ID
}

func TestAnswerRequest_AcceptsOnlyFirstAnswer(t *testing.T) {
	dir := Dir(t.TempDir())
	id := createTestRequest(t, dir, 0)
	var acceptedCount atomic.Int32
	var answering sync.WaitGroup
	for range 20 {
		answering.Go(func() {
			if dir.AnswerRequest(id, Answer{Action: events.RemoteAllowed, By: "test"}) == nil {
				acceptedCount.Add(1)
			}
		})
	}
	answering.Wait()
	if acceptedCount.Load() != 1 {
		t.Errorf("%d answers were accepted", acceptedCount.Load())
	}
}

func TestAnswerRequest_RejectsRequestsThatAreNotOpen(t *testing.T) {
	dir := Dir(t.TempDir())
	deletedID := createTestRequest(t, dir, 0)
	if err := dir.DeleteRequest(deletedID); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{deletedID, createTestRequest(t, dir, RequestLifetime), "", "..", "../away"} {
		if err := dir.AnswerRequest(id, Answer{Action: events.RemoteAllowed, By: "test"}); !errors.Is(err, ErrNotOpen) {
			t.Errorf("id %q: error = %v", id, err)
		}
	}
}

func TestEscapeInvisible_ShowsCodePoints(t *testing.T) {
	const expected = "é 日本\t\n<U+000D><U+001B><U+202E><U+200B><U+00A0><U+3164>"
	if actual := EscapeInvisible("é 日本\t\n\r\x1b\u202e\u200b\u00a0\u3164"); actual != expected {
		t.Errorf("got %q", actual)
	}
}
