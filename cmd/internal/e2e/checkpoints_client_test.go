package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
)

// modelLatency delays each scripted response, although by much less than a real model does.
const modelLatency = 400 * time.Millisecond

func newClientCheckpointFixture(t *testing.T, setupScript string) checkpointFixture {
	if os.Getenv(clienttest.ClientVariable) == "" {
		t.Skip(clienttest.ClientVariable + " is not set")
	}
	return newCheckpointFixture(t, setupScript)
}

// runClientSession runs a session that makes each call in a response of its own.
func (f checkpointFixture) runClientSession(hooks map[string]string, calls ...clienttest.ToolCall) {
	goPath, err := exec.LookPath("go")
	f.RequireNoError(err)
	scenario := newSinglePromptScenario("Restructure the shop.")
	scenario.Hooks = hooks
	for _, call := range calls {
		scenario.Turns = append(scenario.Turns, clienttest.Turn{Text: "Next.", BlockDelay: modelLatency, Tools: []clienttest.ToolCall{call}})
	}
	scenario.Turns = append(scenario.Turns, clienttest.Turn{Text: "Done."})
	f.RunCLI("install")
	f.RunCLI("sync")
	variables := []string{"PATH=" + filepath.Dir(goPath) + ":/usr/bin:/bin", "GOPROXY=off", "GOTOOLCHAIN=local", "GOTELEMETRY=off"}
	clienttest.RunScenario(f.t, clienttest.Options{Home: f.UserHome, Dir: f.repo.Dir, Env: variables}, scenario)
	f.RunCLI("sync")
}

func TestClient_GoSessionGivesOneCommitThatBuilds(t *testing.T) {
	const setup = `printf 'module shop\n\ngo 1.21\n\nreplace cents => ./cents\n' >go.mod
		mkdir cents; printf 'module cents\n\ngo 1.21\n' >cents/go.mod; printf 'package cents\n\nconst One = 1\n' >cents/cents.go
		printf 'package main\n\nfunc main() { sum() }\n' >main.go; printf 'package main\n\nfunc sum() {}\n' >sum.go
		printf 'package main\n\nvar _ = sum\n' >other.go; git add -A; git commit -qm Shop; echo mine >notes.txt`
	readMain := clienttest.NewReadCall("main.go")
	editMain := clienttest.ToolCall{Name: "Edit", Input: `{"file_path": "${DIR}/main.go", "old_string": "sum()", "new_string": "total()"}`}
	writeUnformatted := clienttest.NewWriteCall("total.go", "package main\nfunc  total( ) { }\n")
	for name, c := range map[string]struct {
		hooks map[string]string
		calls []clienttest.ToolCall
		paths string
	}{
		"sed, mv and go mod tidy": {nil, []clienttest.ToolCall{
			readMain, editMain, clienttest.NewBashCall(`sed -i 's/sum/total/' sum.go other.go && sed -i 's/^var.*/import _ "cents"/' other.go`),
			clienttest.NewBashCall("mv sum.go total.go"), clienttest.NewBashCall("go mod tidy"),
		}, "go.mod\nmain.go\nother.go\nsum.go\ntotal.go"},
		"gofmt": {nil, []clienttest.ToolCall{writeUnformatted, readMain, editMain, clienttest.NewBashCall("gofmt -w .")}, "main.go\ntotal.go"},
		"formatter hook": {
			map[string]string{"PostToolUse": "sleep 0.2; gofmt -w ."}, []clienttest.ToolCall{writeUnformatted, readMain, editMain}, "main.go\ntotal.go",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newClientCheckpointFixture(t, setup)
			f.runClientSession(c.hooks, c.calls...)
			f.assertText(f.repo.RunGit("log", "--format=%s"), "Restructure the shop.\nShop\nStart")
			f.assertText(f.repo.RunGit("show", "--format=", "--name-only", "--no-renames"), c.paths)
			f.assertText(f.repo.RunGit("status", "--porcelain"), "?? notes.txt")
			build := exec.Command("go", "build", "-buildvcs=false", "-o", os.DevNull, ".")
			build.Dir = t.TempDir()
			f.repo.RunGit("clone", "--quiet", ".", build.Dir)
			if output, err := build.CombinedOutput(); err != nil {
				t.Errorf("HEAD does not build: %v\n%s", err, output)
			}
		})
	}
}

func TestClient_UndoRestoresTreeByteForByte(t *testing.T) {
	const setup = `echo mine >>src/a.txt; printf 'bin\000\377\r\n' >src/untracked.bin; chmod 600 src/untracked.bin; chmod 755 src/b.txt
		mkdir -m 700 src/empty; ln -s ../missing src/link; echo staged >src/staged.txt; git add src/staged.txt; echo more >>src/staged.txt`
	for _, command := range []string{"rm -rf src", "git checkout ."} {
		t.Run(command, func(t *testing.T) {
			f := newClientCheckpointFixture(t, setup)
			f.WriteConfig("[guard]\nenabled = false\n") // it would ask before either command, which affect only the scratch repository
			before := f.repo.Snapshot()
			f.runClientSession(nil, clienttest.NewBashCall(command))
			assertNotContains(t, f.repo.ReadFile("src/a.txt"), "mine")
			index := f.repo.ReadFile(".git/index")
			assertNotContains(t, f.RunCLI("undo", "last", "--yes"), "skip")
			f.assertSnapshot(before)
			f.assertText(f.repo.ReadFile(".git/index"), index)
		})
	}
}
