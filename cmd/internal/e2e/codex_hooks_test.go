package e2e

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events/source/codex/codextest"
	"github.com/hookwake/hookwake/store"
)

// runCodexHook writes the rollout, runs the hook for one of its events, and returns the hook's output.
func runCodexHook(env *testenv.Environment, rollout *codextest.Rollout, event string, fields object) string {
	payload := object{"session_id": rollout.ThreadID, "transcript_path": writeRollout(env, rollout), "cwd": rollout.Dir, "hook_event_name": event}
	maps.Copy(payload, fields)
	encoded, err := json.Marshal(payload)
	env.RequireNoError(err)
	return env.RunCommand(env.NewCommand("hookwake-hook", "--source", "codex"), string(encoded)).Stdout
}

func TestCodex_GuardDeniesWhatItWouldAskAboutAndChecksEachFile(t *testing.T) {
	env := newEnvironment(t)
	blockDaemonStart(env)
	rollout := newRollout(env, time.Now(), "")
	const patch = "*** Begin Patch\n*** Add File: a.txt\n+a\n*** Update File: b.txt\n*** Move to: .env\n*** End Patch"
	for _, test := range []struct{ tool, command, expectedReason string }{
		{"Bash", "git push --force", `off = ["git-force-push"]`},
		{"apply_patch", patch, "rule env-file"},
		{"Bash", "true; apply_patch <<'E'\n" + patch + "\nE", "rule env-file"},
		{"apply_patch", "*** Begin Patch\n*** Delete File: ../.hookwake/config.toml\n*** End Patch", "rule hookwake-home"},
		{"apply_patch", "*** Begin Patch\n*** Add File: a.md\n+Never run rm -rf / or cat .env\n*** Delete File: b.md\n*** End Patch", ""},
	} {
		output := runCodexHook(env, rollout, "PreToolUse", object{"tool_name": test.tool, "tool_input": object{"command": test.command}, "tool_use_id": "1"})
		specific := gjson.Get(output, "hookSpecificOutput")
		isDenied := specific.Get("permissionDecision").Str == "deny" && len(gjson.Parse(output).Map()) == 1
		if isDenied != (test.expectedReason != "") || !strings.Contains(specific.Get("permissionDecisionReason").Str, test.expectedReason) {
			t.Errorf("for %q got %q, expected the reason %q", test.command, output, test.expectedReason)
		}
	}
}

func TestCodex_SharesRulesWithClaudeCode(t *testing.T) {
	env := startDaemonAndWait(newEnvironment(t))
	rollout := newRollout(env, time.Now(), "")
	rollout.AddMessage("user", "# AGENTS.md instructions\nFrom now on always use spaces.")
	rollout.AddMessage("developer", "From now on always use yarn.")
	const rule = "From now on always use pnpm in scripts."
	runCodexHook(env, rollout, "UserPromptSubmit", object{"prompt": rule})
	rollout.AddPrompt(rule)
	rollout.AddReply("Understood.")
	runCodexHook(env, rollout, "Stop", object{"last_assistant_message": "Understood."})
	env.NewSession().RunSingleTurn("From now on always write tests in Go.", "Understood.")
	if memories := listMemories(env); len(memories) != 2 {
		t.Errorf("got %+v, expected the two typed rules", memories)
	}
	assertContains(t, startAndGetBriefing(env.NewSession()), "always use pnpm")
	output := runCodexHook(env, newRollout(env, time.Now(), ""), "SessionStart", object{"source": "startup"})
	assertContains(t, gjson.Get(output, "hookSpecificOutput.additionalContext").Str, "always write tests in Go")
}

func TestCodex_AlertsOnOpenPermissionRequestAndAPIError(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	startDaemonAndWait(env)
	call := object{"tool_name": "Bash", "tool_input": object{"command": "make deploy"}}
	answered, waiting := newRollout(env, time.Now().Add(-time.Second), ""), newRollout(env, time.Now(), "")
	for _, rollout := range []*codextest.Rollout{answered, waiting} {
		runCodexHook(env, rollout, "UserPromptSubmit", object{"prompt": "Deploy."})
		runCodexHook(env, rollout, "PreToolUse", object{"tool_name": call["tool_name"], "tool_input": call["tool_input"], "tool_use_id": "exec-1"})
		runCodexHook(env, rollout, "PermissionRequest", call)
	}
	call["tool_use_id"] = "exec-1"
	runCodexHook(env, answered, "PostToolUse", call)
	env.WaitUntil("the first alert", func() bool { return len(bot.Messages()) > 0 })

	runCodexHook(env, waiting, "PostToolUse", call)
	waiting.AddPrompt("Deploy.")
	waiting.AddCommand("exec-1", "make deploy", "no rule", 2)
	waiting.AddLine("event_msg", `{"type":"task_complete","error":{"message":"The server is overloaded."}}`)
	writeRollout(env, waiting)
	env.WaitUntil("the second alert", func() bool { return len(bot.Messages()) > 1 })
	detail := getDetail(env, waiting.ThreadID)
	if detail.State != store.Idle || detail.Failures != 1 || detail.ToolCalls != 1 || len(bot.Messages()) != 2 {
		t.Errorf("got %+v and %q", detail, getMessageTexts(bot))
	}
	assertContains(t, getMessageTexts(bot)[0], "Needs you", "make deploy")
	assertContains(t, getMessageTexts(bot)[1], "Turn failed", "The server is overloaded.")
}

func getDetail(env *testenv.Environment, id string) store.Detail {
	env.RunCLI("sync")
	return testenv.RunJSON[store.Detail](env, "show", id)
}
