// Package stream is the client of the event log, which is a NATS JetStream stream.
//
// Subjects are hookwake.live.HOST.KIND for current events and hookwake.history.HOST.KIND for imported and restored
// ones. An event is one message, unless it is too large: then its parts are appended first, and it lists their sequences.
package stream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwake/hookwake/events"
)

// The streams of an account.
const (
	EventsName      = "EVENTS"
	JobsName        = "JOBS"
	DeadLettersName = "DEAD"
)

// Keys of the stream's metadata.
const (
	IDKey     = "hookwake.id"
	formatKey = "hookwake.format"
)

// requestTimeout bounds one exchange with the broker.
const requestTimeout = 20 * time.Second

// DuplicateWindow is the shortest that the server allows. No message has an id, but at every start the server reads
// the blocks of this window to look for one.
const DuplicateWindow = 100 * time.Millisecond

// ErrReplaced occurs when the broker's stream is no longer the one that the Log opened.
var ErrReplaced = errors.New("the stream was replaced by another")

// Log is the stream of events, as one host sees it.
type Log struct {
	Conn      *Connection
	JetStream jetstream.JetStream
	Host      string
	ID        string // unique to this stream, so that a sequence cannot be mistaken for another stream's
	Replicas  int
	// OpenedAtSeq is the last sequence at the time of Open.
	OpenedAtSeq uint64

	stream     jetstream.Stream
	tombstones tombstoneCache
	// batchLimit is the most messages in an atomic batch. It shrinks when the server rejects one.
	batchLimit atomic.Int64
}

// Open returns the log behind a connection, and creates its stream if there is none.
func Open(ctx context.Context, conn *Connection, host string, replicas int) (*Log, error) {
	if err := checkServer(conn.Conn); err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn.Conn, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	l := &Log{Conn: conn, JetStream: js, Host: host, Replicas: max(1, replicas)}
	l.stream, err = l.EnsureStream(ctx, jetstream.StreamConfig{
		Name:               EventsName,
		Subjects:           []string{"hookwake.live.>", "hookwake.history.>"},
		AllowDirect:        l.Replicas == 1, // a replica can lag, so in a cluster only the leader answers
		AllowAtomicPublish: true,
		Duplicates:         DuplicateWindow,
		Metadata:           map[string]string{IDKey: rand.Text(), formatKey: strconv.Itoa(events.BaseVersion)},
	})
	if err != nil {
		return nil, err
	}
	config := l.stream.CachedInfo().Config
	format, err := strconv.Atoi(config.Metadata[formatKey])
	if err != nil {
		return nil, fmt.Errorf("the broker has a stream %s that is not hookwake's; give hookwake a NATS account of its own", EventsName)
	}
	if format > events.Version {
		return nil, fmt.Errorf("the stream has format %d: %w", format, events.ErrNewerFormat)
	}
	if err := checkStreamConfig(config); err != nil {
		return nil, err
	}
	l.OpenedAtSeq = l.stream.CachedInfo().State.LastSeq
	l.ID = config.Metadata[IDKey]
	if config.AllowAtomicPublish {
		l.batchLimit.Store(maxBatchMessages)
	}
	return l, nil
}

// EnsureStream returns a stream, and creates it if there is none. It raises the number of replicas but never lowers it,
// so one machine's default cannot weaken a cluster.
func (l *Log) EnsureStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	opened, err := CallAPI(ctx, l.Conn, func(ctx context.Context) (jetstream.Stream, error) {
		existing, err := l.JetStream.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			return l.createStream(ctx, config)
		}
		if err != nil || existing.CachedInfo().Config.Replicas >= l.Replicas {
			return existing, err
		}
		updated := existing.CachedInfo().Config
		updated.Replicas = l.Replicas
		updated.AllowDirect = false
		return l.JetStream.UpdateStream(ctx, updated)
	})
	if err != nil {
		return nil, fmt.Errorf("opening stream %s: %w", config.Name, translateSetupError(err))
	}
	return opened, nil
}

func (l *Log) createStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.Replicas = l.Replicas
	created, err := l.JetStream.CreateStream(ctx, config)
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return l.JetStream.Stream(ctx, config.Name)
	}
	return created, err
}

// StreamInfo returns the current information about any stream of the account.
func (l *Log) StreamInfo(ctx context.Context, name string) (*jetstream.StreamInfo, error) {
	// Stream.Info would write to a shared handle, which other goroutines read.
	handle, err := CallAPI(ctx, l.Conn, func(ctx context.Context) (jetstream.Stream, error) { return l.JetStream.Stream(ctx, name) })
	if err != nil {
		return nil, fmt.Errorf("reading the state of stream %s: %w", name, err)
	}
	return handle.CachedInfo(), nil
}

// GetState returns the log's size and last sequence.
func (l *Log) GetState(ctx context.Context) (jetstream.StreamState, error) {
	info, err := l.StreamInfo(ctx, EventsName)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	if info.Config.Metadata[IDKey] != l.ID {
		return jetstream.StreamState{}, ErrReplaced
	}
	return info.State, nil
}
