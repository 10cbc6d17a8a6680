package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

// installPluginFromGit has the real client install the plugin from a repository that, like hookwake's, has no programs.
func installPluginFromGit(t *testing.T, env *testenv.Environment) {
	const url = "https://127.0.0.1/hookwake.git" // git takes the local repository instead
	repository := filepath.Join(env.UserHome, "marketplace")
	for _, name := range []string{".claude-plugin/plugin.json", ".claude-plugin/marketplace.json", ".mcp.json", "hooks/hooks.json", "hooks/register.js"} {
		env.WriteFile(filepath.Join(repository, name), readFile(env, "../../../"+name))
	}
	env.WriteFile(env.UserHome+"/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[url \"file://"+repository+"\"]\ninsteadOf = "+url+"\n")
	clientPath := os.Getenv(clienttest.ClientVariable)
	for _, args := range [][]string{
		{"git", "init"}, {"git", "add", "."}, {"git", "commit", "-m", "Add the plugin"},
		{clientPath, "plugin", "marketplace", "add", url}, {clientPath, "plugin", "install", "hookwake@hookwake"},
	} {
		command := exec.Command(args[0], args[1:]...)
		command.Dir = repository
		command.Env = []string{"HOME=" + env.UserHome, "PATH=/usr/bin:/bin", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1"}
		if result := env.RunCommand(command, ""); result.ExitCode != 0 {
			t.Fatalf("%v gave %+v", args, result)
		}
	}
}

func TestClient_PluginFromGitSaysHowToGetPrograms(t *testing.T) {
	env := newClientEnvironment(t)
	installPluginFromGit(t, env)
	env.Vars = append(env.Vars, "PATH=/usr/bin:/bin")
	assertCommandFails(t, env, "on the PATH that Claude Code starts with", "doctor")
	options := clienttest.Options{Home: env.UserHome, Dir: env.ProjectDir}
	turns := []clienttest.Turn{clienttest.NewToolTurn(clienttest.NewBashCall("true")), {Text: "Finished."}}
	screen := clienttest.RunScenario(t, options, clienttest.Scenario{
		Runs: []clienttest.Run{{Steps: []clienttest.Step{{Text: "Hello.", WaitForText: "Finished."}}}}, Turns: turns,
	}).Runs[0].Stdout
	if strings.Count(screen, "records and guards nothing") != 1 || strings.Contains(screen, "hook error") {
		t.Errorf("the screen shows:\n%s", screen)
	}

	options.Env = []string{"PATH=" + binDir + ":/usr/bin:/bin"}
	env.Vars = append(env.Vars, options.Env...)
	assertContains(t, env.RunCLI("doctor"), "plugins/cache", "(the plugin)", "The MCP server answered")
	request := getLastRequest(clienttest.RunScenario(t, options, newSinglePromptScenario("Hello.", turns...)))
	if session := getSession(env, request.SessionID); session.ToolCalls != 1 {
		t.Errorf("got %+v", session)
	}
}

func TestDoctor_ReportsOldHookInPluginCache(t *testing.T) {
	env := newEnvironment(t)
	pluginDir := filepath.Join(env.UserHome, "cache")
	env.WriteFile(env.UserHome+"/.claude/settings.json", `{"enabledPlugins": {"hookwake@hookwake": true}}`)
	assertCommandFails(t, env, "no readable copy", "doctor")
	env.WriteFile(env.UserHome+"/.claude/plugins/installed_plugins.json", `{"plugins": {"hookwake@hookwake": [{"installPath": "`+pluginDir+`"}]}}`)
	env.WriteFile(pluginDir+"/hooks/hooks.json", readFile(env, "../../../hooks/hooks.json"))
	env.WriteFile(pluginDir+"/bin/hookwake-hook", "#!/bin/sh\necho hookwake-hook version v0.0.1\n")
	env.RequireNoError(os.Chmod(pluginDir+"/bin/hookwake-hook", 0o700))
	assertCommandFails(t, env, "its own hook of version v0.0.1", "doctor")
}
