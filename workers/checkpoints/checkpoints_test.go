package checkpoints

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/actions/actionstest"
	"github.com/hookwake/hookwake/workers/internal/journal"
)

type fixture struct {
	*actionstest.Repo
	t       *testing.T
	store   Store
	scanner *Scanner
	query   Query
}

func newFixture(t *testing.T, setupScript string) *fixture {
	f := &fixture{Repo: actionstest.NewEmpty(t), t: t, store: Store{Dir: filepath.Join(t.TempDir(), "checkpoints")}}
	f.query = Query{Session: "session", Dir: f.Dir}
	f.scanner = f.store.NewScanner(f.Dir)
	f.runScript("mkdir src; echo a >src/a; echo b >src/b; printf '*.log\\nbuild/\\n' >.gitignore; git add -A; git commit -qm Start; " + setupScript)
	f.check(f.scanner.TakeCheckpoint(t.Context(), "session", time.Now().Add(time.Hour)))
	return f
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) runScript(script string) {
	f.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = f.Dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if output, err := cmd.CombinedOutput(); err != nil {
		f.t.Fatalf("%v\n%s", err, output)
	}
}

// recordTurn runs script, and records what the next checkpoint finds as the session's.
func (f *fixture) recordTurn(script string) {
	f.t.Helper()
	f.runScript(script)
	f.check(f.scanner.TakeCheckpoint(f.t.Context(), "session", time.Now()))
	state, err := f.scanner.tree.loadState()
	f.check(err)
	for _, observed := range state.Pending {
		for i := range observed.Changes {
			observed.Changes[i].Turn = 1
		}
		f.check(saveValue(f.scanner.tree.recordPath("session", observed.Started), record{Top: f.Dir, Time: observed.Started, Changes: observed.Changes}))
	}
	state.Pending = nil
	f.check(f.scanner.tree.saveState(state))
}

func (f *fixture) assertDiff(expected ...string) {
	f.t.Helper()
	diffs, err := f.store.Diff(f.t.Context(), f.query)
	f.check(err)
	var actual []string
	for _, diff := range diffs {
		actual = append(actual, strings.Join(append([]string{string(diff.Status), diff.Path}, diff.ListNotes()...), " "))
	}
	if !slices.Equal(actual, expected) {
		f.t.Fatalf("got %q, expected %q", actual, expected)
	}
}

func (f *fixture) assertSnapshot(expected map[string]string) {
	f.t.Helper()
	if actual := f.Snapshot(); !maps.Equal(actual, expected) {
		f.t.Fatalf("the work tree is:\n%q\nexpected:\n%q", actual, expected)
	}
}

func TestScan_ReportsOnlyChangedFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "mkdir logs build cache; touch logs/a.log build/x cache/x old; git init -q inner")
	f.recordTurn("touch src/a; echo x >logs/README; echo y >build/x; echo x >inner/x; mkfifo pipe; printf 'cache/\\nold\\n' >.git/info/exclude; echo B >src/b")
	f.assertDiff("added logs/README", "modified src/b")
}

func TestDiff_MarksPrunedVersionAsInexact(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.recordTurn("echo changed >src/a")
	f.runScript("git commit -qa --amend -m Start; git reflog expire --expire=now --all; git gc -q --prune=now")
	f.assertDiff("modified src/a inexact: " + omittedPruned)
	plan, err := f.store.PlanUndo(t.Context(), f.query)
	f.check(err)
	if !plan.IsEmpty() || len(plan.Skipped) != 1 {
		t.Errorf("got %+v, expected one skipped file", plan)
	}
}

func TestDiff_DoesNotFetchInPartialClone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.recordTurn("echo changed >src/a")
	blob := f.RunGit("rev-parse", "HEAD:src/a")
	origin := t.TempDir()
	f.runScript("git clone -q --bare --no-hardlinks . '" + origin + "'; git remote add origin 'file://" + origin + "'; git config remote.origin.promisor true; rm -f .git/objects/" + blob[:2] + "/" + blob[2:])
	f.assertDiff("modified src/a inexact: " + omittedPruned)
	if packs := listNames(f.Path(".git/objects/pack")); len(packs) > 0 {
		t.Errorf("git fetched %v", packs)
	}
}

func TestUndo_RollsBackAfterCrashAtEveryPoint(t *testing.T) {
	if testing.Short() {
		t.Skip("runs an undo for each crash point")
	}
	t.Parallel()
	f := newFixture(t, "ln -s src link; echo mine >notes; chmod 600 notes")
	before := f.Snapshot()
	f.recordTurn("mv src moved; echo file >src; rm link notes; mkdir link; echo x >link/a; chmod +x .gitignore")
	after := f.Snapshot()
	for crashAt := 1; ; crashAt++ {
		plan, err := f.store.PlanUndo(t.Context(), f.query)
		f.check(err)
		f.assertSnapshot(after)
		pointCount := 0
		ctx := journal.WithCrashHook(t.Context(), func(journal.CrashPoint) {
			pointCount++
			if pointCount == crashAt {
				runtime.Goexit() // skips the rollback, as a kill does
			}
		})
		var group sync.WaitGroup
		group.Go(func() { _, err = plan.Apply(ctx) })
		group.Wait()
		f.check(err)
		if pointCount < crashAt {
			break
		}
	}
	f.assertSnapshot(before)
}

func TestUndo_ChangesNothingIfFileChangesAfterPlanning(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.recordTurn("echo 1 >src/a; echo 1 >src/b; echo 1 >new")
	plan, err := f.store.PlanUndo(t.Context(), f.query)
	f.check(err)
	f.WriteFile("src/b", "mine\n")
	edited := f.Snapshot()
	if _, err := plan.Apply(t.Context()); !errors.Is(err, journal.ErrChanged) {
		t.Fatalf("error = %v, expected ErrChanged", err)
	}
	f.assertSnapshot(edited)
}

func TestExpire_DeletesByAgeAndBySize(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.recordTurn("seq 100000 >large")
	f.recordTurn("rm large")
	f.recordTurn("echo small >src/a")
	f.check(f.store.Expire(t.Context(), time.Hour, MaxTotalSize))
	if size := f.store.measureSize(); size < 500_000 {
		t.Fatalf("size = %d before any limit is reached", size)
	}
	f.check(f.store.Expire(t.Context(), time.Hour, 100_000))
	if size := f.store.measureSize(); size > 100_000 {
		t.Errorf("size = %d, expected at most 100000", size)
	}
	f.assertDiff("modified src/a")
	f.check(f.store.Expire(t.Context(), time.Nanosecond, MaxTotalSize))
	if _, err := f.store.Diff(t.Context(), f.query); !errors.Is(err, ErrNoCheckpoints) || f.store.measureSize() > 0 {
		t.Errorf("error = %v with %d bytes, expected ErrNoCheckpoints and none", err, f.store.measureSize())
	}
}

func TestAttributeChanges_FollowsCallsHooksAndTurns(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(1000+second), 0) }
	newStep := func(kind events.Kind, second int, callID string) hookStep {
		return hookStep{kind: kind, time: at(second), top: "/top", callID: callID, class: transcript.ToolShell}
	}
	approved := newStep(events.PostToolUse, 60, "approved")
	approved.duration = 2 * time.Second
	first := buildActivity("first", []hookStep{
		newStep(events.UserPromptSubmit, 10, ""), newStep(events.PreToolUse, 20, "build"), newStep(events.PostToolUse, 25, "build"),
		newStep(events.PreToolUse, 40, "approved"), approved, newStep(events.PreToolUse, 70, "shared"), newStep(events.PostToolUse, 80, "shared"), newStep(events.Stop, 90, ""),
	}, []store.Entry{{Entry: transcript.Entry{Kind: transcript.ToolResult, CallID: "build", Time: at(30)}}}, at(100))
	second := buildActivity("second", []hookStep{
		newStep(events.UserPromptSubmit, 72, ""), newStep(events.PreToolUse, 74, "other"), newStep(events.PostToolUse, 76, "other"), newStep(events.Stop, 77, ""),
	}, nil, at(100))
	for name, c := range map[string]struct {
		since, changedAt int
		expected         string
	}{
		"before the turn":              {1, 5, ""},
		"in a shell call":              {11, 22, "first"},
		"late checkpoint":              {1, 22, "first inexact"},
		"in a slow tool hook":          {26, 29, "first"},
		"while the model responds":     {31, 35, "first ambiguous"},
		"at a permission prompt":       {41, 50, "first ambiguous"},
		"after the permission":         {41, 59, "first"},
		"in two sessions' calls":       {73, 75, "first ambiguous second ambiguous"},
		"after the turn":               {85, 95, ""},
		"after a call, without a scan": {79, 95, "first ambiguous"},
	} {
		observed := observation{Since: at(c.since), Ended: at(99), Changes: []change{{Path: "file", After: version{Exists: true, Hash: "new"}, Time: at(c.changedAt)}}}
		bySession := attributeChanges("/top", observed, []*activity{first, second})
		var words []string
		for _, session := range slices.Sorted(maps.Keys(bySession)) {
			words = append(words, session)
			if bySession[session][0].Ambiguous != "" {
				words = append(words, "ambiguous")
			}
			if bySession[session][0].Inexact {
				words = append(words, "inexact")
			}
		}
		if actual := strings.Join(words, " "); actual != c.expected {
			t.Errorf("%s: got %q, expected %q", name, actual, c.expected)
		}
	}
}
