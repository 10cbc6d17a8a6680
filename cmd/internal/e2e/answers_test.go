package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
)

func TestStatusLine_WrapsUserLineAndShowsWaitingAgents(t *testing.T) {
	env := newEnvironment(t)
	settingsPath := filepath.Join(env.UserHome, ".claude", "settings.json")
	const original = `{"statusLine":{"type":"command","command":"grep -o 'Opus[^\"]*'","padding":1}}`
	env.WriteFile(settingsPath, original)
	env.RunCLI("install", "--statusline")
	env.RunCLI("install")
	settings, err := os.ReadFile(settingsPath)
	env.RequireNoError(err)
	runStatusLine := func() string {
		command := env.NewCommand("hookwake-hook")
		command.Path = "/bin/sh"
		command.Args = []string{"sh", "-c", gjson.GetBytes(settings, "statusLine.command").Str}
		return env.RunCommand(command, `{"session_id":"other","model":{"display_name":"Opus 5"},"cost":{"total_cost_usd":2}}`).Stdout
	}
	if actual := runStatusLine(); actual != "Opus 5\n$2.00 session\n" {
		t.Errorf("the first line is %q", actual)
	}

	session := env.NewSession()
	session.Start()
	session.SubmitPrompt("Build it")
	call := session.BeginToolCall("Bash", object{"command": "make"})
	fireNotification(session, "permission_prompt")
	env.WaitUntil("the waiting agent", func() bool { return strings.HasSuffix(runStatusLine(), " today · 1 other agent waits\n") })
	call.Succeed("ok")
	env.WaitUntil("the answer", func() bool { return strings.HasSuffix(runStatusLine(), " today\n") })

	env.RunCLI("uninstall")
	if restored, _ := os.ReadFile(settingsPath); string(restored) != original {
		t.Errorf("the settings were restored as %s", restored)
	}
}

func TestDailyBudget_AlertsInMidTurn(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "session_ended = false\ndaily_budget = 0.00001")
	session := env.NewSession()
	session.Start()
	session.SubmitPrompt("Build it")
	session.SimulateBash("make", "ok")
	env.WaitUntil("the alert", func() bool { return len(bot.Messages()) > 0 })
	assertContains(t, getMessageTexts(bot)[0], "Spent: ", "hookwake usage")

	session.FinishTurn("Built.")
	if actual := getAlertTitles(env, bot); !slices.Equal(actual, []string{"Daily budget exceeded"}) {
		t.Errorf("alerts = %q", actual)
	}
}

func TestSessions_ShowsResultsOfPeriodWithinTerminalWidth(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	session.Start()
	session.SubmitPrompt("Fix the rounding of the cart's total, which is wrong for every order that has a discount")
	session.EditFile("cart.py", "x = 1\n")
	session.SimulateBash("git commit -am 'Fix rounding'", "[main 1a2b3c4] Fix rounding")
	session.FinishTurn("Fixed.")
	session.End()
	env.RunCLI("sync")
	env.Vars = append(env.Vars, "COLUMNS=80")
	assertContains(t, env.RunCLI("sessions", "--since", "yesterday"), "BRANCH", " done ", " 1  1a2b3c4  Fix the rounding")
	for _, args := range [][]string{{"sessions"}, {"sessions", "--since", "yesterday"}, {"usage", "--by", "project"}} {
		for line := range strings.Lines(env.RunCLI(args...)) {
			if len([]rune(strings.TrimSpace(line))) > 80 {
				t.Errorf("%v printed a line wider than 80 columns: %s", args, line)
			}
		}
	}
}

func TestClient_ShowsStatusLineBelowUserLine(t *testing.T) {
	env := newClientEnvironment(t)
	env.WriteFile(filepath.Join(env.UserHome, ".claude", "settings.json"), `{"statusLine":{"type":"command","command":"echo my own line","refreshInterval":2}}`)
	env.RunCLI("install", "--statusline")
	steps := []clienttest.Step{{Text: "Say hello.", WaitForText: " today · context "}}
	scenario := clienttest.Scenario{Runs: []clienttest.Run{{Steps: steps}}, Turns: []clienttest.Turn{{Text: "Hello."}}}
	result := clienttest.RunScenario(t, clienttest.Options{Home: env.UserHome, Dir: env.ProjectDir}, scenario)
	assertContains(t, result.Runs[0].Stdout, "my own line", " session · ")
}
