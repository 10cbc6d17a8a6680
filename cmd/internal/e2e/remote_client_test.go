package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events/process"
	"github.com/hookwake/hookwake/store"
)

// startRemoteClient installs the hooks and the mod for the real client.
func startRemoteClient(t *testing.T) *remoteFixture {
	f := newRemoteFixture(t, newClientEnvironment(t), "")
	f.RunCLI("install", "--no-import")
	return f
}

// runInTerminal plays steps in a client that asks before each Bash and Read call, and returns the model's last request.
func (f *remoteFixture) runInTerminal(scenario clienttest.Scenario, steps []clienttest.Step, args ...string) clienttest.Request {
	scenario.Runs = []clienttest.Run{{Steps: steps, Args: args}}
	scenario.Files = map[string]string{".claude/settings.json": `{"permissions":{"ask":["Bash","Read"]}}`, "one.txt": "first-content\n", "two.txt": "second-content\n"}
	request := getLastRequest(clienttest.RunScenario(f.t, clienttest.Options{Home: f.UserHome, Dir: f.ProjectDir}, scenario))
	// The client outlives its terminal, and its last hook would start a daemon during the cleanup.
	agent := testenv.RunJSON[store.Detail](f.Environment, "show", request.SessionID).AgentProcess
	f.WaitUntil("the client to exit", func() bool { return process.HasExited(agent) })
	return request
}

func (f *remoteFixture) hasProjectFile(name string) bool {
	_, err := os.Stat(filepath.Join(f.ProjectDir, name))
	return err == nil
}

func newBashTurn(command string) clienttest.Turn {
	return clienttest.NewToolTurn(clienttest.NewBashCall(command))
}

func TestClient_RemoteAllowDenyAndPrompt(t *testing.T) {
	f := startRemoteClient(t)
	question := clienttest.ToolCall{Name: "AskUserQuestion", Input: `{"questions":[{"question":"Which database?","header":"Database","multiSelect":false,
		"options":[{"label":"Postgres","description":"Joins"},{"label":"Redis","description":"Speed"}]}]}`}
	request := f.runInTerminal(clienttest.Scenario{Turns: []clienttest.Turn{
		newBashTurn("touch allowed.txt"), newBashTurn("touch denied.txt"), clienttest.NewToolTurn(question), {Text: "First turn done."}, {Text: "Second turn done."},
	}}, []clienttest.Step{
		{Text: "Go.", WaitForText: "proceed", Then: func() {
			f.pressButton(f.waitForRequest("touch allowed.txt"), "Allow")
			f.replyTo(f.waitForRequest("touch denied.txt"), "Use staging instead.")
			f.pressButton(f.waitForRequest("Which database?"), "Redis")
		}},
		{WaitForText: "First turn done.", Then: func() {
			f.replyTo(f.waitForOutcome("touch allowed.txt", "Allowed by Telegram user 7 (Ada)\n"), "Now add the tests.")
		}},
		{WaitForText: "Second turn done."},
	})
	assertContains(t, string(request.Messages), "Use staging instead.", `\"Which database?\"=\"Redis\"`, "Now add the tests.")
	if !f.hasProjectFile("allowed.txt") || f.hasProjectFile("denied.txt") {
		t.Error("expected only the allowed command to run")
	}
	f.waitForOutcome("touch denied.txt", "Denied by Telegram user 7 (Ada)\n")
	f.waitUntilRecorded()
	assertContains(t, f.RunCLI("show", request.SessionID), "Allowed by Telegram user 7 (Ada): Bash command: touch allowed.txt",
		"→ Use staging instead.", "→ Redis", "Prompted by Telegram user 7 (Ada) → Now add the tests.")
}

func TestClient_RemoteIgnoresLateAndUnpairedPressesAndSurvivesKill(t *testing.T) {
	f := startRemoteClient(t)
	var answeredLocally telegramMessage
	request := f.runInTerminal(clienttest.Scenario{Turns: []clienttest.Turn{
		newBashTurn("until [ -e release ]; do sleep 0.1; done; touch local.txt"), newBashTurn("touch remote.txt"), {Text: "All done."},
	}}, []clienttest.Step{
		{Text: "Go.", WaitForText: "proceed", Then: func() { answeredLocally = f.waitForRequest("touch local.txt") }},
		{Keys: []string{"Enter"}, Then: func() {
			f.waitForOutcome("touch local.txt", "in the terminal")
			f.WaitUntil("the prompt to clear while its command runs", func() bool { return listSessions(f.Environment)[0].State == store.Working })
			f.WriteFile(filepath.Join(f.ProjectDir, "release"), "")
			pending := f.waitForRequest("touch remote.txt")
			assertContains(t, f.pressButton(answeredLocally, "Deny"), "no longer open")
			assertContains(t, f.pressData(strangerID, pending, pending.FindButton("Deny")), "not paired")
			killDaemon(f.Environment)
			f.pressButton(pending, "Allow")
		}},
		{WaitForText: "All done."},
	})
	if !f.hasProjectFile("local.txt") || !f.hasProjectFile("remote.txt") || strings.Contains(string(request.Messages), "denied this request") {
		t.Errorf("expected both commands to run: %s", request.Messages)
	}
	f.waitForOutcome("touch remote.txt", "Allowed by")
}

func TestClient_RemoteAnswersParallelRequestsInReverseOrder(t *testing.T) {
	f := startRemoteClient(t)
	request := f.runInTerminal(clienttest.Scenario{Turns: []clienttest.Turn{
		clienttest.NewToolTurn(clienttest.NewReadCall("one.txt"), clienttest.NewReadCall("two.txt")), {Text: "All done."},
	}}, []clienttest.Step{
		{Text: "Go.", Then: func() {
			first := f.waitForRequest("one.txt")
			f.pressButton(f.waitForRequest("two.txt"), "Allow")
			f.waitForOutcome("two.txt", "Allowed by")
			f.replyTo(first, "Not the first.")
		}},
		{WaitForText: "All done."},
	})
	assertContains(t, string(request.Messages), "second-content", "Not the first.")
	assertNotContains(t, string(request.Messages), "first-content")
}

func TestClient_RemoteSendsPlanBack(t *testing.T) {
	f := startRemoteClient(t)
	showPlan := clienttest.NewToolTurn(clienttest.ToolCall{Name: "ExitPlanMode", Input: "{}"})
	request := f.runInTerminal(clienttest.Scenario{Turns: []clienttest.Turn{{Text: "Planning."}, showPlan, {Text: "All done."}}}, []clienttest.Step{
		{Text: "Go.", WaitForText: "Planning.", Then: func() {
			var planPath string // the client chooses it
			f.WaitUntil("the plan's path", func() bool {
				transcripts, _ := filepath.Glob(filepath.Join(f.TranscriptsDir(), "*", "*.jsonl"))
				for _, path := range transcripts {
					planPath = regexp.MustCompile(`\.claude/plans/[\w-]+\.md`).FindString(readFile(f.Environment, path))
				}
				return planPath != ""
			})
			f.WriteFile(filepath.Join(f.UserHome, planPath), "1. Add a cart.\n")
		}},
		{Text: "Show it.", Then: func() {
			f.replyTo(f.waitForRequest("Add a cart."), "Add tests to it.")
			f.waitForOutcome("Add a cart.", "Denied by")
		}},
		{WaitForText: "All done."},
	}, "--permission-mode", "plan")
	assertContains(t, string(request.Messages), "Add tests to it.")
}

func TestClient_RemoteHoldsBackgroundSubagentUntilKeystroke(t *testing.T) {
	f := startRemoteClient(t)
	agent := clienttest.ToolCall{Name: "Agent", Input: `{"description":"Make files","prompt":"MAKE-FILES","subagent_type":"general-purpose"}`}
	f.runInTerminal(clienttest.Scenario{
		Turns:     []clienttest.Turn{clienttest.NewToolTurn(agent), {Text: "Started."}},
		Subagents: map[string][]clienttest.Turn{"MAKE-FILES": {newBashTurn("touch held.txt"), newBashTurn("touch released.txt"), {Text: "Made."}}},
	}, []clienttest.Step{
		{Text: "Go.", WaitForText: "Started.", Then: func() {
			f.pressButton(f.waitForRequest("touch held.txt"), "Allow")
			f.waitForRequest("touch released.txt")
		}},
		{Keys: []string{"x"}, Then: func() { f.waitForOutcome("touch released.txt", "Left to the terminal") }},
		{Keys: []string{"BSpace"}, WaitForText: "proceed"},
	})
	if !f.hasProjectFile("held.txt") || f.hasProjectFile("released.txt") {
		t.Error("expected only the allowed command to run")
	}
}
