package cleanup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/disk"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
)

// pollInterval is how often the Eraser looks for events that arrived after their session's tombstone, which no
// subject tells from others.
const pollInterval = 2 * time.Second

const archivingPollInterval = 50 * time.Millisecond

// errArchiving defers the removal of archived sessions, so that one compaction and one rebuild serve a whole pass.
var errArchiving = errors.New("a retention pass is in progress")

// Eraser removes from the stream the events that tombstones and snapshots ask for.
type Eraser struct {
	queues     *workers.Queues
	archiveDir string
	requested  chan struct{}

	// beforeStep lets a test fail an erasure before each of its steps.
	beforeStep func() error
}

// NewEraser returns an Eraser that also deletes the archives of forgotten sessions in archiveDir.
func NewEraser(queues *workers.Queues, archiveDir string) *Eraser {
	return &Eraser{queues: queues, archiveDir: archiveDir, requested: make(chan struct{}, 1)}
}

// Handle is the handler for Spec. The projection keeps the request, so the task is complete once Run is woken.
func (e *Eraser) Handle(context.Context, workers.Task) error {
	select {
	case e.requested <- struct{}{}:
	default:
	}
	return nil
}

// Run erases until ctx ends or an erasure fails. A new Run continues that erasure.
func (e *Eraser) Run(ctx context.Context) error {
	log := e.queues.Log
	client, err := store.NewCurrentClient(ctx, log)
	for err == nil {
		delay := pollInterval
		if err := e.erasePending(ctx, client); errors.Is(err, errArchiving) {
			delay = archivingPollInterval
		} else if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(delay):
			client = store.Client{Conn: log.Conn} // a poll must not force the projection to commit
		case <-e.requested:
			client, err = store.NewCurrentClient(ctx, log)
		}
	}
	return err
}

func (e *Eraser) erasePending(ctx context.Context, client store.Client) error {
	progress, err := client.GetProgress(ctx)
	if err != nil || !progress.Erasure.PendingInStream() {
		return err
	}
	if !progress.Erasure.ForgetPending() && disk.IsDirectoryLocked(e.archiveDir) {
		return errArchiving
	}
	log := e.queues.Log
	client, err = store.NewCurrentClient(ctx, log)
	if err != nil {
		return err
	}
	pending, err := client.GetPendingErasure(ctx)
	if err != nil || len(pending.ForgottenSessions)+len(pending.Archived) == 0 {
		return err // another copy of the worker has completed it
	}
	for _, step := range []func() error{
		func() error { return e.announceErasure(ctx, client, pending.Forgotten) },
		func() error { return e.dropDeadLetters(ctx, pending.ForgottenSessions) },
		func() error { return log.Erase(ctx, pending.Forgotten, pending.Archived) },
		func() error { return DeleteArchives(ctx, e.archiveDir, pending.ForgottenSessions...) },
		func() error { return e.completeErasure(ctx, pending.Seq) },
	} {
		if e.beforeStep != nil {
			err = e.beforeStep()
		}
		if err == nil {
			err = step()
		}
		if err != nil {
			return fmt.Errorf("erasing forgotten and archived sessions: %w", err)
		}
	}
	return nil
}

// announceErasure records the sequences before they are removed, so that no reader takes them for a loss.
func (e *Eraser) announceErasure(ctx context.Context, client store.Client, ranges events.Ranges) error {
	if len(ranges) == 0 {
		return nil
	}
	log := e.queues.Log
	id := events.DeriveID("erasing", log.ID, fmt.Sprint(ranges))
	known, err := client.HasEvents(ctx, store.EventRef{ID: id})
	if err != nil || known[0] {
		return err
	}
	_, err = log.Append(ctx, events.New(events.LogErasing, id, "", events.Erasure{Stream: log.ID, Ranges: ranges}))
	return err
}

// dropDeadLetters leaves queued jobs, which hold only a sequence and end when they find it missing.
func (e *Eraser) dropDeadLetters(ctx context.Context, sortedSessions []string) error {
	if len(sortedSessions) == 0 {
		return nil
	}
	letters, err := e.queues.ListDeadLetters(ctx)
	if err != nil {
		return err
	}
	for _, letter := range letters {
		if _, forgotten := slices.BinarySearch(sortedSessions, letter.Session); !forgotten {
			continue
		}
		if err := e.queues.DropDeadLetter(ctx, letter); err != nil {
			return err
		}
	}
	return nil
}

// completeErasure appends the event that has every projection rebuilt, into a file that never held what was removed.
func (e *Eraser) completeErasure(ctx context.Context, completedSeq uint64) error {
	log := e.queues.Log
	id := events.DeriveID("erased", log.ID, strconv.FormatUint(completedSeq, 10), rand.Text())
	_, err := log.Append(ctx, events.New(events.LogErased, id, "", events.Erasure{Stream: log.ID, Ranges: events.Ranges{}, CompletedSeq: completedSeq}))
	return err
}
