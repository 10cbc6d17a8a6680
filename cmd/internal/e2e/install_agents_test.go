package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"
)

func TestInstall_SetsUpEachPresentAgentAndUninstallRestoresIt(t *testing.T) {
	env := newEnvironment(t)
	const hooksName, configName, geminiName = "/.codex/hooks.json", "/.codex/config.toml", "/.gemini/settings.json"
	originals := map[string]string{
		hooksName:  `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}`,
		configName: "# mine\nmodel = \"gpt-5.5\"\n",
		geminiName: "{\n  // mine\n  \"ui\": {\"theme\": \"GitHub\"} // light\n}\n",
	}
	for name, content := range originals {
		env.WriteFile(env.UserHome+name, content)
	}
	assertCommandFails(t, env, "no uncommitted settings file", "install", "--project", "--source", "codex")
	output := env.RunCLI("install")
	assertContains(t, output, "recorded: Codex, Gemini CLI.", "Hooks need review")
	assertNotContains(t, output, "Claude Code", ".claude")
	assertNotContains(t, env.RunCLI("install"), "Installed", "Registered", "Hooks need review")
	assertContains(t, gjson.Get(readFile(env, env.UserHome+hooksName), "hooks.Stop.1.hooks.0.command").Str, "hookwake-hook --source codex")
	assertNotContains(t, readFile(env, env.UserHome+configName), "trusted_hash")
	if backups, _ := filepath.Glob(env.UserHome + geminiName + ".*"); len(backups) != 1 || readFile(env, backups[0]) != originals[geminiName] {
		t.Errorf("backups: %q", backups)
	}
	report := env.TryCLI("doctor")
	assertContains(t, report.Stdout, "you have not trusted them", "runs no hook in "+env.ProjectDir, "ms (Codex)", "ms (Gemini CLI)")
	assertNotContains(t, report.Stdout, "does not", "did not", "unknown events")
	env.RunCLI("uninstall", "--source", "codex")
	assertContains(t, env.RunCLI("doctor"), "so Codex is not recorded")
	env.RunCLI("uninstall")
	for name, content := range originals {
		if actual := readFile(env, env.UserHome+name); actual != content {
			t.Errorf("%s was restored as:\n%s", name, actual)
		}
	}
}

func TestInstall_ContinuesAfterInvalidSettingsAndSurvivesMissingHook(t *testing.T) {
	env := newEnvironment(t)
	env.BinDir = filepath.Join(env.UserHome, "bin")
	env.RequireNoError(exec.Command("cp", "-R", binDir, env.BinDir).Run())
	env.WriteFile(env.UserHome+"/.codex/hooks.json", "{,}")
	assertCommandFails(t, env, "hooks.json is not valid JSON", "install", "--source", "codex,gemini")
	handler := gjson.GetBytes(jsonc.ToJSON([]byte(readFile(env, env.UserHome+"/.gemini/settings.json"))), "hooks.BeforeAgent.0.hooks.0")
	env.RequireNoError(os.Remove(filepath.Join(env.BinDir, "hookwake-hook")))
	// Gemini CLI blocks the prompt on the shell's exit status 127.
	if result := env.RunCommand(exec.Command("/bin/sh", "-c", handler.Get("command").Str), ""); result.ExitCode != 0 || result.Stderr == "" || handler.Get("timeout").Int() != 30_000 {
		t.Errorf("%s gave %+v", handler.Raw, result)
	}
	assertCommandFails(t, env, "does not run cleanly", "doctor")
}
