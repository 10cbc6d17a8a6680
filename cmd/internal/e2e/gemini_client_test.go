package e2e

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
	"github.com/hookwake/hookwake/events"
)

func TestGeminiClient_IsRecordedGuardedBriefedAndAlerted(t *testing.T) {
	gemini := clienttest.NewGemini()
	gemini.RequireExecutable(t)
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	env.RunCLI("install", "--source", "gemini")
	env.NewSession().RunSingleTurn("From now on always use pnpm in scripts.", "The lockfile is migrated.")
	env.WaitUntil("the alert of the Claude Code session", func() bool { return len(bot.Messages()) == 1 })
	env.RunCLI("sync")
	env.WriteFile(env.ProjectDir+"/api/.env", "HARMLESS=never-read\n")
	options := clienttest.Options{Home: env.UserHome, Dir: env.ProjectDir}
	newTurn := func(tool string, input object) clienttest.Turn {
		encoded, err := json.Marshal(input)
		env.RequireNoError(err)
		return clienttest.NewToolTurn(clienttest.ToolCall{Name: tool, Input: string(encoded)})
	}
	result := gemini.Run(t, options, []string{"-p", "Write the cart."},
		newTurn(geminiShellTool, object{"command": "cat .env", "dir_path": "api"}),
		newTurn(geminiShellTool, object{"command": "git push --force"}), // the project is no repository
		newTurn(geminiShellTool, object{"command": "cat missing.txt"}),
		newTurn("write_file", object{"file_path": "cart.py", "content": "x = 1\n"}),
		newTurn("mcp_hookwake_add_memory", object{"text": "The cart rounds prices to whole cents."}),
		newTurn("mcp_hookwake_search", object{"query": "lockfile"}),
		clienttest.Turn{Text: "The cart is written."})
	lastRequest := string(result.Requests[len(result.Requests)-1])
	assertContains(t, string(result.Requests[0]), "always use pnpm")
	assertContains(t, lastRequest, "rule env-file", "allow it with off", "is migrated")
	assertNotContains(t, lastRequest, "never-read", "not recording this session")

	env.WaitUntil("the alert", func() bool { return len(bot.Messages()) == 2 })
	got := getDetail(env, "last")
	if got.Source != "gemini" || got.Prompts != 1 || got.ToolCalls != 6 || got.RefusedCalls != 2 || got.Failures != 1 || got.FilesChanged != 1 ||
		got.Tokens != computeGeminiTokens(7) || got.Outcome != events.Done || got.Attendance != events.Unattended || got.Title != "Write the cart." {
		t.Errorf("got %+v", got)
	}
	assertContains(t, getMessageTexts(bot)[1], "gemini --resume "+got.ID, "cart.py", "The cart is written.", "$")
	assertContains(t, env.RunCLI("memories", "--json"), "whole cents", got.ID)

	env.RequireNoError(os.Remove(got.Transcript))
	env.RunCLI("resume", got.ID)
	resumed := gemini.Run(t, options, []string{"--resume", got.ID, "-p", "Go on."}, clienttest.Turn{Text: "Nothing is left."})
	assertContains(t, string(resumed.Requests[0]), "The cart is written.")
	expected := snapshotQueries(env)
	env.RunCLI("rebuild")
	if got = getDetail(env, got.ID); snapshotQueries(env) != expected || got.Prompts != 2 || got.ToolCalls != 6 || got.Tokens != computeGeminiTokens(8) {
		t.Errorf("after the resume and a rebuild got %+v", got)
	}
}
