package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/workers/actions/actionstest"
)

func newClientEnvironment(t *testing.T) *testenv.Environment {
	if os.Getenv(clienttest.ClientVariable) == "" {
		t.Skip(clienttest.ClientVariable + " is not set")
	}
	env := newEnvironment(t)
	env.RequireNoError(os.Remove(env.ClientPath))
	env.RequireNoError(os.Symlink(os.Getenv(clienttest.ClientVariable), env.ClientPath))
	return env
}

func newSinglePromptScenario(prompt string, turns ...clienttest.Turn) clienttest.Scenario {
	return clienttest.Scenario{Runs: []clienttest.Run{{Prompt: prompt}}, Turns: turns}
}

func getLastRequest(result clienttest.Result) clienttest.Request {
	return result.Requests[clienttest.MainThread][len(result.Requests[clienttest.MainThread])-1]
}

func TestClient_SessionIsRecordedAndAlerted(t *testing.T) {
	for name, setUp := range map[string]func(*testenv.Environment) *testenv.Environment{"embedded": func(env *testenv.Environment) *testenv.Environment { return env }, "separate processes": startSeparateProcesses} {
		t.Run(name, func(t *testing.T) {
			env := newClientEnvironment(t)
			bot := startTelegramMock(t, env, "")
			setUp(env).RunCLI("install")
			if name == "embedded" {
				env.RunCLI("stop") // so that the client's first hook starts it
			}
			scenario := newSinglePromptScenario("Write the cart.", clienttest.NewToolTurn(clienttest.NewWriteCall("cart.py", "x = 1\n")), clienttest.NewToolTurn(clienttest.NewBashCall("cat .env")), clienttest.Turn{Text: "The cart is written."})
			scenario.Files = map[string]string{".env": "HARMLESS=never-read\n"}
			request := getLastRequest(clienttest.RunScenario(t, clienttest.Options{Home: env.UserHome, Dir: env.ProjectDir}, scenario))
			env.WaitUntil("the alert", func() bool { return len(bot.Messages()) > 0 })
			got := getSession(env, request.SessionID)
			if got.Prompts != 1 || got.ToolCalls != 2 || got.Tokens.Input != 300 || got.Outcome != events.Done || len(bot.Messages()) != 1 {
				t.Errorf("got %+v and %q", got, getMessageTexts(bot))
			}
			assertContains(t, getMessageTexts(bot)[0], got.ID[:8], "shop", "cart.py", "The cart is written.")
			assertContains(t, string(request.Messages), "env-file")
			assertNotContains(t, string(request.Messages), "never-read")
			expected := snapshotQueries(env)
			env.RunCLI("rebuild")
			if snapshotQueries(env) != expected || len(bot.Messages()) != 1 {
				t.Error("the rebuild changed a query result or sent an alert")
			}
		})
	}
}

func TestClient_ContextsMatchAPIRequests(t *testing.T) {
	for _, scenario := range clienttest.NewScenarios() {
		t.Run(scenario.Name, func(t *testing.T) {
			env := newClientEnvironment(t)
			env.RunCLI("install")
			result := clienttest.RunScenario(t, clienttest.Options{Home: env.UserHome, Dir: env.ProjectDir}, scenario)
			env.RunCLI("sync")
			killedInput := map[string]int64{"killed": 100}[scenario.Name]
			assertUsageEqualsCostState(t, env, readFile(env, result.FindTranscript(t, getLastRequest(result))), killedInput)
			env.RequireNoError(os.RemoveAll(env.TranscriptsDir()))
			delete(result.Requests, clienttest.AuxiliaryThread)
			for _, requests := range result.Requests {
				requestCounts := map[string]int{}
				for _, request := range requests {
					requestCounts[request.SessionID]++
					got := env.RunCLI("context", request.SessionID, "--agent", request.AgentID, "--at", strconv.Itoa(requestCounts[request.SessionID]))
					assertSameMessages(t, got, string(redact.JSON(request.Messages)))
				}
				assertNotContains(t, env.RunCLI("context", requests[0].SessionID, "--agent", requests[0].AgentID, "--verify"), "reconstructed")
			}
		})
	}
}

func TestClient_PluginRecordsEachEventOnce(t *testing.T) {
	env := newClientEnvironment(t)
	plugin := filepath.Join(env.UserHome, "plugin")
	env.RequireNoError(os.CopyFS(plugin+"/.claude-plugin", os.DirFS("../../../.claude-plugin")))
	env.WriteFile(plugin+"/hooks/hooks.json", readFile(env, "../../../hooks/hooks.json"))
	env.WriteFile(plugin+"/hooks/register.js", readFile(env, "../../../hooks/register.js"))
	env.RequireNoError(exec.Command("cp", "-R", binDir, plugin+"/bin").Run())
	options := clienttest.Options{Home: env.UserHome, Dir: env.ProjectDir, PluginDirs: []string{plugin}}
	for range 2 {
		session := getLastRequest(clienttest.RunScenario(t, options, newSinglePromptScenario("Hello.", clienttest.NewToolTurn(clienttest.NewBashCall("true")), clienttest.Turn{Text: "Hi."}))).SessionID
		var kinds []string
		for _, e := range listEvents(env, "", session) {
			if name, hook := e.Kind.HookName(); hook {
				kinds = append(kinds, name)
			}
		}
		if expected := strings.Fields("SessionStart UserPromptSubmit PreToolUse PostToolUse Stop SessionEnd"); !slices.Equal(kinds, expected) {
			t.Errorf("got %v", kinds)
		}
		env.RunCLI("install", "--no-import")
	}
}

func TestClient_IsContinuedOnceByTriageGate(t *testing.T) {
	env := newClientEnvironment(t)
	env.RunCLI("install", "--triage-gate")
	result := clienttest.RunScenario(t, clienttest.Options{Home: env.UserHome, Dir: env.ProjectDir}, newSinglePromptScenario("Which cache?",
		// The client creates its transcript shortly after the prompt, and the gate allows a stop if there is no
		// transcript.
		clienttest.Turn{Text: "We decided to use Redis because it is already deployed.", BlockDelay: time.Second},
		clienttest.Turn{Text: "Noted. We decided to use Postgres because we need joins."}, clienttest.Turn{Text: "One too many."}))
	if got := len(result.Requests[clienttest.MainThread]); got != 2 {
		t.Fatalf("%d requests", got)
	}
	assertContains(t, string(getLastRequest(result).Messages), "Stop hook feedback")
}

func TestClient_CompletesTaskThroughActions(t *testing.T) {
	env := newClientEnvironment(t)
	repo := actionstest.New(t)
	bot := startTelegramMock(t, env, formatActionsConfig(repo, allActions))
	env.RunCLI("install")
	clienttest.RunScenario(t, clienttest.Options{Home: env.UserHome, Dir: repo.Dir, Env: getRepoVars(repo)},
		newSinglePromptScenario("Finish the task.", clienttest.NewToolTurn(clienttest.NewWriteCall("src/round.go", "package price\n")), clienttest.Turn{Text: "Finished."}))
	env.RunCLI("sync")
	assertContains(t, repo.RunGit("show", "--name-only", "--no-renames"), actionstest.TaskID, "Hookwake-Session", "src/round.go", "queue.yaml", actionstest.CompletedDir)
	assertContains(t, repo.RunGit("show", "--", "queue.yaml"), `+    status: "completed"`)
	assertContains(t, strings.Join(getMessageTexts(bot), ""), "Task completed: "+actionstest.TaskID, "Commit: "+repo.RunGit("rev-parse", "HEAD")[:8], actionstest.ArchivedDir, "Reasoning")
	if status := repo.RunGit("status", "--short"); status != "" || repo.ReadFile(actionstest.ActiveDir+"/task.md") != "" {
		t.Errorf("status: %s", status)
	}
}

func TestClient_CommitsInEnteredWorktree(t *testing.T) {
	env := newClientEnvironment(t)
	repo := actionstest.New(t)
	env.WriteConfig("%s", formatActionsConfig(repo, `["commit"]`))
	env.RunCLI("install")
	const tree = ".claude/worktrees/side"
	clienttest.RunScenario(t, clienttest.Options{Home: env.UserHome, Dir: repo.Dir}, newSinglePromptScenario("Work in a worktree.",
		clienttest.NewToolTurn(clienttest.ToolCall{Name: "EnterWorktree", Input: `{"name":"side"}`}), clienttest.NewToolTurn(clienttest.NewWriteCall(tree+"/new.txt", "new\n")), clienttest.Turn{Text: "Done."}))
	env.RunCLI("sync")
	assertContains(t, repo.RunGit("-C", tree, "show", "--name-only"), "Hookwake-Session", "new.txt")
	if countCommits(repo) != 0 {
		t.Error("the first work tree got a commit")
	}
}

func TestClient_CompactionIsBlockedOnceByReasoningGate(t *testing.T) {
	env := newClientEnvironment(t)
	repo := actionstest.New(t)
	repo.WriteFile(actionstest.RunDir+"/THOUGHTS.md", "# Thoughts\n")
	env.RunCLI("install", "--reasoning-gate")
	compact := clienttest.Run{Prompt: "/compact", Args: []string{"--continue"}}
	result := clienttest.RunScenario(t, clienttest.Options{Home: env.UserHome, Dir: repo.Dir, Env: getRepoVars(repo)}, clienttest.Scenario{
		Runs:  []clienttest.Run{{Prompt: "Hello."}, compact, compact},
		Turns: []clienttest.Turn{{Text: "Hi."}, {Text: "<summary>A greeting.</summary>", IsCompaction: true}},
	})
	env.RunCLI("sync")
	assertContains(t, fmt.Sprint(result.Runs[1]), "Reasoning Log")
	assertNotContains(t, fmt.Sprint(result.Runs[2]), "Reasoning Log")
	assertContains(t, env.RunCLI("show", "last", "--json"), `"compactions":1`)
}

func TestClient_IsReportedAsLostWhenKilled(t *testing.T) {
	env := newClientEnvironment(t)
	bot := startTelegramMock(t, env, "")
	env.RunCLI("install")
	scenario := newSinglePromptScenario("Wait.", clienttest.NewToolTurn(clienttest.NewBashCall("touch started; sleep 3")))
	scenario.Runs[0].Signal = &clienttest.Signal{Signal: syscall.SIGKILL, File: "started"}
	clienttest.RunScenario(t, clienttest.Options{Home: env.UserHome, Dir: env.ProjectDir}, scenario)
	env.WaitUntil("the alert", func() bool { return len(bot.Messages()) > 0 })
	assertContains(t, getMessageTexts(bot)[0], "Session ended: lost")
}
