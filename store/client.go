package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store/pricing"
)

// ErrUnavailable occurs when no contexts worker answers. A retry may succeed.
var ErrUnavailable = errors.New("the contexts worker is unavailable")

// ErrNotFound occurs on requesting something that the projection does not hold.
var ErrNotFound = errors.New("not found")

// readTimeout is how long a client waits for a message. A worker that needs longer sends one every second.
const readTimeout = 4 * time.Second

// Client sends queries to the contexts worker.
type Client struct {
	Conn         *stream.Connection
	minSeq       uint64
	afterRebuild bool
}

// NewCurrentClient returns a client whose answers include everything appended so far.
func NewCurrentClient(ctx context.Context, log *stream.Log) (Client, error) {
	state, err := log.GetState(ctx)
	return Client{Conn: log.Conn, minSeq: state.LastSeq}, err
}

// AsOf returns a client whose answers include every event up to a sequence.
func (c Client) AsOf(seq uint64) Client {
	c.minSeq = seq
	return c
}

// AfterRebuild returns a client that waits for a rebuild in progress, so that its answers hold no event that the
// log has lost or erased.
func (c Client) AfterRebuild() Client {
	c.afterRebuild = true
	return c
}

// MinSeq is the sequence up to which the client's responses include all events.
func (c Client) MinSeq() uint64 { return c.minSeq }

// remoteError has the worker's message, and wraps the sentinel that its error code names.
type remoteError struct {
	text     string
	sentinel error
}

func (e remoteError) Error() string { return e.text }
func (e remoteError) Unwrap() error { return e.sentinel }

// Run sends the query, and decodes its response.
func (q Query[Request, Response]) Run(ctx context.Context, c Client, request Request) (response Response, err error) {
	data, err := q.fetchJSON(ctx, c, request)
	if err == nil {
		err = json.Unmarshal(data, &response)
	}
	return response, err
}

func (q Query[Request, Response]) fetchJSON(ctx context.Context, c Client, request Request) ([]byte, error) {
	data, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	response, err := stream.Call(ctx, c.Conn, func(ctx context.Context) ([]byte, error) { return c.sendRequest(ctx, string(q), data) })
	if errors.Is(err, stream.ErrUnavailable) {
		return nil, remoteError{fmt.Sprintf("the contexts worker does not answer (%v); see `hookwake doctor`", err), ErrUnavailable}
	}
	return response, err
}

func (c Client) sendRequest(ctx context.Context, name string, data []byte) (response []byte, err error) {
	request := &nats.Msg{Subject: Subject + "." + name, Reply: c.Conn.NewInbox(), Header: nats.Header{}, Data: data}
	request.Header.Set(minSeqHeader, strconv.FormatUint(c.minSeq, 10))
	if c.afterRebuild {
		request.Header.Set(afterRebuildHeader, "1")
	}
	inbox, err := c.Conn.SubscribeSync(request.Reply)
	if err != nil {
		return nil, err
	}
	defer func() { _ = inbox.Unsubscribe() }()
	if err := errors.Join(inbox.SetPendingLimits(-1, -1), c.Conn.PublishMsg(request)); err != nil {
		return nil, err
	}
	for {
		readCtx, cancel := context.WithTimeout(ctx, readTimeout)
		message, err := inbox.NextMsgWithContext(readCtx)
		cancel()
		if err != nil {
			return nil, err
		}
		if code := message.Header.Get(errorHeader); code != "" {
			return nil, remoteError{string(message.Data), map[string]error{codeNotFound: ErrNotFound, codeUnavailable: ErrUnavailable}[code]}
		}
		response = append(response, message.Data...)
		if message.Header.Get(moreHeader) == "" {
			return response, nil
		}
	}
}

// ListSessions lists sessions, the most recently active first.
func (c Client) ListSessions(ctx context.Context, f SessionFilter) ([]Session, error) {
	return SessionsQuery.Run(ctx, c, f)
}

// ListSessionsJSON returns the JSON of a []PricedSession. Decoding thousands would take most of a command's time.
func (c Client) ListSessionsJSON(ctx context.Context, f SessionFilter, prices pricing.Prices) ([]byte, error) {
	return PricedSessionsQuery.fetchJSON(ctx, c, PricedSessionsRequest{f, prices})
}

// GetSession returns the session with exactly this id.
func (c Client) GetSession(ctx context.Context, id string) (Detail, error) {
	return SessionQuery.Run(ctx, c, id)
}

// ResolveSession returns the session that a user named: by its id, a unique prefix, or "last".
func (c Client) ResolveSession(ctx context.Context, name string) (Detail, error) {
	return ResolveQuery.Run(ctx, c, name)
}

// GetTimeline returns a part of a conversation.
func (c Client) GetTimeline(ctx context.Context, q TimelineRequest) (Timeline, error) {
	return TimelineQuery.Run(ctx, c, q)
}

// ListChangedFiles lists what a session changed, by path.
func (c Client) ListChangedFiles(ctx context.Context, session string) ([]events.FileChange, error) {
	return FilesQuery.Run(ctx, c, session)
}

// GetUsage returns token counts by day, and within a day the largest first.
func (c Client) GetUsage(ctx context.Context, q UsageRequest) ([]UsageRow, error) {
	return UsageQuery.Run(ctx, c, q)
}

// Search returns hits, the newest first.
func (c Client) Search(ctx context.Context, q SearchRequest) ([]Hit, error) {
	return SearchQuery.Run(ctx, c, q)
}

// ListMemories lists memories, the newest first.
func (c Client) ListMemories(ctx context.Context, f MemoryFilter) ([]Memory, error) {
	return MemoriesQuery.Run(ctx, c, f)
}

// ListRuns lists runs of auto-actions, the newest first.
func (c Client) ListRuns(ctx context.Context, f RunFilter) ([]Run, error) {
	return RunsQuery.Run(ctx, c, f)
}

// ListSequences says where a session's events are in the stream, in order.
func (c Client) ListSequences(ctx context.Context, q SequenceRequest) ([]uint64, error) {
	return SequencesQuery.Run(ctx, c, q)
}

// HasEvents reports for each event whether the log holds it.
func (c Client) HasEvents(ctx context.Context, refs ...EventRef) ([]bool, error) {
	known := make([]bool, 0, len(refs))
	for len(known) < len(refs) {
		page := refs[len(known):]
		page = page[:countRefsWithin(page, c.Conn.MaxDataSize())]
		answer, err := HasEventsQuery.Run(ctx, c, page)
		if err != nil {
			return nil, err
		}
		if len(answer) != len(page) {
			return nil, fmt.Errorf("the query known returned %d values for %d events", len(answer), len(page))
		}
		known = append(known, answer...)
	}
	return known, nil
}

// countRefsWithin returns how many of the first refs surely fit in maxSize bytes of JSON, and at least 1.
func countRefsWithin(refs []EventRef, maxSize int) int {
	const maxEscapeSize, refOverhead = 6, 32
	size := 0
	for count, ref := range refs {
		size += maxEscapeSize*(len(ref.Session)+len(ref.ID)) + refOverhead
		if size > maxSize {
			return max(count, 1)
		}
	}
	return len(refs)
}

// GetAlertContext returns a session's state at a Stop, a StopFailure, its end or a question.
func (c Client) GetAlertContext(ctx context.Context, ref EventRef) (AlertContext, error) {
	return AlertContextQuery.Run(ctx, c, ref)
}

// ListCursors says how far the transcripts of a session have been read, or with "" those of all.
func (c Client) ListCursors(ctx context.Context, session string) ([]Cursor, error) {
	return CursorsQuery.Run(ctx, c, session)
}

// GetProgress says how much of the log the projection holds.
func (c Client) GetProgress(ctx context.Context) (Progress, error) {
	return ProgressQuery.Run(ctx, c, struct{}{})
}

// ListErased returns the sequences that were removed from the log on purpose, or are about to be.
func (c Client) ListErased(ctx context.Context) (events.Ranges, error) {
	return ErasedQuery.Run(ctx, c, struct{}{})
}

// GetPendingErasure returns what is yet to be removed from the stream.
func (c Client) GetPendingErasure(ctx context.Context) (PendingErasure, error) {
	return PendingErasureQuery.Run(ctx, c, struct{}{})
}

// ListTranscripts lists the transcript files that a host has read or that its hooks have named, also those that only a
// quarantined projection still knows. A file can be listed twice.
func (c Client) ListTranscripts(ctx context.Context, host string) ([]TranscriptRef, error) {
	return TranscriptsQuery.Run(ctx, c, host)
}

// Rebuild returns once a new projection has replaced the current one, which answers queries until then.
func (c Client) Rebuild(ctx context.Context) (Progress, error) {
	return RebuildQuery.Run(ctx, c, struct{}{})
}

// Ping returns nil if a contexts worker is there, whether or not it has caught up.
func (c Client) Ping(ctx context.Context) error {
	err := c.Conn.Do(ctx, func(ctx context.Context) error {
		_, err := c.Conn.RequestWithContext(ctx, "$SRV.PING."+Service, nil)
		return err
	})
	if err != nil {
		return fmt.Errorf("the contexts worker does not answer: %w", err)
	}
	return nil
}
