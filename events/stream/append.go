package stream

import (
	"context"
	"crypto/rand"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go"

	"github.com/hookwake/hookwake/events"
)

const (
	compressionThreshold = 256
	parallelThreshold    = 64 << 10
	// partHeaderReserve is the part of a message that is left for the header of a log.part event.
	partHeaderReserve = 8 << 10
)

// History arrives in bulk, so its encoder is the fastest. Live events are few, and each is stored twice: as a hook's
// payload, and in the transcript.
var (
	getHistoryEncoder = sync.OnceValue(func() *zstd.Encoder { return newEncoder(zstd.SpeedFastest, runtime.GOMAXPROCS(0)) })
	getLiveEncoder    = sync.OnceValue(func() *zstd.Encoder { return newEncoder(zstd.SpeedDefault, 2) })
)

func newEncoder(level zstd.EncoderLevel, concurrency int) *zstd.Encoder {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(concurrency), zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false))
	return encoder
}

// PackedEvent is an event that is ready to append. Packing is the costly step, and can run in parallel.
type PackedEvent struct {
	header events.Header
	body   []byte
}

// Size returns the length of the packed body.
func (p PackedEvent) Size() int { return len(p.body) }

// Session returns the id of the event's session.
func (p PackedEvent) Session() string { return p.header.Session }

// Pack compresses an event. An event without a host gets this log's.
func (l *Log) Pack(event events.Event) PackedEvent {
	if event.Host == "" {
		event.Host = l.Host
	}
	packed := PackedEvent{header: events.NewHeader(event)}
	size := len(event.Data) + len(event.Lines)
	if size <= compressionThreshold {
		packed.body = slices.Concat([]byte(event.Data), []byte(event.Lines))
		return packed
	}
	encoder := getLiveEncoder()
	if event.Historic {
		encoder = getHistoryEncoder()
	}
	// Consecutive frames decompress as one text, which avoids joining the two first.
	packed.header.Compression = "zstd"
	packed.body = encoder.EncodeAll(event.Data, make([]byte, 0, size/4))
	packed.body = encoder.EncodeAll(event.Lines, packed.body)
	return packed
}

// Append stores events in order, and returns the sequence of the last once all are on disk. After an error some
// may be stored; append them all again.
func (l *Log) Append(ctx context.Context, batch ...events.Event) (lastSeq uint64, err error) {
	packed := make([]PackedEvent, len(batch))
	var packing sync.WaitGroup
	for i, event := range batch {
		if len(event.Data)+len(event.Lines) > parallelThreshold {
			packing.Go(func() { packed[i] = l.Pack(event) })
		} else {
			packed[i] = l.Pack(event)
		}
	}
	packing.Wait()
	return l.AppendPacked(ctx, packed)
}

// AppendPacked is Append for events that are already packed.
func (l *Log) AppendPacked(ctx context.Context, packed []PackedEvent) (lastSeq uint64, err error) {
	var messages []*nats.Msg
	size := 0
	for i, event := range packed {
		message, err := l.buildMessage(ctx, event)
		if err != nil {
			return 0, err
		}
		messages = append(messages, message)
		size += len(message.Data)
		if len(messages) < maxBatchMessages && size < maxBatchBytes && i < len(packed)-1 {
			continue
		}
		lastSeq, err = l.publish(ctx, messages)
		if err != nil {
			return 0, fmt.Errorf("appending to the stream: %w", err)
		}
		messages = messages[:0]
		size = 0
	}
	return lastSeq, nil
}

// buildMessage returns the message for an event, after appending the parts of one that is too large.
func (l *Log) buildMessage(ctx context.Context, event PackedEvent) (*nats.Msg, error) {
	maxSize := l.maxEventMessageSize()
	line, err := encodeHeader(event.header, maxSize)
	if err == nil && len(line)+len(event.body) > maxSize {
		event.header.Parts, err = l.appendParts(ctx, event, maxSize-partHeaderReserve)
		if err != nil {
			return nil, err
		}
		event.body = nil
		line, err = encodeHeader(event.header, maxSize)
	}
	if err != nil {
		return nil, err
	}
	subject := LiveSubject(event.header.Host, event.header.Kind)
	if event.header.Historic {
		subject = HistoricSubject(event.header.Host, event.header.Kind)
	}
	return &nats.Msg{Subject: subject, Data: append(line, event.body...)}, nil
}

func (l *Log) appendParts(ctx context.Context, event PackedEvent, partSize int) (seqs []uint64, err error) {
	whole := event.header
	for data := range slices.Chunk(event.body, partSize) {
		header := events.NewHeader(events.Event{
			ID: string(whole.Kind) + " " + rand.Text(), Session: whole.Session, Host: whole.Host, Kind: events.LogPart,
			Time: whole.Time, Historic: whole.Historic, Data: data,
		})
		seq, err := l.AppendPacked(ctx, []PackedEvent{{header: header, body: data}})
		if err != nil {
			return nil, err
		}
		seqs = append(seqs, seq)
	}
	return seqs, nil
}

// encodeHeader returns an event's header line. A header cannot be split, so one over maxSize loses the hooks' outputs
// and the file's hash, and if necessary the location. The payload is always kept.
func encodeHeader(header events.Header, maxSize int) ([]byte, error) {
	line, err := header.EncodeLine()
	if err == nil && len(line) > maxSize && header.Capture != nil {
		header.Capture = &events.Capture{Location: header.Capture.Location, AgentProcess: header.Capture.AgentProcess, Attendance: header.Capture.Attendance, TooLarge: header.Capture.TooLarge}
		line, err = header.EncodeLine()
	}
	if err == nil && len(line) > maxSize && header.Capture != nil {
		header.Capture.Location = events.SessionLocation{}
		line, err = header.EncodeLine()
	}
	if err == nil && len(line) > maxSize {
		err = fmt.Errorf("its header has %d bytes, and the broker's max_payload allows %d", len(line), maxSize)
	}
	if err != nil {
		return nil, fmt.Errorf("encoding event %s: %w", header.ID, err)
	}
	return line, nil
}
