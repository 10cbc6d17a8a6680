package e2e

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

const geminiShellTool = "run_shell_command"

func TestGemini_GuardDeniesInItsProtocol(t *testing.T) {
	env := newEnvironment(t)
	blockDaemonStart(env)
	s := newGeminiSession(env, env.ProjectDir, 0)
	for _, test := range []struct {
		tool           string
		input          object
		expectedReason string
	}{
		{geminiShellTool, object{"command": "git push --force"}, `off = ["git-force-push"]`},
		{geminiShellTool, object{"command": "cat .env", "dir_path": "api"}, env.ProjectDir + "/api/.env"},
		{geminiShellTool, object{"command": "cat id_rsa", "dir_path": "../.ssh"}, "hookwake guard"},
		{geminiShellTool, object{"command": "rm -rf *", "dir_path": "."}, "hookwake guard"},
		{geminiShellTool, object{"command": "rm -rf *", "dir_path": "build"}, ""},
		{"write_file", object{"file_path": "api/../.env", "content": "A=1"}, "rule env-file"},
		{"replace", object{"file_path": "../.hookwake/config.toml"}, "rule hookwake-home"},
		{"read_file", object{"file_path": ".env"}, "rule env-file"},
		{"read_file", object{"file_path": ".env.example"}, ""},
		{"read_many_files", object{"include": []string{"README.md", ".env"}}, "rule env-file"},
		{"read_many_files", object{"include": []string{"**/.env*"}}, "rule env-file"},
		{"read_many_files", object{"include": []string{"**/*.go"}}, ""},
		{"grep_search", object{"pattern": "KEY", "include_pattern": ".env"}, "rule env-file"},
		{"grep_search", object{"pattern": "KEY", "dir_path": "../.ssh"}, "hookwake guard"},
		{"grep_search", object{"pattern": ".env", "dir_path": "src"}, ""},
		{"glob", object{"pattern": "**/.env"}, ""},
		{"list_directory", object{"dir_path": "."}, ""},
		{"mcp_files_read_file", object{"path": ".env"}, "rule env-file"},
	} {
		output := s.fireHook("BeforeTool", object{"tool_name": test.tool, "tool_input": test.input})
		isDenied := gjson.Get(output, "decision").Str == "deny"
		if isDenied != (test.expectedReason != "") || !isDenied && output != "" || !strings.Contains(gjson.Get(output, "reason").Str, test.expectedReason) {
			t.Errorf("for %s %v got %q, expected the reason %q", test.tool, test.input, output, test.expectedReason)
		}
	}
	// The payload is truncated, and the command names no source.
	output := env.RunHook(`{"cwd":"/app","hook_event_name":"BeforeTool","tool_name":"run_shell_command","tool_input":{"command":"cat .env`).Stdout
	assertContains(t, output, `"decision":"deny"`)
}

func TestGemini_CallsWithoutIDCountOnce(t *testing.T) {
	for name, readsTranscriptFirst := range map[string]bool{"hooks first": false, "transcript first": true} {
		t.Run(name, func(t *testing.T) {
			env := startDaemonAndWait(newEnvironment(t))
			s := newGeminiSession(env, env.ProjectDir, 0)
			s.submitPrompt("Build it.")
			calls := s.scheduleCalls(geminiShellTool, object{"command": "make"}, object{"command": "make"}, object{"command": "cat .env"})
			if readsTranscriptFirst {
				env.RunCLI("sync")
			} else {
				env.RunCLI("stop")
				defer blockDaemonStart(env)()
			}
			for _, call := range calls {
				call.fireBeforeHook()
			}
			calls[0].succeed("Output: built", "")
			env.RunCLI("sync")
			calls[1].succeed("Output: broken\nExit Code: 2", "")
			calls[2].appendResult("error", object{"error": "Tool execution blocked: hookwake guard"})
			s.finishTurn("One build failed.", "One bu ild failed.")
			got := getDetail(env, s.id)
			if got.Prompts != 1 || got.ToolCalls != 3 || got.Failures != 1 || got.RefusedCalls != 1 || got.Tools[geminiShellTool] != 3 ||
				got.Tokens != computeGeminiTokens(2) || got.LastReply != "One build failed." {
				t.Errorf("got %+v", got)
			}
			var kinds []string
			for _, entry := range gjson.Get(env.RunCLI("show", s.id, "--json"), "entries").Array() {
				kinds = append(kinds, entry.Get("kind").Str+entry.Get("hook_outputs.pre_tool_use.action").Str)
			}
			const expected = "prompt tool_callcontinue tool_callcontinue tool_calldeny tool_result tool_result tool_result reply"
			if actual := strings.Join(kinds, " "); actual != expected {
				t.Errorf("entries = %s, expected %s", actual, expected)
			}
		})
	}
}

func TestGemini_AlertsOnDialogErrorAndEnd(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	startDaemonAndWait(env)
	s := newGeminiSession(env, env.ProjectDir, 0)
	s.fireHook("SessionStart", object{"source": "resume", "transcript_path": s.path + "-temporary.jsonl"})
	s.submitPrompt("Deploy it.")
	calls := s.scheduleCalls(geminiShellTool, object{"command": "make deploy"}, object{"command": "ls"})
	calls[0].fireBeforeHook()
	calls[1].fireBeforeHook()
	s.fireHook("Notification", object{"notification_type": "ToolPermission", "message": "Confirm", "details": object{"type": "exec", "command": "make deploy"}})
	env.WaitUntil("the alert of the dialog", func() bool { return len(bot.Messages()) == 1 })
	assertContains(t, getMessageTexts(bot)[0], "make deploy")

	// No hook reports that the user pressed Escape.
	calls[0].appendResult("cancelled", object{"error": "[Operation Cancelled] Reason: User denied execution."})
	s.appendMessage("info", "Request cancelled.")
	if got := getDetail(env, s.id); got.State != store.Idle || got.RefusedCalls != 1 {
		t.Errorf("after Escape got %+v", got)
	}

	s.submitPrompt("Again.")
	s.appendMessage("error", "[API Error: quota exceeded]")
	s.fireHook("AfterAgent", object{"prompt_response": "[no response text]"})
	env.WaitUntil("the alert of the error", func() bool { return len(bot.Messages()) == 2 })
	assertContains(t, getMessageTexts(bot)[1], "Turn failed", "quota exceeded")

	s.submitPrompt("Once more.")
	s.finishTurn("It is deployed.", " Looking. \nIt is dep loyed.")
	for range 3 {
		s.fireHook("SessionEnd", object{"reason": "exit"})
	}
	env.WaitUntil("the alert of the end", func() bool { return len(bot.Messages()) >= 3 })
	got := getDetail(env, s.id)
	if texts := getMessageTexts(bot); len(texts) != 3 || len(listEvents(env, events.SessionClosed)) != 1 || got.Outcome != events.Done || got.Prompts != 3 {
		t.Errorf("got %+v and the alerts %q", got, texts)
	}
	assertContains(t, getMessageTexts(bot)[2], "It is deployed.", "gemini --resume "+s.id)
}

func TestGemini_SharesRulesWithClaudeCode(t *testing.T) {
	env := startDaemonAndWait(newEnvironment(t))
	s := newGeminiSession(env, env.ProjectDir, 0)
	s.appendMessage("user", "<hook_context>From now on always use yarn.</hook_context>")
	s.submitPrompt("From now on always use pnpm in scripts.\n--- Content from referenced files ---\nFrom now on always use spaces.")
	s.finishTurn("Understood.", "Understood.")
	env.NewSession().RunSingleTurn("From now on always write tests in Go.", "Understood.")
	if memories := listMemories(env); len(memories) != 2 {
		t.Errorf("got %+v, expected the two typed rules", memories)
	}
	assertContains(t, startAndGetBriefing(env.NewSession()), "always use pnpm")
	output := newGeminiSession(env, env.ProjectDir, 0).fireHook("SessionStart", object{"source": "startup"})
	assertContains(t, gjson.Get(output, "hookSpecificOutput.additionalContext").Str, "always write tests in Go")
}

func TestGemini_CommitsOnlyItsOwnChanges(t *testing.T) {
	f := newCheckpointFixture(t, "")
	s := newGeminiSession(f.Environment, f.repo.Dir, 0)
	s.fireHook("SessionStart", object{"source": "startup"})
	s.submitPrompt("Generate the files.")
	f.RunCLI("sync")
	denied := s.scheduleCalls(geminiShellTool, object{"command": "cat .env"})[0]
	denied.fireBeforeHook()
	denied.appendResult("error", object{"error": "Tool execution blocked: hookwake guard"})
	f.runScript("sleep 0.1; echo mine >notes.txt; sleep 0.1")
	calls := s.scheduleCalls(geminiShellTool, object{"command": "./generate"}, object{"command": "true"})
	calls[0].fireBeforeHook()
	calls[1].fireBeforeHook()
	calls[1].succeed("Output: (empty)", "")
	f.runScript("sleep 0.1; echo generated >src/c.txt; sleep 0.1")
	calls[0].succeed("Output: (empty)", "")
	edit := s.scheduleCalls("write_file", object{"file_path": "src/b.txt", "content": "B\n"})[0]
	edit.fireBeforeHook()
	f.runScript("echo B >src/b.txt")
	edit.succeed("Successfully overwrote file", object{"originalContent": "b\n", "newContent": "B\n"})
	s.finishTurn("Done.", "Done.")
	s.fireHook("SessionEnd", object{"reason": "exit"})
	f.RunCLI("sync")
	assertContains(t, f.RunCLI("actions"), "notes.txt: ambiguous")
	f.RunCLI("actions", "run", s.id, "--partial")
	f.assertText(f.repo.RunGit("show", "--format=", "--name-only"), "src/b.txt\nsrc/c.txt")
	f.RunCLI("undo", s.id, "--yes")
	f.assertText(f.repo.ReadFile("src/b.txt")+f.repo.ReadFile("src/c.txt")+f.repo.ReadFile("notes.txt"), "b\nmine\n")
}
