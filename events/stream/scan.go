package stream

import (
	"context"
	"errors"

	"github.com/hookwake/hookwake/events"
)

// followDedupWindow is how many ids a scan without an end remembers, at least. A duplicate follows its original
// within a batch or two of the relay.
const followDedupWindow = 20_000

// ScanOptions selects the events to read.
type ScanOptions struct {
	FromSeq   uint64
	Follow    bool               // wait for new events; otherwise the scan ends with the last one that is stored now
	OnCorrupt func(error)        // receives the error of each message that is not a complete event
	OnMissing func(events.Range) // if set, receives the sequences that the broker does not deliver
}

// ScanEvents passes each event to handleEvent once, in order, except those of forgotten sessions.
func (l *Log) ScanEvents(ctx context.Context, scan ScanOptions, handleEvent func(events.Event) error) error {
	state, err := l.GetState(ctx)
	if err != nil {
		return err
	}
	position := cursor{nextSeq: scan.FromSeq, lastSeq: state.LastSeq, handleMissing: scan.OnMissing}
	var seen idSet
	if scan.Follow {
		position.lastSeq = unboundedSeq
		seen.generationSize = followDedupWindow
	}
	if err := l.RefreshTombstones(ctx); err != nil {
		return err
	}
	return l.read(ctx, position, func(message RawMessage) error {
		event, err := l.Unpack(ctx, message)
		if errors.Is(err, ErrCorrupt) {
			scan.OnCorrupt(err)
			return nil
		}
		if err != nil || event.Kind == events.LogPart || !l.MayStore(event) || !seen.add(event.ID) {
			return err
		}
		return handleEvent(event)
	})
}

// FindMissingSeqs has the broker read the log up to lastSeq, and returns the sequences that it cannot deliver.
func (l *Log) FindMissingSeqs(ctx context.Context, lastSeq uint64) (missing events.Ranges, err error) {
	position := cursor{lastSeq: lastSeq, headersOnly: true, handleMissing: func(gap events.Range) { missing = append(missing, gap) }}
	err = l.read(ctx, position, func(RawMessage) error { return nil })
	return missing.Union(), err
}

// idSet remembers event ids: all of them, or with a generationSize the last one to two generations.
type idSet struct {
	generationSize    int
	current, previous map[string]bool
}

// add reports whether the id is new.
func (s *idSet) add(id string) bool {
	if s.current[id] || s.previous[id] {
		return false
	}
	if s.current == nil || len(s.current) == s.generationSize {
		s.previous = s.current
		s.current = map[string]bool{}
	}
	s.current[id] = true
	return true
}
