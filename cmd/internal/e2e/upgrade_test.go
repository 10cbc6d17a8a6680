package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
)

const firstReleaseCommit = "09f90df"

// buildFirstRelease builds the first release from the repository's history, and returns the directory of its programs.
func buildFirstRelease(t *testing.T, env *testenv.Environment) string {
	sourceDir, releaseBinDir := t.TempDir(), t.TempDir()
	archive := filepath.Join(sourceDir, "source.tar")
	if output, err := exec.Command("git", "-C", "../../..", "archive", "--output", archive, firstReleaseCommit).CombinedOutput(); err != nil {
		t.Skipf("needs a clone with commit %s: %s", firstReleaseCommit, output)
	}
	env.RequireNoError(exec.Command("tar", "-xf", archive, "-C", sourceDir).Run())
	// With the flags of `make build`, the build cache has the dependencies.
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", releaseBinDir+"/", "./cmd/hookwake", "./cmd/hookwake-hook")
	build.Dir = sourceDir
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building commit %s: %v\n%s", firstReleaseCommit, err, output)
	}
	return releaseBinDir
}

// replacePrograms upgrades as `make install` does, and waits until the running daemon has executed the new program.
func replacePrograms(env *testenv.Environment) {
	for _, name := range []string{"hookwake", "hookwake-hook"} {
		path := filepath.Join(env.BinDir, name)
		env.RequireNoError(exec.Command("cp", filepath.Join(binDir, name), path+".new").Run())
		env.RequireNoError(os.Rename(path+".new", path))
	}
	info, err := os.Stat(filepath.Join(env.BinDir, "hookwake"))
	env.RequireNoError(err)
	env.WaitUntil("the new daemon", func() bool {
		return client.ReadDaemonStatus(client.DaemonStatusPath(env.Home, nil)).Executable.Size == info.Size()
	})
}

func TestUpgrade_FromFirstReleaseNeedsNoCommand(t *testing.T) {
	env := newEnvironment(t)
	env.BinDir = buildFirstRelease(t, env)
	bot := startTelegramMock(t, env, "")
	wasAlerted := func(session *testenv.Session) func() bool {
		return func() bool {
			return slices.ContainsFunc(getMessageTexts(bot), func(text string) bool { return strings.Contains(text, session.ID[:8]) })
		}
	}
	env.RunCLI("install")
	settingsPath := filepath.Join(env.UserHome, ".claude/settings.json")
	settings := readFile(env, settingsPath)
	env.RunCLI("memories", "add", "The API allows 10 calls a second")
	bot.SetDefaultFault(telegramtest.Blocked())
	failed := env.NewSession().RunSingleTurn("Round the totals", "The totals are rounded.")
	env.WaitUntil("the dead letter", func() bool { return len(testenv.RunJSON[[]object](env, "dead")) == 1 })
	bot.SetDefaultFault(telegramtest.BadGateway())
	callCount := bot.CallCount()
	pending := env.NewSession().RunSingleTurn("Rename the cart", "It is renamed.")
	env.WaitUntil("an alert that awaits its retry", func() bool { return bot.CallCount() > callCount })
	running := env.NewSession()
	running.Start()
	running.SubmitPrompt("Migrate the orders")

	replacePrograms(env)
	bot.SetDefaultFault(nil)
	env.WaitUntil("the pending alert", wasAlerted(pending))
	running.FinishTurn("The orders are migrated.")
	running.End()
	env.WaitUntil("the alert of the session that spans the upgrade", wasAlerted(running))
	runInstalledHook := func(event string, fields object) string {
		shell := exec.Command("/bin/sh", "-c", gjson.Get(settings, "hooks."+event+".0.hooks.0.command").Str)
		shell.Env = env.Vars
		return env.RunCommand(shell, env.NewSession().BuildPayload(event, fields)).Stdout
	}
	assertContains(t, runInstalledHook("SessionStart", object{"source": "startup"}), "The API allows 10 calls a second")
	assertContains(t, runInstalledHook("PreToolUse", object{"tool_name": "Read", "tool_input": object{"file_path": ".env"}}), `"deny"`)

	for _, session := range []*testenv.Session{failed, pending, running} {
		if actual := getSession(env, session.ID); actual.Prompts != 1 || actual.Tokens != session.TotalTokens || actual.Outcome != events.Done {
			t.Errorf("got %+v", actual)
		}
	}
	assertContains(t, env.RunCLI("search", "totals are rounded"), failed.ID[:8])
	deadLetters := testenv.RunJSON[[]events.DeadLetter](env, "dead")
	if len(deadLetters) != 1 || wasAlerted(failed)() {
		t.Fatalf("the dead letters are %+v, and the alerts %q", deadLetters, getMessageTexts(bot))
	}
	env.RunCLI("dead", "retry", deadLetters[0].ID)
	env.WaitUntil("the retried alert", wasAlerted(failed))
	assertContains(t, env.RunCLI("doctor"), "The log is whole")
	if len(bot.Messages()) != 3 || readFile(env, settingsPath) != settings {
		t.Errorf("the alerts are %q, and the settings %s", getMessageTexts(bot), readFile(env, settingsPath))
	}
}

func TestFirstRelease_RefusesOtherSourcesAndReadsNewExports(t *testing.T) {
	env := newEnvironment(t)
	env.NewSession().RunSingleTurn("Round the totals", "The totals are rounded.")
	export := filepath.Join(t.TempDir(), "export.jsonl.gz")
	env.RunCLI("sync")
	env.RunCLI("export", export)

	release := testenv.New(t, buildFirstRelease(t, env))
	assertCommandFails(t, release, "newer hookwake", "restore", getFixtureExport("format-2"))
	release.RunCLI("restore", export)
	assertContains(t, release.RunCLI("sessions"), "Round the totals")

	release = testenv.New(t, release.BinDir)
	loadFixtureHome(release, "format-2")
	assertCommandFails(t, release, "newer hookwake", "sessions")
}
