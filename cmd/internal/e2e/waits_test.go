package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

func TestAlerts_ResumeCommandNamesConfigDirAndStoppedCalls(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	session := env.NewSession()
	configDir := filepath.Join(env.UserHome, "claude work")
	session.HookVars = []string{"CLAUDE_CONFIG_DIR=" + configDir}
	session.Start()
	session.SubmitPrompt("add a cart")
	session.BeginToolCall("Bash", object{"command": "cat .env"}).Deny("blocked")
	session.FinishTurn("Added.")
	session.End()
	env.RunCLI("sync")
	assertContains(t, strings.Join(getMessageTexts(bot), "\n"), "Title: add a cart", "Stopped by the guard: 1 call: Bash: cat .env (env-file)",
		"&& CLAUDE_CONFIG_DIR='"+configDir+"' claude --resume "+session.ID)
}

func TestSession_ScriptedRunWithoutSessionEndIsDoneOnlyAfterStop(t *testing.T) {
	env := newEnvironment(t)
	for _, test := range []struct {
		entrypoint string
		stopped    bool
		expected   events.Outcome
	}{{"sdk-cli", true, events.Done}, {"sdk-cli", false, events.Lost}, {"cli", true, events.Lost}} {
		session := env.NewSession()
		session.HookVars = []string{"CLAUDE_CODE_ENTRYPOINT=" + test.entrypoint}
		kill := startAgentProcess(env, session)
		session.Start()
		session.SubmitPrompt("add a cart")
		if test.stopped {
			session.FinishTurn("Added.")
		}
		kill()
		env.WaitUntil("the session to close", func() bool { return getSession(env, session.ID).State == store.Closed })
		if outcome := getSession(env, session.ID).Outcome; outcome != test.expected {
			t.Errorf("%+v: outcome = %s", test, outcome)
		}
	}
}

func TestSession_StopsWaitingWhileApprovedCommandRuns(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	startAgentProcess(env, session)
	statusPath := filepath.Join(env.UserHome, ".claude/sessions", strings.TrimPrefix(session.HookVars[0], "CLAUDE_PID=")+".json")
	setStatus := func(status string) {
		env.WriteFile(statusPath, fmt.Sprintf(`{"status":%q,"statusUpdatedAt":%d}`, status, time.Now().UnixMilli()))
	}
	session.SubmitPrompt("deploy")
	setStatus("busy")
	assertNoDecision(t, requestBash(session, "make deploy"))
	if listed := getSession(env, session.ID); listed.State != store.Waiting || listed.PendingQuestion != "Bash: make deploy" {
		t.Errorf("got %+v", listed)
	}
	setStatus("waiting")
	env.RunCLI("stop") // a new relay must continue to watch
	setStatus("busy")
	env.WaitUntil("the prompt to clear", func() bool { return getSession(env, session.ID).State == store.Working })
}

func TestAlerts_TeamSendsOnlyEndAlertOfLead(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	teammate := env.NewSession()
	teammate.Start()
	teammate.SubmitPrompt("Test the cart")
	teammate.AppendRecord("assistant", object{"teamName": "session-1", "agentName": "tester", "message": object{"content": "The tests pass."}})
	teammate.FinishTurn("Done.")
	teammate.End()
	lead := env.NewSession().RunSingleTurn("Lead the team", "Done.")
	env.RunCLI("sync")
	if texts := getMessageTexts(bot); len(texts) != 1 || !strings.Contains(texts[0], lead.ID[:8]) {
		t.Errorf("got %q", texts)
	}
}
