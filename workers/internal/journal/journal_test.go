package journal

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/hookwake/hookwake/workers/actions/actionstest"
)

// beginTestJournal plans to move a line from a log to an archive, and then a directory.
func beginTestJournal(t *testing.T) (*actionstest.Repo, *Journal) {
	dir := actionstest.NewEmpty(t)
	dir.WriteFile("log", "old\nnew\n")
	dir.WriteFile("open/task/notes", "notes")
	j, err := Begin(t.TempDir(), Plan{
		Top: dir.Dir,
		Writes: []Write{
			{Path: "archive/log", Created: true, After: []byte("old\n"), Source: "log"},
			{Path: "log", Before: []byte("old\nnew\n"), After: []byte("new\n")},
		},
		Moves: []Move{{"open/task", "done/task"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return dir, j
}

func assertNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertRollback(t *testing.T, j *Journal, expectedUnrestored ...string) {
	t.Helper()
	reopened, err := Open(j.dir)
	assertNoError(t, err)
	if unrestored, err := reopened.Rollback(t.Context()); err != nil || !slices.Equal(unrestored, expectedUnrestored) {
		t.Fatalf("unrestored %q, %v; expected %q", unrestored, err, expectedUnrestored)
	}
}

func TestApply_KeepsEditMadeAfterPlanning(t *testing.T) {
	dir, j := beginTestJournal(t)
	dir.WriteFile("log", "old\nnew\nmine\n")
	if err := j.Apply(t.Context()); !errors.Is(err, ErrChanged) {
		t.Fatal(err)
	}
	assertRollback(t, j)
	if files := dir.Snapshot(); dir.ReadFile("log") != "old\nnew\nmine\n" || files["archive"]+files["done"] != "" {
		t.Fatal(files)
	}
}

func TestRollback_KeepsIdenticalExternalMove(t *testing.T) {
	dir, j := beginTestJournal(t)
	assertNoError(t, os.Rename(dir.Path("open"), dir.Path("done")))
	assertNoError(t, os.Mkdir(dir.Path("open"), 0o755))
	if err := j.Apply(t.Context()); !errors.Is(err, ErrChanged) {
		t.Fatal(err)
	}
	assertRollback(t, j)
	if dir.ReadFile("done/task/notes") != "notes" || dir.ReadFile("log") != "old\nnew\n" {
		t.Fatal(dir.Snapshot())
	}
}

func TestRollback_KeepsArchiveIfSourceIsNotRestored(t *testing.T) {
	dir, j := beginTestJournal(t)
	assertNoError(t, j.Apply(t.Context()))
	dir.WriteFile("log", "rewritten\n")
	dir.WriteFile("open/task/other", "a new task under the old name")
	assertRollback(t, j, "done/task", "log", "archive/log")
	if dir.ReadFile("archive/log")+dir.ReadFile("log")+dir.ReadFile("done/task/notes") != "old\nrewritten\nnotes" {
		t.Fatal(dir.Snapshot())
	}
}

func TestApply_DoesNotFollowSymlinkOutsideTree(t *testing.T) {
	dir, j := beginTestJournal(t)
	outside := t.TempDir()
	assertNoError(t, os.Symlink(outside, dir.Path("archive")))
	err := j.Apply(t.Context())
	if entries, _ := os.ReadDir(outside); err == nil || len(entries) > 0 {
		t.Fatal(entries, err)
	}
	assertRollback(t, j)
}
