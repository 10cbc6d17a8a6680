package spool

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
)

var baseTime = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appendEvent(t *testing.T, dir Dir, session string, at time.Time) string {
	t.Helper()
	event := events.Event{ID: NewID(at), Session: session, Kind: events.Stop, Time: at, Data: []byte(`{"text":"payload"}`)}
	check(t, dir.Append(event))
	return event.ID
}

func listIDs(t *testing.T, dir Dir) []string {
	t.Helper()
	ids, err := dir.List()
	check(t, err)
	return ids
}

func TestDir_ListsEventsOldestFirst(t *testing.T) {
	dir := Dir(filepath.Join(t.TempDir(), "not", "created"))
	second := appendEvent(t, dir, "a", baseTime.Add(time.Second))
	future := appendEvent(t, dir, "a", time.Now().Add(time.Hour))
	first := appendEvent(t, dir, "a", baseTime)
	if ids := listIDs(t, dir); !slices.Equal(ids, []string{first, second, future}) {
		t.Errorf("ids = %v", ids)
	}
	if event, err := dir.Read(first); err != nil || string(event.Data) != `{"text":"payload"}` || !event.Time.Equal(baseTime) {
		t.Errorf("Read = %+v, %v", event, err)
	}
	check(t, errors.Join(dir.Remove(first), dir.Remove(first)))
	if ids := listIDs(t, dir); len(ids) != 2 {
		t.Errorf("ids = %v", ids)
	}
}

func TestDir_AppendFailsIfDirectoryIsUnusable(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, nil, 0o600))
	if err := Dir(path).Append(events.Event{ID: NewID(baseTime)}); err == nil {
		t.Error("Append succeeded")
	}
}

func TestDir_ReadDetectsTruncationAtEveryLength(t *testing.T) {
	dir := Dir(t.TempDir())
	id := appendEvent(t, dir, "a", baseTime)
	content, err := os.ReadFile(dir.eventPath(id))
	check(t, err)
	for length := range content {
		check(t, os.WriteFile(dir.eventPath(id), content[:length], 0o600))
		if _, err := dir.Read(id); !errors.Is(err, events.ErrTruncated) {
			t.Fatalf("%d of %d bytes: %v", length, len(content), err)
		}
	}
}

func TestDir_RecoversOnlyOldTempFiles(t *testing.T) {
	dir := Dir(t.TempDir())
	old := appendEvent(t, dir, "a", baseTime)
	recent := appendEvent(t, dir, "a", baseTime.Add(time.Hour))
	empty := NewID(baseTime)
	for _, id := range []string{old, recent} {
		check(t, os.Rename(dir.eventPath(id), dir.eventPath(id)+tempSuffix))
	}
	check(t, os.WriteFile(dir.eventPath(empty)+tempSuffix, nil, 0o600))
	check(t, dir.RecoverTempFiles(baseTime.Add(time.Minute)))
	entries, err := os.ReadDir(string(dir))
	check(t, err)
	if ids := listIDs(t, dir); !slices.Equal(ids, []string{old}) || len(entries) != 2 {
		t.Errorf("ids = %v, files = %v", ids, entries)
	}
}

func TestDir_DeleteSessionFilesLeavesOtherSessions(t *testing.T) {
	dir := Dir(t.TempDir())
	for _, session := range []string{"forgotten", "forgotten-not"} {
		check(t, dir.QuarantineEvent(appendEvent(t, dir, session, baseTime)))
		check(t, dir.QuarantineInput([]byte(`{"session_id":"`+session+`","prompt":`)))
		id := appendEvent(t, dir, session, baseTime)
		check(t, os.Rename(dir.eventPath(id), dir.eventPath(id)+tempSuffix))
	}
	check(t, dir.DeleteSessionFiles("forgotten"))
	tempFiles, _ := filepath.Glob(filepath.Join(string(dir), "*"+tempSuffix))
	if count, err := dir.CountQuarantined(); err != nil || count != 2 || len(tempFiles) != 1 {
		t.Errorf("%d quarantined and %d temporary files remain: %v", count, len(tempFiles), err)
	}
}
