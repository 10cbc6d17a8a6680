package workers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/idprefix"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/stream"
)

const (
	deadLetterPrefix = "hookwake.dead."
	maxErrorLength   = 8 << 10
)

// publishDeadLetter publishes a task's dead letter, and appends the event that causes its alert.
func (q *Queues) publishDeadLetter(ctx context.Context, spec Spec, task Task, cause error) error {
	text := redact.Text(cause.Error())
	eventID := cmp.Or(task.Event.ID, strconv.FormatUint(task.Event.Seq, 10)) // a corrupt event may have no id
	letter := events.DeadLetter{
		ID:     events.DeriveID(spec.Queue, eventID)[:8],
		Worker: spec.Name, Queue: spec.Queue,
		EventSeq: task.Event.Seq, Kind: task.Event.Kind, Session: task.Event.Session,
		Error: text[:min(len(text), maxErrorLength)], Attempts: task.Attempt, Time: time.Now().UTC(),
	}
	q.Logger.Error("a job failed permanently", "worker", spec.Queue, "letter", letter.ID)
	id := events.DeriveID("failed", letter.ID)
	if task.Manual {
		id = events.DeriveID(id, strconv.FormatInt(letter.Time.UnixNano(), 10))
	}
	failed := events.New(events.JobFailed, id, letter.Session, letter)
	if err := q.publishMessage(ctx, deadLetterPrefix+spec.Name, failed.Data); err != nil {
		return err
	}
	_, err := q.Log.Append(ctx, failed)
	return err
}

// DeadLetterEntry is a dead letter with its sequences in the dead-letter stream.
type DeadLetterEntry struct {
	events.DeadLetter
	seqs []uint64 // a worker that was killed before its ack publishes the letter twice
}

// ListDeadLetters returns the dead letters, oldest first.
func (q *Queues) ListDeadLetters(ctx context.Context) ([]DeadLetterEntry, error) {
	letters := []DeadLetterEntry{}
	indexByID := map[string]int{}
	for nextSeq := uint64(1); ; {
		message, err := stream.CallAPI(ctx, q.Log.Conn, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
			return q.deadLetters.GetMsg(ctx, nextSeq, jetstream.WithGetMsgSubject(deadLetterPrefix+">"))
		})
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return letters, nil
		}
		if err != nil {
			return nil, fmt.Errorf("reading the dead letters: %w", err)
		}
		nextSeq = message.Sequence + 1
		var letter events.DeadLetter
		if err := json.Unmarshal(message.Data, &letter); err != nil {
			// Listed, so that it can be dropped and does not hide the others.
			letter = events.DeadLetter{ID: events.DeriveID(string(message.Data))[:8], Error: "unreadable dead letter: " + err.Error(), Time: message.Time}
		}
		index, listed := indexByID[letter.ID]
		if !listed {
			index = len(letters)
			indexByID[letter.ID] = index
			letters = append(letters, DeadLetterEntry{})
		}
		letters[index] = DeadLetterEntry{letter, append(letters[index].seqs, message.Sequence)}
	}
}

// CountDeadLetters counts the dead letters with one request. A letter that was published twice counts twice.
func (q *Queues) CountDeadLetters(ctx context.Context) (uint64, error) {
	info, err := q.Log.StreamInfo(ctx, stream.DeadLettersName)
	if err != nil {
		return 0, err
	}
	return info.State.Msgs, nil
}

// RetryDeadLetter returns a dead letter's job to its queue.
func (q *Queues) RetryDeadLetter(ctx context.Context, letter DeadLetterEntry) error {
	if err := q.enqueueJob(ctx, letter.Queue, job{EventSeq: letter.EventSeq, Manual: true}); err != nil {
		return err
	}
	return q.DropDeadLetter(ctx, letter)
}

// DropDeadLetter deletes a dead letter. The embedded broker removes its bytes at the next compaction; another server has to
// overwrite them now.
func (q *Queues) DropDeadLetter(ctx context.Context, letter DeadLetterEntry) error {
	for _, seq := range letter.seqs {
		if err := q.Log.DeleteMessage(ctx, q.deadLetters, seq, !q.Log.Conn.Embedded()); err != nil {
			return fmt.Errorf("removing dead letter %s: %w", letter.ID, err)
		}
	}
	return nil
}

// SelectDeadLetters returns the entries whose ids have the given prefixes. Each prefix must match exactly one, or be "last".
func SelectDeadLetters(letters []DeadLetterEntry, prefixes ...string) ([]DeadLetterEntry, error) {
	var picked []DeadLetterEntry
	for _, prefix := range slices.Compact(slices.Sorted(slices.Values(prefixes))) {
		id := prefix
		if prefix == "last" && len(letters) > 0 {
			id = letters[len(letters)-1].ID
		}
		entry, err := idprefix.Find(letters, id, func(entry DeadLetterEntry) string { return entry.ID })
		if err != nil {
			return nil, fmt.Errorf("dead letter %q: %w; `hookwake dead` lists them", prefix, err)
		}
		picked = append(picked, entry)
	}
	return picked, nil
}
