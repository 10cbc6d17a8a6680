package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source/codex/codextest"
	"github.com/hookwake/hookwake/store"
)

func newRollout(env *testenv.Environment, startedAt time.Time, extraFields string) *codextest.Rollout {
	return codextest.NewRollout(codextest.FormatThreadID(startedAt, 1), env.ProjectDir, startedAt, extraFields)
}

func writeRollout(env *testenv.Environment, rollout *codextest.Rollout) (path string) {
	path = rollout.FormatPath(filepath.Join(env.UserHome, ".codex"))
	env.WriteFile(path, string(rollout.Lines))
	return path
}

func computeCodexTokens(responseCount int) events.Tokens {
	return events.Tokens{Input: 100, CacheRead: 1000, Output: 50}.AddScaled(events.Tokens{Input: 100, CacheRead: 1000, Output: 50}, int64(responseCount-1))
}

func TestCodex_CountsMovedAndCompressedTranscriptOnce(t *testing.T) {
	env := newEnvironment(t)
	rollout := newRollout(env, time.Now().Add(-time.Hour), "")
	rollout.AddPrompt("Find the needle.")
	rollout.AddCommand("exec-1", "cat big", strings.Repeat("a line of output\n", 40_000), 0) // so that the file has several chunks
	rollout.AddReply("Found it.")
	subagent := newRollout(env, time.Now().Add(-time.Minute), fmt.Sprintf(`,"session_id":%q`, rollout.ThreadID))
	subagent.AddReply("Helped.")
	path := writeRollout(env, rollout)
	subagentPath := writeRollout(env, subagent)
	assertTotals := func() {
		t.Helper()
		env.RunCLI("import")
		sessions := listSessions(env)
		if len(sessions) != 1 || sessions[0].Tokens != computeCodexTokens(rollout.ResponseCount()+1) || sessions[0].ToolCalls != 1 {
			t.Fatalf("got %+v, expected %d responses", sessions, rollout.ResponseCount()+1)
		}
	}
	assertTotals()

	rollout.AddPrompt("Again.")
	rollout.AddReply("The same.")
	encoder, err := zstd.NewWriter(nil)
	env.RequireNoError(err)
	archiveDir := filepath.Join(env.UserHome, ".codex", "archived_sessions")
	for oldPath, lines := range map[string][]byte{path: rollout.Lines, subagentPath: subagent.Lines} {
		env.WriteFile(filepath.Join(archiveDir, filepath.Base(oldPath)+".zst"), string(encoder.EncodeAll(lines, nil)))
		env.RequireNoError(os.Remove(oldPath))
	}
	assertTotals()
	assertContains(t, env.RunCLI("import"), "Nothing new")
	env.RunCLI("rebuild")
	assertTotals()

	assertContains(t, env.RunCLI("resume", rollout.ThreadID), "codex resume "+rollout.ThreadID)
	if _, err := os.Stat(path); err == nil {
		t.Error("resume wrote a transcript that Codex still has")
	}
	env.RequireNoError(os.RemoveAll(archiveDir))
	env.RunCLI("resume", rollout.ThreadID)
	if readFile(env, path) != string(rollout.Lines) || readFile(env, subagentPath) != string(subagent.Lines) {
		t.Error("resume did not restore the transcripts")
	}
}

func TestCodex_ReportsUnreadableTranscripts(t *testing.T) {
	env := newEnvironment(t)
	future := newRollout(env, time.Now().Add(-time.Hour), "")
	future.AddLine("conversation_v9", `{"text":"hello"}`)
	path := writeRollout(env, future)
	corruptPath := filepath.Join(filepath.Dir(path), "rollout-corrupt.jsonl.zst")
	env.WriteFile(corruptPath, "not compressed")
	result := env.TryCLI("import")
	assertContains(t, result.Stdout+result.Stderr, path, corruptPath)
	if sessions := listSessions(env); len(sessions) > 0 {
		t.Errorf("got %+v", sessions)
	}
}

func TestCodex_SessionIsArchivedAndForgotten(t *testing.T) {
	env := newEnvironment(t)
	rollout := newRollout(env, time.Now().AddDate(0, 0, -100), "")
	rollout.AddPrompt("Mind the zebra-crossing, with " + secret)
	rollout.AddPatch("exec-1", "", `{"/shop/a":{"type":"add","content":"x\n"},"/shop/b":{"type":"add","content":"y\n"}}`)
	rollout.AddReply("Done.")
	path := writeRollout(env, rollout)
	env.RunCLI("import")
	assertContains(t, env.RunCLI("search", "zebra-crossing"), "[REDACTED:")
	before := env.RunCLI("usage", "--json")
	env.WriteConfig("[cleanup]\nretention = \"90d\"\n")
	env.RunCLI("cleanup")
	env.RunCLI("import")
	if got := getSession(env, rollout.ThreadID); got.State != store.Archived || got.Source != "codex" || got.ToolCalls != 1 || env.RunCLI("usage", "--json") != before {
		t.Errorf("got %+v and %s, expected the totals %s", got, env.RunCLI("usage", "--json"), before)
	}
	assertContains(t, env.RunCLI("forget", rollout.ThreadID, "--yes"), path)
	env.RunCLI("import")
	if paths := slices.Concat(findFilesContaining(env, "zebra-crossing"), findFilesContaining(env, secret)); len(paths) > 0 || len(listSessions(env)) > 0 {
		t.Errorf("the session remains in %v", paths)
	}
}
