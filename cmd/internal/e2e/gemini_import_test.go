package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/store"
)

func TestGemini_CountsDocumentAndItsResumedCopyOnce(t *testing.T) {
	env := newEnvironment(t)
	s := newGeminiSession(env, env.ProjectDir, time.Hour)
	documentPath := strings.TrimSuffix(s.path, "l")
	var messages []object
	for turnCount := range int64(2) {
		messages = append(messages, s.appendMessage("user", "Find the needle. From now on always use pnpm in scripts."), s.appendMessage("gemini", "Found it, with "+secret))
		document, err := json.MarshalIndent(struct {
			SessionID   string   `json:"sessionId"`
			ProjectHash string   `json:"projectHash"`
			Messages    []object `json:"messages"`
		}{s.id, "00", messages}, "", "  ")
		env.RequireNoError(err)
		env.WriteFile(documentPath, string(document))
		env.RunCLI("import", documentPath)
		if got := getSession(env, s.id); got.Tokens != computeGeminiTokens(turnCount+1) || got.Prompts != int(turnCount)+1 || got.Project != env.ProjectDir {
			t.Errorf("got %+v", got)
		}
	}
	assertContains(t, env.RunCLI("triage", documentPath), "always use pnpm")
	s.appendLine(object{"$set": object{"sessionId": s.id}})
	s.appendMessage("user", "Again.")
	s.appendMessage("gemini", "The same.")
	env.RunCLI("import")
	assertContains(t, env.RunCLI("import"), "Nothing new")
	if sessions := listSessions(env); len(sessions) != 1 || sessions[0].Tokens != computeGeminiTokens(3) || sessions[0].Prompts != 3 {
		t.Errorf("got %+v", sessions)
	}
	assertNotContains(t, env.RunCLI("show", s.id), secret)

	env.RequireNoError(os.RemoveAll(filepath.Dir(s.path)))
	assertContains(t, env.RunCLI("resume", s.id), "gemini --resume "+s.id)
	assertContains(t, readFile(env, s.path), "Find the needle.", "The same.")
}

func TestGemini_ReportsUnreadableTranscripts(t *testing.T) {
	env := newEnvironment(t)
	s := newGeminiSession(env, env.ProjectDir, time.Hour)
	s.appendMessage("turn_v9", "Hello")
	truncatedPath := filepath.Join(filepath.Dir(s.path), "session-truncated.json")
	env.WriteFile(truncatedPath, `{"sessionId":"s","projectHash":"00","messages":[{"id":`)
	result := env.TryCLI("import")
	assertContains(t, result.Stdout+result.Stderr, s.path, truncatedPath)
	if sessions := listSessions(env); len(sessions) > 0 {
		t.Errorf("got %+v", sessions)
	}
}

func TestGemini_SessionIsMaskedArchivedAndForgotten(t *testing.T) {
	env := newEnvironment(t)
	s := newGeminiSession(env, env.ProjectDir, 100*24*time.Hour)
	s.appendMessage("user", "Mind the zebra-crossing.")
	call := s.scheduleCalls(geminiShellTool, object{"command": "gh auth status"})[0]
	call.record["resultDisplay"] = [][]object{{{"text": secret[:10]}}, {{"text": secret[10:]}}}
	call.appendResult("success", object{"output": "Output: " + secret})
	env.RunCLI("import")
	assertNotContains(t, env.RunCLI("events", "--json", s.id), secret[10:])
	before := env.RunCLI("usage", "--json")
	env.WriteConfig("[cleanup]\nretention = \"90d\"\n")
	env.RunCLI("cleanup")
	env.RunCLI("import")
	if got := getSession(env, s.id); got.State != store.Archived || got.Source != "gemini" || got.ToolCalls != 1 || env.RunCLI("usage", "--json") != before {
		t.Errorf("got %+v and %s, expected the totals %s", got, env.RunCLI("usage", "--json"), before)
	}
	assertContains(t, env.RunCLI("forget", s.id, "--yes"), s.path)
	env.RunCLI("import")
	if paths := slices.Concat(findFilesContaining(env, "zebra-crossing"), findFilesContaining(env, secret[10:])); len(paths) > 0 || len(listSessions(env)) > 0 {
		t.Errorf("the session remains in %v", paths)
	}
}
