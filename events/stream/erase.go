package stream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwake/hookwake/events"
)

// CompactSubject is where the embedded broker takes a CompactRequest. Its reply is empty, or the text of an error.
const CompactSubject = "hookwake.broker.compact"

const (
	compactTimeout = 30 * time.Minute
	// maxRangesPerRequest keeps a CompactRequest within the embedded broker's max_payload.
	maxRangesPerRequest = 15_000
)

// CompactRequest asks the embedded broker to rewrite its files without some events, and without any deleted message.
// The broker restarts to do so, which loses the reply: the client repeats the request, and the reply to that one
// confirms that the files hold nothing more to remove.
type CompactRequest struct {
	ID     string        `json:"id"`
	Stream string        `json:"stream"` // the Log.ID that Ranges refers to
	Ranges events.Ranges `json:"ranges"`
	// VerifyOnly asks only for corrupt records to be removed, unless the files were verified within the last minute.
	VerifyOnly bool `json:"verify_only,omitempty"`
	// PurgeQuarantine also deletes the corrupt records that the broker has kept, whose sessions are unknown.
	PurgeQuarantine bool `json:"purge_quarantine,omitempty"`
}

// Erase removes the events of forgotten and of archived sessions from the broker's files. It is idempotent.
//
// Another server than the embedded one can only be asked to delete each message. It overwrites the forgotten ones,
// and frees the space of the archived ones when it sees fit.
func (l *Log) Erase(ctx context.Context, forgotten, archived events.Ranges) error {
	if !l.Conn.Embedded() {
		if err := l.deleteRanges(ctx, forgotten, true); err != nil {
			return err
		}
		return l.deleteRanges(ctx, archived, false)
	}
	remaining := forgotten.Union(archived...)
	for {
		count := min(len(remaining), maxRangesPerRequest)
		err := l.requestCompaction(ctx, CompactRequest{ID: rand.Text(), Stream: l.ID, Ranges: remaining[:count], PurgeQuarantine: len(forgotten) > 0})
		if err != nil {
			return fmt.Errorf("compacting the stream: %w", err)
		}
		remaining = remaining[count:]
		if len(remaining) == 0 {
			return nil
		}
	}
}

// verifyFiles precedes a read of the whole log, because the server truncates a block when it loads one with a corrupt
// record header. The broker logs a failure, which is no reason not to read.
func (l *Log) verifyFiles(ctx context.Context) {
	if l.Conn.Embedded() {
		_ = l.requestCompaction(ctx, CompactRequest{ID: rand.Text(), Stream: l.ID, VerifyOnly: true})
	}
}

func (l *Log) requestCompaction(ctx context.Context, request CompactRequest) error {
	data, err := json.Marshal(request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, compactTimeout)
	defer cancel()
	reply, err := Call(ctx, l.Conn, func(ctx context.Context) (*nats.Msg, error) {
		return l.Conn.RequestWithContext(ctx, CompactSubject, data)
	})
	if err == nil && len(reply.Data) > 0 {
		return errors.New(string(reply.Data))
	}
	return err
}

func (l *Log) deleteRanges(ctx context.Context, ranges events.Ranges, overwrite bool) error {
	// An event is deleted before its parts, so that no reader finds it without them.
	for _, span := range slices.Backward(ranges) {
		first, err := l.FirstReadable(ctx, span.First)
		if errors.Is(err, ErrMissing) {
			continue
		}
		if err != nil {
			return err
		}
		for seq := span.Last; seq >= first; seq-- {
			if err := l.DeleteMessage(ctx, l.stream, seq, overwrite); err != nil {
				return err
			}
		}
	}
	return nil
}

// DeleteMessage deletes one message of any stream, unless it is already gone. With overwrite, the server rewrites the
// message's whole block.
func (l *Log) DeleteMessage(ctx context.Context, from jetstream.Stream, seq uint64, overwrite bool) error {
	deleteMessage := from.DeleteMsg
	if overwrite {
		deleteMessage = from.SecureDeleteMsg
	}
	return l.Conn.Do(ctx, func(ctx context.Context) error {
		err := deleteMessage(ctx, seq)
		if err == nil {
			return nil
		}
		if _, getErr := from.GetMsg(ctx, seq); errors.Is(getErr, ErrMissing) {
			return nil
		}
		return fmt.Errorf("deleting sequence %d: %w", seq, err)
	})
}
