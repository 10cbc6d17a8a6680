package stream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/hookwake/hookwake/events"
)

// tombstoneCache is the set of sessions that have a tombstone.
type tombstoneCache struct {
	mu          sync.Mutex
	sessions    map[string]bool
	lastReadSeq uint64
}

func (c *tombstoneCache) nextSeq() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastReadSeq + 1
}

func (c *tombstoneCache) add(seq uint64, session string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastReadSeq = max(c.lastReadSeq, seq)
	if c.sessions == nil {
		c.sessions = map[string]bool{}
	}
	if session != "" {
		c.sessions[session] = true
	}
}

// RefreshTombstones reads the tombstones that were appended since the last call.
func (l *Log) RefreshTombstones(ctx context.Context) error {
	for {
		message, err := l.GetNextMessage(ctx, l.tombstones.nextSeq(), KindSubject(events.SessionForgotten))
		if errors.Is(err, ErrMissing) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading the tombstones: %w", err)
		}
		// The projection reports a corrupt one, which must not stop intake.
		header, _, err := events.CutHeader(message.Data)
		if errors.Is(err, events.ErrNewerFormat) {
			return fmt.Errorf("reading the tombstone at sequence %d: %w", message.Seq, err)
		}
		l.tombstones.add(message.Seq, header.Session)
	}
}

// IsForgotten reports whether the session had a tombstone at the last RefreshTombstones.
func (l *Log) IsForgotten(session string) bool {
	l.tombstones.mu.Lock()
	defer l.tombstones.mu.Unlock()
	return l.tombstones.sessions[session]
}

// ListForgotten returns the sorted ids of the sessions that had a tombstone at the last RefreshTombstones.
func (l *Log) ListForgotten() []string {
	l.tombstones.mu.Lock()
	defer l.tombstones.mu.Unlock()
	return slices.Sorted(maps.Keys(l.tombstones.sessions))
}

// MayStore reports whether the event may be stored. Of a forgotten session, only the tombstone may.
func (l *Log) MayStore(event events.Event) bool {
	return event.Kind == events.SessionForgotten || !l.IsForgotten(event.Session)
}

// AppendTombstone hides a session at once. The cleanup worker then removes its events.
func (l *Log) AppendTombstone(ctx context.Context, session string) error {
	erasure := events.Erasure{Stream: l.ID, Ranges: events.Ranges{}}
	_, err := l.Append(ctx, events.New(events.SessionForgotten, events.DeriveID(rand.Text()), session, erasure))
	return err
}
