package e2e

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events"
)

func TestCodex_CapturesGiveExpectedTotals(t *testing.T) { assertCaptureTotals(t, "codex") }

func TestGemini_CapturesGiveExpectedTotals(t *testing.T) { assertCaptureTotals(t, "gemini") }

func assertCaptureTotals(t *testing.T, sourceName string) {
	dataDir := getTestDataPath(t, sourceName)
	for name, replaysHooks := range map[string]bool{"imported": false, "hooks and then transcripts": true} {
		t.Run(name, func(t *testing.T) {
			env := startDaemonAndWait(newEnvironment(t))
			hookFiles, _ := filepath.Glob(filepath.Join(dataDir, "*", "hooks.jsonl"))
			for _, path := range hookFiles {
				for payload := range strings.Lines(readFile(env, path)) {
					if replaysHooks {
						env.RunCommand(env.NewCommand("hookwake-hook", "--source", sourceName), payload)
					}
				}
			}
			env.RunCLI("sync")
			env.RunCLI("import", dataDir)
			var expectations map[string]struct {
				Prompts       int
				Input, Output int64
				ToolCalls     int      `json:"tool_calls"`
				CacheRead     int64    `json:"cache_read"`
				FilesChanged  []string `json:"files_changed"`
			}
			env.RequireNoError(json.Unmarshal([]byte(readFile(env, filepath.Join(dataDir, "expected.json"))), &expectations))
			sessions := listSessions(env)
			if len(sessions) != len(expectations) {
				t.Errorf("got %d sessions, expected %d", len(sessions), len(expectations))
			}
			for _, got := range sessions {
				expected := expectations[got.ID]
				tokens := events.Tokens{Input: expected.Input, Output: expected.Output, CacheRead: expected.CacheRead}
				if got.Source != sourceName || got.Prompts != expected.Prompts || got.ToolCalls != expected.ToolCalls || got.Tokens != tokens || got.FilesChanged != len(expected.FilesChanged) {
					t.Errorf("got %+v, expected %+v", got, expected)
				}
				for _, path := range expected.FilesChanged {
					assertContains(t, env.RunCLI("search", "--file", path, "--json"), got.ID)
				}
			}
		})
	}
}
