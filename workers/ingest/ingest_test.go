package ingest

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/archive"
	"github.com/hookwake/hookwake/events/broker/brokertest"
	"github.com/hookwake/hookwake/events/disk/disktest"
	"github.com/hookwake/hookwake/workers/contexts/contextstest"
)

var check = brokertest.Check

func newIngester(s *contextstest.Store) Ingester {
	return Ingester{
		Log: s.Log, CheckDiskSpace: func() error { return nil },
		Describe: func(location events.SessionLocation) events.Marker { return events.Marker{Location: location} },
	}
}

func writePrompts(t *testing.T, dir, session string, prompts ...string) {
	for _, prompt := range prompts {
		contextstest.AppendToFile(t, filepath.Join(dir, session+".jsonl"), contextstest.FormatPromptLine(session, prompt, time.Now()))
	}
}

func ignoreProgress(int64, int64) {}

func TestImport_SkipsOversizedLineOnceAndReadsOn(t *testing.T) {
	t.Parallel()
	s, dir := contextstest.Start(t), t.TempDir()
	ingester := newIngester(s)
	ingester.maxLineSize = 2 << 20
	long := strings.Repeat("y", 1<<20+1)
	writePrompts(t, dir, "s", "before", strings.Repeat("x", 2<<20), long, "after")
	for _, expectedProblems := range []int{1, 0} {
		report, err := ingester.Import(t.Context(), []string{dir}, ignoreProgress)
		if err != nil || len(report.Problems) != expectedProblems || expectedProblems > 0 && !errors.Is(report.Problems[0], ErrOversizedLine) {
			t.Fatalf("Import = %+v, %v", report, err)
		}
	}
	if progress := s.GetProgress(); !slices.Equal(s.ListTexts("s"), []string{"before", long, "after"}) || progress.OversizedLineCount != 1 || progress.TranscriptGapCount != 0 {
		t.Errorf("%d entries; progress = %+v", len(s.ListTexts("s")), progress)
	}
}

func TestImport_WorksWithMoreSessionsThanFitInOneRequest(t *testing.T) {
	t.Parallel()
	log, err := brokertest.OpenLog(t, brokertest.StartStock(t, "max_payload: 65536", ""))
	check(t, err)
	s, dir := contextstest.StartOn(t, t.TempDir(), log), t.TempDir()
	const sessionCount = 400
	for i := range sessionCount {
		writePrompts(t, dir, fmt.Sprintf("%0200d", i), "prompt")
	}
	for _, expected := range []int{sessionCount, 0} {
		if report, err := newIngester(s).Import(t.Context(), []string{dir}, ignoreProgress); err != nil || report.SessionCount != expected {
			t.Fatalf("Import = %+v, %v", report, err)
		}
	}
}

func TestImportAndRestore_OmitSessionForgottenWhileTheyRun(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writePrompts(t, dir, "s", "canarytext")
	export := filepath.Join(dir, "export.gz")
	check(t, archive.Write(export, func(emit func(events.Event) error) error {
		return emit(contextstest.NewHookEvent("s", events.UserPromptSubmit, time.Now(), contextstest.Fields{"prompt": "canarytext"}))
	}))
	for name, run := range map[string]func(Ingester) error{
		"import": func(ingester Ingester) error {
			_, err := ingester.Import(t.Context(), []string{dir}, ignoreProgress)
			return err
		},
		"restore": func(ingester Ingester) error {
			return ingester.Restore(t.Context(), []string{export}, func(string, RestoreReport) {})
		},
	} {
		s := contextstest.Start(t)
		ingester := newIngester(s)
		ingester.CheckDiskSpace = func() error { // runs just before each append
			_, err := s.Log.Append(t.Context(), events.New(events.SessionForgotten, "tombstone", "s", events.Erasure{}))
			return err
		}
		check(t, run(ingester))
		if paths := disktest.FindText(s.Dir, "canarytext"); len(paths) > 0 {
			t.Errorf("%s stored the text in %v", name, paths)
		}
	}
}
