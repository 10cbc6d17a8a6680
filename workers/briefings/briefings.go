// Package briefings keeps a file ready for each project, which the hook hands to the model when a session starts.
package briefings

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/disk"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
)

// Spec is the consumer of one host, since each keeps files of its own.
func Spec(host string) workers.Spec {
	return workers.Spec{
		Name: "briefings", Queue: "briefings-" + stream.EscapeToken(host), MaxAttempts: 8, MaxBackoff: 30 * time.Second,
		Subjects: []string{
			stream.KindSubject(events.MemoryNoted), stream.KindSubject(events.MemoryKept), stream.KindSubject(events.MemoryDropped),
			stream.KindSubject(events.SessionForgotten), stream.KindSubject(events.LogErased),
			stream.KindSubject(events.TurnSettled), stream.KindSubject(events.SessionClosed), stream.KindSubject(events.SessionImported),
		},
	}
}

var rebuildPollBackoff = backoff.Policy{Initial: 5 * time.Millisecond, Max: 2 * time.Second, Multiplier: 1.2}

// Writer keeps the files in Dir consistent with the projection. Writers of one directory hold a lock, in any process, so a
// file is never replaced by an older one.
type Writer struct {
	Log  *stream.Log
	Dir  string
	Path func(project string) string

	mu sync.Mutex
	// writtenSeqs has, by project, the sequence that its file is current for. "" stands for all projects.
	writtenSeqs map[string]uint64
}

// Handle implements workers.Handler.
func (w *Writer) Handle(ctx context.Context, task workers.Task) error {
	project := ""
	switch task.Event.Kind {
	case events.LogErased:
		return w.writeAfterErasure(ctx, task)
	case events.MemoryNoted:
		memory, err := events.DecodePayload[events.Memory](task.Event)
		if err != nil {
			return workers.Permanent(err)
		}
		project = memory.Project
	case events.TurnSettled, events.SessionClosed, events.SessionImported:
		marker, err := events.DecodePayload[events.Marker](task.Event)
		if err != nil {
			return workers.Permanent(err)
		}
		project = marker.Location.Project
	}
	w.mu.Lock()
	upToDate := max(w.writtenSeqs[project], w.writtenSeqs[""]) >= task.Event.Seq
	w.mu.Unlock()
	if upToDate {
		return nil
	}
	return w.writeBriefings(ctx, project)
}

// writeAfterErasure waits for the rebuilt projection. Until then, memories that a forgotten session shared with
// others are hidden.
func (w *Writer) writeAfterErasure(ctx context.Context, task workers.Task) error {
	progress, err := store.Client{Conn: w.Log.Conn}.AsOf(task.Event.Seq).GetProgress(ctx)
	if err != nil {
		return err
	}
	if progress.Erasure.ForgetPending() {
		return workers.Postpone(rebuildPollBackoff.Delay(task.DeliveryCount))
	}
	return w.WriteAll(ctx)
}

// WriteAll updates every file, and deletes those of projects without a briefing.
func (w *Writer) WriteAll(ctx context.Context) error { return w.writeBriefings(ctx, "") }

func (w *Writer) writeBriefings(ctx context.Context, project string) error {
	unlock, err := disk.LockDirectory(ctx, w.Dir)
	if err != nil {
		return err
	}
	defer unlock()
	client, err := store.NewCurrentClient(ctx, w.Log)
	if err != nil {
		return err
	}
	contents, err := client.ListBriefingContents(ctx, project)
	if err != nil {
		return err
	}
	contentByPath := map[string]store.BriefingContent{w.Path(project): {}}
	if project == "" {
		for _, path := range w.listFiles() {
			contentByPath[path] = store.BriefingContent{}
		}
	}
	for _, content := range contents {
		contentByPath[w.Path(content.Project)] = content
	}
	for path, content := range contentByPath {
		if err := w.saveBriefing(path, Compose(content)); err != nil {
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.writtenSeqs == nil {
		w.writtenSeqs = map[string]uint64{}
	}
	w.writtenSeqs[project] = client.MinSeq()
	return nil
}

// tempFilePattern matches the name under which a briefing is written, in the parent of Dir.
var tempFilePattern = "." + strings.Repeat("[0-9a-f]", 32) + ".txt[0-9]*"

// listFiles returns the briefings, and the temporary files that a killed writer has left.
func (w *Writer) listFiles() (paths []string) {
	briefings, _ := os.ReadDir(w.Dir)
	for _, entry := range briefings {
		paths = append(paths, filepath.Join(w.Dir, entry.Name()))
	}
	siblings, _ := os.ReadDir(filepath.Dir(w.Dir))
	for _, entry := range siblings {
		if isTemp, _ := filepath.Match(tempFilePattern, entry.Name()); isTemp {
			paths = append(paths, filepath.Join(filepath.Dir(w.Dir), entry.Name()))
		}
	}
	return paths
}

func (w *Writer) saveBriefing(path string, briefing events.Briefing) error {
	if briefing.Text == "" {
		return disk.RemoveIfExists(path)
	}
	content := briefing.Encode()
	if old, _ := os.ReadFile(path); bytes.Equal(old, content) {
		return nil
	}
	return renameio.WriteFile(path, content, 0o600, renameio.WithTempDir(filepath.Dir(w.Dir)))
}
