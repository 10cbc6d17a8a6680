package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwake/hookwake/events"
)

var (
	// ErrMissing occurs on reading a sequence that the stream does not hold.
	ErrMissing = jetstream.ErrMsgNotFound
	// ErrCorrupt occurs on reading a message that is not a complete event. Retrying cannot help.
	ErrCorrupt = errors.New("corrupt event")
)

const (
	maxEventSize     = 512 << 20
	fetchParallelism = 16
)

var getDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxEventSize))
	return decoder
})

// IsUnreadable reports whether err means that one event is missing or corrupt, and not that the broker failed.
func IsUnreadable(err error) bool { return errors.Is(err, ErrMissing) || errors.Is(err, ErrCorrupt) }

// RawMessage is a message of the stream, not yet unpacked.
type RawMessage struct {
	Seq  uint64
	Data []byte
}

// Unpack returns the event that a message holds. With ErrCorrupt it returns as much of the header as it could read.
func (l *Log) Unpack(ctx context.Context, message RawMessage) (events.Event, error) {
	header, body, err := events.CutHeader(message.Data)
	header.Seq = message.Seq
	if errors.Is(err, events.ErrNewerFormat) {
		return events.Event{}, fmt.Errorf("sequence %d: %w", message.Seq, err)
	}
	if err != nil {
		return header.Event, corruptError(message.Seq, err)
	}
	for _, partSeq := range header.Parts {
		part, err := l.getPart(ctx, partSeq)
		if IsUnreadable(err) {
			return header.Event, corruptError(message.Seq, err)
		}
		if err != nil {
			return events.Event{}, err
		}
		body = append(body, part...)
	}
	if header.Compression != "" {
		capacity := min(header.DataSize, maxEventSize) + min(header.LinesSize, maxEventSize) + 64
		body, err = getDecoder().DecodeAll(body, make([]byte, 0, capacity))
		if err != nil {
			return header.Event, corruptError(message.Seq, err)
		}
	}
	event, err := header.DecodeBody(body)
	if err != nil {
		return header.Event, corruptError(message.Seq, err)
	}
	return event, nil
}

func corruptError(seq uint64, cause error) error {
	return fmt.Errorf("sequence %d: %w: %s", seq, ErrCorrupt, cause.Error())
}

func (l *Log) getPart(ctx context.Context, seq uint64) ([]byte, error) {
	message, err := l.getMessage(ctx, seq)
	if err != nil {
		return nil, err
	}
	header, data, err := events.CutHeader(message.Data)
	if err != nil || header.Kind != events.LogPart {
		return nil, corruptError(seq, errors.New("not a part"))
	}
	return data, nil
}

func (l *Log) getMessage(ctx context.Context, seq uint64, options ...jetstream.GetMsgOpt) (RawMessage, error) {
	message, err := CallAPI(ctx, l.Conn, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return l.stream.GetMsg(ctx, seq, options...)
	})
	if err != nil {
		return RawMessage{}, fmt.Errorf("reading sequence %d: %w", seq, err)
	}
	return RawMessage{Seq: message.Sequence, Data: message.Data}, nil
}

// GetEvent returns the event at a sequence.
func (l *Log) GetEvent(ctx context.Context, seq uint64) (events.Event, error) {
	message, err := l.getMessage(ctx, seq)
	if err != nil {
		return events.Event{}, err
	}
	return l.Unpack(ctx, message)
}

// FetchEvents passes the events at the given sequences to handleEvent, in that order. It passes the error of an event that
// is missing or corrupt to handleUnreadable, or returns it if that is nil.
func (l *Log) FetchEvents(ctx context.Context, seqs []uint64, handleEvent func(events.Event) error, handleUnreadable func(error)) error {
	for window := range slices.Chunk(seqs, fetchParallelism) {
		fetched := make([]events.Event, len(window))
		failures := make([]error, len(window))
		var group sync.WaitGroup
		for i, seq := range window {
			group.Go(func() { fetched[i], failures[i] = l.GetEvent(ctx, seq) })
		}
		group.Wait()
		for i, err := range failures {
			if IsUnreadable(err) && handleUnreadable != nil {
				handleUnreadable(err)
				continue
			}
			if err == nil {
				err = handleEvent(fetched[i])
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// GetNextMessage returns the first message at or after a sequence that matches the subject, or ErrMissing.
func (l *Log) GetNextMessage(ctx context.Context, fromSeq uint64, subject string) (RawMessage, error) {
	return l.getMessage(ctx, fromSeq, jetstream.WithGetMsgSubject(subject))
}

// FirstReadable returns the first sequence at or after fromSeq that the broker can read, or ErrMissing. Next is not
// enough, because the broker answers "not found" as soon as it meets a block that it cannot read; this gallops past it.
func (l *Log) FirstReadable(ctx context.Context, fromSeq uint64) (uint64, error) {
	state, err := l.GetState(ctx)
	if err != nil {
		return 0, err
	}
	stride := uint64(0)
	for fromSeq <= state.LastSeq {
		probeSeq := min(fromSeq+stride, state.LastSeq)
		message, err := l.GetNextMessage(ctx, probeSeq, AllSubjects)
		switch {
		case errors.Is(err, ErrMissing):
			fromSeq = probeSeq + 1
			stride = 2*stride + 1
		case err != nil || probeSeq == fromSeq:
			return message.Seq, err
		default: // the probe may have skipped readable messages
			stride = 0
		}
	}
	return 0, ErrMissing
}
