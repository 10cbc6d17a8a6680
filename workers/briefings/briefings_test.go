package briefings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/broker/brokertest"
	"github.com/hookwake/hookwake/events/disk/disktest"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/contexts/contextstest"
)

func newWriter(s *contextstest.Store, homeDir string) *Writer {
	dir := filepath.Join(homeDir, "briefings")
	return &Writer{Log: s.Log, Dir: dir, Path: func(project string) string { return filepath.Join(dir, events.DeriveID(project)+".txt") }}
}

func newNote(session, text string) events.Event {
	return events.NewMemoryEvent("/shop", session, "triage", events.Finding{Category: events.Decision, Text: text, Confident: true})
}

func TestWriter_NeverReplacesBriefingWithOlderOne(t *testing.T) {
	t.Parallel()
	s, homeDir := contextstest.Start(t), t.TempDir()
	var writers errgroup.Group
	for i := range 24 {
		writers.Go(func() error {
			writer, text := newWriter(s, homeDir), fmt.Sprintf("rule%d.", i)
			if _, err := s.Log.Append(t.Context(), newNote("s", text)); err != nil {
				return err
			}
			if err := writer.WriteAll(t.Context()); err != nil {
				return err
			}
			if briefing, err := os.ReadFile(writer.Path("/shop")); !strings.Contains(string(briefing), text) {
				return fmt.Errorf("%s is not in the briefing: %w", text, err)
			}
			return nil
		})
	}
	brokertest.Check(t, writers.Wait())
}

func TestWriter_RemovesForgottenSessionAtItsTombstone(t *testing.T) {
	t.Parallel()
	s, homeDir := contextstest.Start(t), t.TempDir()
	writer := newWriter(s, homeDir)
	brokertest.Check(t, writer.Handle(t.Context(), workers.Task{Event: s.Append(newNote("s", "canarytext"))}))
	brokertest.Check(t, os.Link(writer.Path("/shop"), filepath.Join(homeDir, "."+filepath.Base(writer.Path("/shop"))+"123")))
	brokertest.Check(t, writer.Handle(t.Context(), workers.Task{Event: s.Append(events.New(events.SessionForgotten, "tombstone", "s", events.Erasure{}))}))
	if paths := disktest.FindText(homeDir, "canarytext"); len(paths) > 0 {
		t.Errorf("the text is in %v", paths)
	}
}
