package checkpoints

import (
	"os"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events/disk/disktest"
)

const testSecret = "ghp_" + "Q7mK2xW9vB4nT8cL1zR6yH3dF5sJ0aE7uP2g"

func (f *fixture) applyUndo() {
	f.t.Helper()
	plan, err := f.store.PlanUndo(f.t.Context(), f.query)
	f.check(err)
	_, err = plan.Apply(f.t.Context())
	f.check(err)
}

func TestUndo_KeepsOnlyCopyOfUserFile(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ source, script, destination string }{
		"moved from outside":              {"../outside", "mv ../outside src/new", "src/new"},
		"moved from an ignored file":      {"run.log", "mv run.log run.txt", "run.txt"},
		"moved with an ignored directory": {"build/x", "mv build output", "output/x"},
		"secret moved over a file":        {"z/.env", "mv z/.env src/a", "src/a"},
		"nested repository without .git":  {"inner/x", "rm -rf inner/.git; touch inner/x", "inner/x"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			content := "mine"
			if strings.HasSuffix(c.source, ".env") {
				content += " " + testSecret
			}
			f := newFixture(t, "mkdir build z; git init -q inner; echo "+content+" >"+c.source+"; touch -t 202001010000 "+c.source)
			f.recordTurn(c.script + "; echo changed >src/b")
			f.applyUndo()
			if actual, _ := os.ReadFile(f.Path(c.destination)); string(actual) != content+"\n" || f.ReadFile("src/b") != "b\n" {
				t.Errorf("the work tree is %q", f.Snapshot())
			}
		})
	}
}

func TestUndo_RevertsRenameAndCopyOfOldFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo mine >src/notes; touch -t 202001010000 src/*")
	before := f.Snapshot()
	f.recordTurn("cp -pR src backup; mv src/notes src/Notes; mv src moved")
	f.applyUndo()
	f.assertSnapshot(before)
}

func TestUndo_KeepsEditsMadeWhileDirectoryWasIgnored(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "mkdir -p notes/deep; echo old >notes/deep/a")
	f.recordTurn("echo notes/ >>.gitignore")
	f.recordTurn("echo mine >notes/deep/a")
	f.recordTurn("git checkout -q .gitignore")
	f.applyUndo()
	if actual := f.ReadFile("notes/deep/a"); actual != "mine\n" {
		t.Errorf("notes/deep/a = %q", actual)
	}
}

func TestUndo_CopiesNoSecretOfLaterEdit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "seq 9 >src/a")
	f.recordTurn("seq 0 9 >src/a")
	f.runScript("echo " + testSecret + " >>src/a")
	f.applyUndo()
	if actual := f.ReadFile("src/a"); !strings.HasPrefix(actual, "1\n") || !strings.Contains(actual, testSecret) {
		t.Errorf("src/a = %q", actual)
	}
	if paths := disktest.FindText(f.store.Dir, testSecret); len(paths) > 0 {
		t.Errorf("the secret is in %v", paths)
	}
}

func TestForgetSession_ErasesNamesOfDeletedFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "touch privateold")
	f.check(os.Mkdir(f.scanner.tree.sessionDir("other"), 0o700))
	f.recordTurn("echo privatetext >privatenew; rm privateold")
	f.runScript("rm privatenew")
	f.check(f.store.ForgetSession(t.Context(), "session"))
	for _, text := range []string{"privateold", "privatenew", "privatetext"} {
		if paths := disktest.FindText(f.store.Dir, text); len(paths) > 0 {
			t.Errorf("%s is in %v", text, paths)
		}
	}
}
