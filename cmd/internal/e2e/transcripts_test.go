package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/pricing"
)

type usageReport struct {
	Rows  []map[string]any
	Total struct {
		events.Tokens
		pricing.Cost
	}
}

func TestImport_MatchesExpectedCountsOfPublicTranscripts(t *testing.T) {
	dir := getTestDataPath(t, "transcripts")
	env := newEnvironment(t)
	type sessionCounts struct {
		Prompts       int   `json:"human_prompts"`
		SlashCommands int   `json:"slash_commands"`
		ShellEscapes  int   `json:"shell_escapes"`
		Interrupts    int   `json:"interrupts"`
		Compactions   int   `json:"compactions"`
		ToolCalls     int   `json:"tool_calls"`
		Messages      int   `json:"api_messages"`
		Input         int64 `json:"input_tokens"`
		Output        int64 `json:"output_tokens"`
		CacheCreation int64 `json:"cache_creation_input_tokens"`
		CacheRead     int64 `json:"cache_read_input_tokens"`
	}
	var expected struct {
		Sessions map[string]sessionCounts
		Total    sessionCounts
	}
	env.RequireNoError(json.Unmarshal([]byte(readFile(env, dir+"/expected.json")), &expected))
	env.RunCLI("import", dir)
	assertContains(t, env.RunCLI("import", dir+"/projects"), "Nothing new")
	for id, expectedCounts := range expected.Sessions {
		detail := testenv.RunJSON[store.Detail](env, "show", id)
		tokens := detail.Tokens
		got := sessionCounts{detail.Prompts, detail.SlashCommands, detail.ShellEscapes, detail.Interrupts, detail.Compactions, detail.ToolCalls, detail.APIMessages, tokens.Input, tokens.Output, tokens.CacheCreation, tokens.CacheRead}
		if got != expectedCounts {
			t.Errorf("%s: got %+v, expected %+v", id, got, expectedCounts)
		}
		env.RunCLI("context", id)
		assertNotContains(t, env.RunCLI("show", id, "--full"), "\x1b")
	}
	total := testenv.RunJSON[usageReport](env, "usage").Total
	if len(listSessions(env)) != len(expected.Sessions) || total.Output != expected.Total.Output || total.CacheRead != expected.Total.CacheRead || len(total.Unpriced) > 0 {
		t.Errorf("%d sessions, and in all %+v", len(listSessions(env)), total)
	}
}

func TestContext_MatchesCapturedRequests(t *testing.T) {
	runs, _ := filepath.Glob(getTestDataPath(t, "captures") + "/*/messages.json")
	for _, run := range runs {
		t.Run(filepath.Base(filepath.Dir(run)), func(t *testing.T) {
			env := newEnvironment(t)
			env.RunCLI("import", filepath.Join(filepath.Dir(run), "transcript.jsonl"))
			assertSameMessages(t, env.RunCLI("context", "last", "--at", "last"), readFile(env, run))
		})
	}
	if len(runs) == 0 {
		t.Fatal("no captures")
	}
}

// assertSameMessages compares two messages arrays as the client's hashes do: it ignores cache_control, and treats
// string content as one text block.
func assertSameMessages(t *testing.T, got, expected string) {
	t.Helper()
	canonicalize := func(array string) string {
		var messages []map[string]any
		if err := json.Unmarshal([]byte(array), &messages); err != nil {
			t.Fatal(err)
		}
		for _, m := range messages {
			if text, ok := m["content"].(string); ok {
				m["content"] = []any{object{"type": "text", "text": text}}
			}
			for _, block := range m["content"].([]any) {
				delete(block.(object), "cache_control")
			}
		}
		data, _ := json.Marshal(messages)
		return string(data)
	}
	got = canonicalize(got)
	expected = canonicalize(expected)
	if got != expected {
		t.Errorf("got\n%.3000s\nexpected\n%.3000s", got, expected)
	}
}

func buildAssistantRecord(id string, output int) object {
	return object{"message": object{
		"id": id, "role": "assistant", "model": "claude-sonnet-4-5", "content": []object{{"type": "text", "text": "part"}},
		"usage": object{"input_tokens": 5, "output_tokens": output},
	}}
}

func TestUsage_CountsMessageOnceWithLargestOutput(t *testing.T) {
	env := startDaemonAndWait(newEnvironment(t))
	session := env.NewSession()
	session.Start()
	for _, output := range []int{1, 3, 427, 427, 2} {
		session.AppendRecord("assistant", buildAssistantRecord("msg_1", output))
		env.RunCLI("sync")
	}
	env.RunCLI("import")
	if got := getSession(env, session.ID).Tokens; got != (events.Tokens{Input: 5, Output: 427}) {
		t.Errorf("got %+v", got)
	}
}

func TestUsage_ExcludesHistoryInheritedByFork(t *testing.T) {
	for _, forkFirst := range []bool{false, true} {
		t.Run(fmt.Sprint("fork first ", forkFirst), func(t *testing.T) {
			env := newEnvironment(t)
			parent := env.NewSession()
			parent.HooksDisabled = true
			parent.RunSingleTurn("From now on always use tabs", "Yes.")
			fork := parent.Fork()
			fork.SubmitPrompt("another way")
			fork.AppendText("Here.")
			if forkFirst {
				env.RunCLI("import", fork.TranscriptPath)
			}
			env.RunCLI("import")
			if getSession(env, parent.ID).Tokens != parent.TotalTokens || getSession(env, fork.ID).Tokens != fork.TotalTokens {
				t.Errorf("got %+v", listSessions(env))
			}
			if memories := testenv.RunJSON[[]store.Memory](env, "memories"); len(memories) != 1 {
				t.Errorf("memories: %+v", memories)
			}
			assertContains(t, env.RunCLI("context", fork.ID), "always use tabs", "another way")
			assertContains(t, env.RunCLI("forget", parent.ID, "--yes"), "session "+fork.ID)
			if memories := listMemories(env); len(memories) != 0 {
				t.Errorf("the fork kept %+v", memories)
			}
		})
	}
}

func TestLateReply_IsUsedImmediatelyAndCountedOnce(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	session := startDaemonAndWait(env).NewSession()
	session.Start()
	session.SubmitPrompt("Which cache?")
	const replyText = "We decided to use Redis because it is already deployed."
	session.FireHook("Stop", object{"last_assistant_message": replyText})
	session.End()
	env.RunCLI("sync")
	assertContains(t, strings.Join(getMessageTexts(bot), ""), replyText)
	assertContains(t, env.RunCLI("memories"), replyText)
	session.AppendText(replyText)
	if got := getSession(env, session.ID); got.Tokens != session.TotalTokens || strings.Count(env.RunCLI("show", session.ID), replyText) != 1 || len(bot.Messages()) != 1 {
		t.Errorf("got %+v\n%s", got, env.RunCLI("show", session.ID))
	}
}

func TestRelay_DelaysTurnMarkerUntilTranscriptHasReply(t *testing.T) {
	env := startDaemonAndWait(newEnvironment(t))
	session := env.NewSession()
	session.SubmitPrompt("hello")
	env.RunCLI("sync")
	session.FireHook("Stop", object{"last_assistant_message": "Late."})
	time.Sleep(100 * time.Millisecond) // test input: the transcript is written after the Stop hook
	session.AppendText("Late.")
	if all := listEvents(env, ""); all[len(all)-1].Kind != events.TurnSettled || all[len(all)-2].Kind != events.TranscriptChunk {
		t.Errorf("got %s", env.RunCLI("events"))
	}
}

func TestRelay_HandlesMovedRewrittenAndDeletedTranscript(t *testing.T) {
	env := startDaemonAndWait(newEnvironment(t))
	session := env.NewSession()
	originalPath := session.TranscriptPath
	session.Start()
	session.SubmitPrompt("first")
	session.FinishTurn("one")
	env.RunCLI("sync")

	// The hook payloads still contain the old path.
	session.TranscriptPath = filepath.Join(env.TranscriptsDir(), "-elsewhere", session.ID+".jsonl")
	env.WriteFile(session.TranscriptPath, readFile(env, originalPath))
	env.RequireNoError(os.Remove(originalPath))
	session.HooksDisabled = true
	session.SubmitPrompt("second")
	session.AppendText("two")
	if got := getSession(env, session.ID); got.Tokens != session.TotalTokens || got.Prompts != 2 {
		t.Errorf("after the move: %+v", got)
	}
	env.WriteFile(session.TranscriptPath, `{"type":"summary","summary":"a new first line"}`+"\n"+readFile(env, session.TranscriptPath))
	session.SubmitPrompt("third")
	session.AppendText("three")
	env.RunCLI("sync")
	env.RunCLI("import")
	env.RequireNoError(os.RemoveAll(env.TranscriptsDir()))
	env.RunCLI("rebuild")
	if got := listSessions(env); len(got) != 1 || got[0].Tokens != session.TotalTokens || got[0].Prompts != 3 {
		t.Errorf("after the rewrite: %+v", got)
	}
	if messages := testenv.RunJSON[[]object](env, "context", session.ID); len(messages) != 6 {
		t.Errorf("context: %v", messages)
	}
}

func TestImport_HandlesHugeTruncatedAndInvalidLines(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	session.HooksDisabled = true
	for _, size := range []int{500 << 10, 15 << 20} {
		image := object{"type": "image", "source": object{"type": "base64", "data": strings.Repeat("iVBO", size/4)}}
		session.AppendRecord("user", object{"message": object{"role": "user", "content": []object{image}}})
		session.AppendText("I see it.")
	}
	content := strings.ReplaceAll(readFile(env, session.TranscriptPath), "\n", "\r\n")
	last := `{"type":"user","uuid":"last","sessionId":"` + session.ID + `","message":{"role":"user","content":"the end"}}`
	env.WriteFile(session.TranscriptPath, "\ufeff"+content+"\n\xff not json\n{\"type\":\"user\",\"mess\n"+last[:40])
	env.WriteFile(filepath.Join(env.TranscriptsDir(), "empty.jsonl"), "")
	env.WriteFile(filepath.Join(env.TranscriptsDir(), "titles.jsonl"), `{"type":"summary","summary":"x"}`+"\n")
	env.WriteFile(filepath.Join(env.TranscriptsDir(), "history.jsonl"), `{"display":"another session's prompt","sessionId":"`+session.ID+`"}`+"\n")
	env.RunCLI("import")
	assertNotContains(t, env.RunCLI("events", "--json", "--lines"), "another session's prompt")
	env.WriteFile(session.TranscriptPath, readFile(env, session.TranscriptPath)+last[40:])
	env.RunCLI("import")
	if got := listSessions(env); len(got) != 1 || got[0].Tokens != session.TotalTokens || got[0].Prompts != 3 {
		t.Errorf("got %+v", got)
	}
	assertCommandFails(t, env, "no such file", "import", "missing")
}

func TestRelay_ReadsOnlyNewTranscriptBytes(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	session.HooksDisabled = true
	session.SimulateBash("make", strings.Repeat("a long build log\n", 200_000))
	env.RunCLI("import")
	old := int64(len(readFile(env, session.TranscriptPath)))
	session.HooksDisabled = false
	session.RunSingleTurn("one more", "done")
	for _, e := range listEvents(env, events.TranscriptChunk) {
		if chunk, _ := events.DecodePayload[events.Chunk](e); !e.Historic && chunk.Start < old {
			t.Errorf("read again: %+v", chunk)
		}
	}
	if got := getSession(env, session.ID); got.Tokens != session.TotalTokens {
		t.Errorf("got %+v", got)
	}
}

func TestSession_WithoutTranscriptIsBuiltFromHooks(t *testing.T) {
	env := newEnvironment(t)
	allowDaemon := blockDaemonStart(env)
	session := env.NewSession()
	session.Start()
	session.SubmitPrompt("write it")
	session.EditFile("a.txt", "hello")
	session.BeginToolCall("Bash", object{"command": "make"}).Fail("no rule")
	session.FinishTurn("Written.")
	env.RequireNoError(os.Remove(session.TranscriptPath))
	allowDaemon()
	env.RunCLI("sync")
	assertContains(t, env.RunCLI("show", "last"), "1 prompt, 2 tool calls, 1 failed", "a.txt", "no rule", "Written.")
	result := env.TryCLI("context", "last")
	assertContains(t, result.Stdout, "write it", "tool_result", "Written.")
	assertContains(t, result.Stderr, "hook")
	assertContains(t, env.RunCLI("search", "no rule"), "no rule")
}

func TestSession_AcceptsMinimalHooksAndRecords(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	prompt := `{"type":"user","message":{"content":"continue"}}` + "\n"
	env.WriteFile(session.TranscriptPath, prompt+prompt+`{"type":"assistant","message":{"id":"m","content":[{"type":"tool_use","id":"t","name":"Bash"}],`+
		`"usage":{"input_tokens":-5,"output_tokens":7,"cache_read_input_tokens":1e30}}}`+"\n")
	session.TranscriptPath = "~" + strings.TrimPrefix(session.TranscriptPath, env.UserHome)
	for _, event := range []string{"PreToolUse", "PostToolUse"} {
		session.FireHook(event, object{"tool_name": "Bash", "tool_input": object{"command": "ls"}})
	}
	if got := getSession(env, session.ID); got.Prompts != 2 || got.ToolCalls != 1 || got.Tokens != (events.Tokens{Output: 7}) {
		t.Errorf("got %+v", got)
	}
}

func TestUsage_GroupsByDayAndModelAndAppliesPrices(t *testing.T) {
	env := newEnvironment(t)
	session := env.NewSession()
	session.HooksDisabled = true
	session.Clock = time.Date(2026, 12, 31, 20, 0, 0, 0, time.UTC)
	session.TokensPerMessage = events.Tokens{Input: 1e6, Output: 1e6, CacheCreation: 1e6, CacheRead: 1e6}
	session.AppendText("priced")
	session.Model = "local-llama"
	session.AppendText("not priced")
	env.RunCLI("import")
	assertContains(t, env.RunCLI("usage", "--by", "model"), "$22.05\n", " no price\n", "$22.05 + no price")
	assertContains(t, env.RunCLI("usage", "--json", "--by", "model"), `"cost":null,"unpriced_models":["local-llama"]`)
	env.WriteConfig("[prices.local-llama]\ninput = 1\noutput = 2\ncache_write = 0\ncache_read = 0\n")
	assertContains(t, env.RunCLI("usage"), "2026-12-31", "$25.05")
	env.Vars = append(env.Vars, "TZ=Asia/Kolkata")
	assertContains(t, env.RunCLI("usage", "--since", "2027-01-01"), "2027-01-01", "$25.05")
	assertNotContains(t, env.RunCLI("usage", "--until", "2026-12-31"), "$25.05")
	assertCommandFails(t, env, "use day, week", "usage", "--by", "colour")
}

func TestEventsFollow_ContinuesAfterDaemonRestart(t *testing.T) {
	env := newEnvironment(t)
	path := filepath.Join(env.UserHome, "followed")
	out, err := os.Create(path)
	env.RequireNoError(err)
	defer out.Close()
	follow := env.NewCommand("hookwake", "events", "-f")
	follow.Stdout = out
	env.RequireNoError(follow.Start())
	defer func() {
		_ = follow.Process.Kill()
		_ = follow.Wait()
	}()
	for _, prompt := range []string{"the first prompt", "the second prompt"} {
		env.NewSession().SubmitPrompt(prompt)
		env.WaitUntil(prompt, func() bool { return strings.Contains(readFile(env, path), prompt) })
		env.RunCLI("stop")
	}
	if got := readFile(env, path); strings.Count(got, "the first prompt") != 1 {
		t.Errorf("got %s", got)
	}
}
