package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
)

func TestInstall_IsIdempotentAndUninstallRestoresSettings(t *testing.T) {
	env := newEnvironment(t)
	old := env.NewSession()
	old.HooksDisabled = true
	old.RunSingleTurn("from before", "ok")
	const userSettings = "{\n\t\"model\": \"opus\",\n\t\"hooks\": {\n\t\t\"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"say done && x\"}]}]\n\t}\n}\n"
	linkPath := filepath.Join(env.UserHome, ".claude/settings.json")
	targetPath := filepath.Join(env.UserHome, "dotfiles/claude.json")
	env.WriteFile(targetPath, userSettings)
	env.RequireNoError(os.Chmod(targetPath, 0o640))
	env.RequireNoError(os.Symlink(targetPath, linkPath))
	assertCommandFails(t, env, "not installed", "doctor")

	assertContains(t, env.RunCLI("install", "--triage-gate"), "Imported 1 session", string(env.Home), "hookwake forget")
	installed := readFile(env, targetPath)
	env.RunCLI("install")
	if readFile(env, targetPath) != installed || strings.Count(installed, "triage --hook") != 1 {
		t.Errorf("the second install changed it to:\n%s", readFile(env, targetPath))
	}
	if backups, _ := filepath.Glob(linkPath + ".*"); len(backups) != 1 || readFile(env, backups[0]) != userSettings {
		t.Errorf("backups: %q", backups)
	}
	assertContains(t, env.RunCLI("doctor"), "from the hook to the store")

	env.RunCLI("uninstall")
	if info, _ := os.Stat(targetPath); readFile(env, targetPath) != userSettings || info.Mode().Perm() != 0o640 || len(listSessions(env)) != 1 {
		t.Errorf("after uninstall, %s:\n%s", info.Mode(), readFile(env, targetPath))
	}
	env.WriteFile(targetPath, "{\n\"a\": 1,\n}")
	assertCommandFails(t, env, "line 3", "install")
	if readFile(env, targetPath) != "{\n\"a\": 1,\n}" {
		t.Error("a broken file was changed")
	}
}

func TestInstall_QuotesBinaryPathInProjectSettings(t *testing.T) {
	env := newEnvironment(t)
	env.BinDir = filepath.Join(env.UserHome, "it's my $bin")
	env.RequireNoError(exec.Command("cp", "-R", binDir, env.BinDir).Run())
	env.RunCLI("install", "--project", "--no-import")
	command := gjson.Get(readFile(env, filepath.Join(env.ProjectDir, ".claude/settings.local.json")), "hooks.UserPromptSubmit.0.hooks.0.command").Str
	shell := exec.Command("/bin/sh", "-c", command)
	shell.Env = env.Vars
	payload := env.NewSession().BuildPayload("UserPromptSubmit", object{"prompt": "hi"})
	assertSilentSuccess(t, env.RunCommand(shell, payload))
	// The plugin's copy of the same event.
	assertSilentSuccess(t, env.RunCommand(env.NewCommand("hookwake-hook", "--plugin"), payload))
	if got := listEvents(env, events.UserPromptSubmit); len(got) != 1 {
		t.Errorf("%d events", len(got))
	}
	env.RunCLI("doctor")
	env.RequireNoError(os.Remove(filepath.Join(env.BinDir, "hookwake-hook")))
	assertCommandFails(t, env, "does not run", "doctor")
}
