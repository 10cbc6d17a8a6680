package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
)

func readToolHandler(env *testenv.Environment, path string) gjson.Result {
	return gjson.Get(readFile(env, path), "hooks.PreToolUse.0.hooks.0")
}

func TestInstall_UsesExecFormOnlyWhereReleaseRunsIt(t *testing.T) {
	env := newEnvironment(t)
	path := filepath.Join(env.UserHome, ".claude/settings.json")
	hookPath := filepath.Join(env.BinDir, "hookwake-hook")
	otherHome := filepath.Join(env.UserHome, "other")
	defer env.RunCLI("stop", "--home", otherHome)
	for _, step := range []struct{ version, home, command, args string }{
		{"2.1.40", string(env.Home), hookPath, `[]`},
		{"2.1.359", otherHome, hookPath, `["--home","` + otherHome + `"]`},
		{"unknown", otherHome, hookPath, `["--home","` + otherHome + `"]`},
		{"2.1.40", otherHome, hookPath + " --home " + otherHome, ``},
		{"2.1.359", string(env.Home), hookPath, ``}, // a project's settings may have the shell form by now
	} {
		setClientVersion(env, step.version)
		env.RunCLI("install", "--no-import", "--home", step.home)
		if handler := readToolHandler(env, path); handler.Get("command").Str != step.command || handler.Get("args|@ugly").Raw != step.args {
			t.Errorf("got %s, expected %+v", handler.Raw, step)
		}
	}
}

func TestClient_RecordsToolCallOnceWithUserAndProjectSettings(t *testing.T) {
	env := newClientEnvironment(t)
	env.BinDir = filepath.Join(env.UserHome, "it's my $bin")
	env.RequireNoError(exec.Command("cp", "-R", binDir, env.BinDir).Run())
	projectPath := filepath.Join(env.ProjectDir, ".claude/settings.local.json")
	userPath := filepath.Join(env.UserHome, ".claude/settings.json")
	expectHookCount := func(expected int) {
		t.Helper()
		scenario := newSinglePromptScenario("Hello.", clienttest.NewToolTurn(clienttest.NewBashCall("true")), clienttest.Turn{Text: "Hi."})
		id := getLastRequest(clienttest.RunScenario(t, clienttest.Options{Home: env.UserHome, Dir: env.ProjectDir}, scenario)).SessionID
		if count, session := len(listEvents(env, events.PreToolUse, id)), getSession(env, id); count != expected || session.ToolCalls != 1 {
			t.Errorf("got %d events and %d tool calls, expected %d and 1", count, session.ToolCalls, expected)
		}
	}
	// An unknown version gets the shell form, because the path needs quotes.
	setClientVersion(env, "unknown")
	env.RunCLI("install", "--project", "--no-import")
	setClientVersion(env, "2.1.328")
	env.RequireNoError(os.Rename(projectPath, projectPath+".hidden")) // as if the next command ran in another directory
	env.RunCLI("install", "--no-import")
	env.RequireNoError(os.Rename(projectPath+".hidden", projectPath))
	if readToolHandler(env, projectPath).Get("args").Exists() || !readToolHandler(env, userPath).Get("args").Exists() {
		t.Fatalf("the forms are not mixed:\n%s%s", readFile(env, projectPath), readFile(env, userPath))
	}
	expectHookCount(2)
	assertCommandFails(t, env, "hookwake install --project", "doctor")

	env.RunCLI("install", "--project", "--no-import")
	expectHookCount(1)
	assertNotContains(t, env.RunCLI("doctor"), "twice")
}
