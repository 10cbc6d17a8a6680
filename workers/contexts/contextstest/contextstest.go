// Package contextstest runs a broker and the contexts worker for the tests of other workers, and builds events.
package contextstest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/broker/brokertest"
	"github.com/hookwake/hookwake/events/spool"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/contexts"
)

// Store is a log with its projection.
type Store struct {
	T      testing.TB
	Dir    string // holds the broker's files, if it is embedded, and the projection
	Log    *stream.Log
	Queues *workers.Queues
	// StopContexts stops the contexts worker until StartContexts is called.
	StopContexts func() error
}

// Start runs an embedded broker and the contexts worker until the test ends.
func Start(t testing.TB) *Store {
	t.Helper()
	dir := t.TempDir()
	log, _ := brokertest.StartEmbedded(t, filepath.Join(dir, "stream"))
	return StartOn(t, dir, log)
}

// StartOn runs the contexts worker on a log until the test ends.
func StartOn(t testing.TB, dir string, log *stream.Log) *Store {
	t.Helper()
	queues, err := workers.OpenQueues(t.Context(), log, brokertest.Logger)
	brokertest.Check(t, err)
	s := &Store{T: t, Dir: dir, Log: log, Queues: queues}
	s.StartContexts()
	return s
}

// StartContexts returns once the contexts worker answers.
func (s *Store) StartContexts() {
	s.T.Helper()
	s.StopContexts = brokertest.RunInBackground(s.T, func(ctx context.Context) error {
		return contexts.Run(ctx, contexts.Options{Log: s.Log, Path: filepath.Join(s.Dir, "contexts.db"), Logger: brokertest.Logger})
	})
	brokertest.WaitUntil(s.T, "the contexts worker", func() bool {
		_, err := store.Client{Conn: s.Log.Conn}.GetProgress(s.T.Context())
		return err == nil
	})
}

// Append appends events, and returns the last one with its sequence.
func (s *Store) Append(batch ...events.Event) events.Event {
	s.T.Helper()
	seq, err := s.Log.Append(s.T.Context(), batch...)
	brokertest.Check(s.T, err)
	last, err := s.Log.GetEvent(s.T.Context(), seq)
	brokertest.Check(s.T, err)
	return last
}

// Client returns a client that sees everything appended so far.
func (s *Store) Client() store.Client {
	s.T.Helper()
	client, err := store.NewCurrentClient(s.T.Context(), s.Log)
	brokertest.Check(s.T, err)
	return client
}

// GetSession returns a session, which must exist.
func (s *Store) GetSession(id string) store.Detail {
	s.T.Helper()
	detail, err := s.Client().GetSession(s.T.Context(), id)
	brokertest.Check(s.T, err)
	return detail
}

// GetProgress returns the projection's progress.
func (s *Store) GetProgress() store.Progress {
	s.T.Helper()
	progress, err := s.Client().GetProgress(s.T.Context())
	brokertest.Check(s.T, err)
	return progress
}

// ListTexts returns the text of each entry of a session's main thread.
func (s *Store) ListTexts(id string) (texts []string) {
	s.T.Helper()
	timeline, err := s.Client().GetTimeline(s.T.Context(), store.TimelineRequest{Session: id})
	brokertest.Check(s.T, err)
	for _, entry := range timeline.Entries {
		texts = append(texts, entry.Text)
	}
	return texts
}

// Fields are string fields of a hook's payload.
type Fields map[string]string

// NewHookEvent returns the event of a Claude Code hook in the project /shop.
func NewHookEvent(session string, kind events.Kind, at time.Time, fields Fields) events.Event {
	name, _ := kind.HookName()
	payload := Fields{"session_id": session, "hook_event_name": name}
	maps.Copy(payload, fields)
	data, _ := json.Marshal(payload)
	capture := &events.Capture{Location: events.SessionLocation{Project: "/shop", Dir: "/shop"}}
	return events.Event{ID: spool.NewID(time.Now()), Session: session, Kind: kind, Time: at.UTC(), Capture: capture, Data: data}
}

// FormatPromptLine returns a line of a Claude Code transcript.
func FormatPromptLine(session, prompt string, at time.Time) string {
	return fmt.Sprintf(`{"type":"user","uuid":%q,"sessionId":%q,"cwd":"/shop","timestamp":%q,"message":{"role":"user","content":%q}}`+"\n",
		rand.Text(), session, at.UTC().Format(time.RFC3339Nano), prompt)
}

// FormatReplyLine returns a line of a Claude Code transcript, for a reply of 10 output tokens.
func FormatReplyLine(session, reply string, at time.Time) string {
	return fmt.Sprintf(`{"type":"assistant","uuid":%q,"sessionId":%q,"cwd":"/shop","timestamp":%q,"message":{"id":%[1]q,"model":"claude-sonnet-4-5",`+
		`"usage":{"output_tokens":10},"content":[{"type":"text","text":%[4]q}]}}`+"\n", rand.Text(), session, at.UTC().Format(time.RFC3339Nano), reply)
}

// AppendToFile appends text to a file, which it creates if needed.
func AppendToFile(t testing.TB, path, text string) {
	t.Helper()
	brokertest.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	brokertest.Check(t, err)
	defer file.Close()
	_, err = file.WriteString(text)
	brokertest.Check(t, err)
}
