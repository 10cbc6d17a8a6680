package e2e

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
)

// assertUsageEqualsCostState compares all usage with the last cost-state record of a transcript. A fork's record
// includes its parent. killedInput is the input of the runs that were killed, and so are in no record.
func assertUsageEqualsCostState(t *testing.T, env *testenv.Environment, transcript string, killedInput int64) {
	t.Helper()
	var state gjson.Result
	for line := range strings.Lines(transcript) {
		if strings.HasPrefix(line, `{"type":"cost-state"`) {
			state = gjson.Parse(line)
		}
	}
	expectedInput := killedInput
	for _, usage := range state.Get("modelUsage").Map() {
		expectedInput += usage.Get("inputTokens").Int()
	}
	total := testenv.RunJSON[usageReport](env, "usage").Total
	if total.Input != expectedInput || killedInput == 0 && math.Abs(*total.Dollars-state.Get("totalCostUSD").Num) > 1e-8 {
		t.Errorf("usage = %+v at $%v, expected %s", total.Tokens, *total.Dollars, state.Raw)
	}
}

func TestUsage_EqualsCostStateOfCapturedRuns(t *testing.T) {
	captures := getTestDataPath(t, "captures")
	for name, killedInput := range map[string]int64{"compact": 0, "compact-auto": 0, "fork": 0, "subagent-background": 0, "interrupt-tty": 0, "sigkill": 101} {
		t.Run(name, func(t *testing.T) {
			env := newEnvironment(t)
			env.RunCLI("import", filepath.Join(captures, name))
			assertUsageEqualsCostState(t, env, readFile(env, filepath.Join(captures, name, "transcript.jsonl")), killedInput)
		})
	}
}

// The client prices the responses here, so this fails if it changes a price or its formula.
func TestClient_LiveCostEqualsClientCost(t *testing.T) {
	env := newClientEnvironment(t)
	newTurn := func(usage object) clienttest.Turn {
		return clienttest.Turn{Tools: []clienttest.ToolCall{clienttest.NewBashCall("true")}, Usage: usage}
	}
	scenario := newSinglePromptScenario("Go.",
		newTurn(object{"speed": "fast", "inference_geo": "us", "server_tool_use": object{"web_search_requests": 2}}),
		newTurn(object{"cache_creation": object{"ephemeral_1h_input_tokens": 150}}),
		newTurn(object{"speed": "fast", "inference_geo": "us", "iterations": []object{
			{"type": "advisor_message", "model": "claude-opus-4-7", "input_tokens": 9000, "output_tokens": 400, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0},
		}}),
		clienttest.Turn{Text: "Done."})
	result := clienttest.RunScenario(t, clienttest.Options{Home: env.UserHome, Dir: env.ProjectDir}, scenario)
	path := result.FindTranscript(t, getLastRequest(result))
	transcript := readFile(env, path)
	env.WriteFile(path, strings.ReplaceAll(transcript, `"cost-state"`, `"ignored"`))
	env.RunCLI("import")
	assertUsageEqualsCostState(t, env, transcript, 0)
}

func TestClient_ResumesFromLogAndKeepsLongOutput(t *testing.T) {
	env := newClientEnvironment(t)
	env.RunCLI("install")
	options := clienttest.Options{Home: env.UserHome, Dir: env.ProjectDir}
	result := clienttest.RunScenario(t, options, newSinglePromptScenario("Test with "+clienttest.FakeSecret,
		clienttest.NewToolTurn(clienttest.NewBashCall("seq 1 20000; echo FAIL: Test''Zebra")), clienttest.Turn{Text: "One test fails."}))
	id := getLastRequest(result).SessionID
	path := result.FindTranscript(t, getLastRequest(result))
	env.WaitUntil("the session to close", func() bool { return getSession(env, id).Outcome == events.Done })
	if hits := testenv.RunJSON[[]object](env, "search", "TestZebra"); len(hits) != 1 {
		t.Errorf("hits = %v, expected the saved output", hits)
	}
	if kept := env.TryCLI("resume", id); kept.Stderr != "" || !strings.Contains(readFile(env, path), clienttest.FakeSecret) {
		t.Errorf("resume with a transcript: %+v", kept)
	}

	env.RequireNoError(os.RemoveAll(env.TranscriptsDir()))
	resumed := env.TryCLI("resume", "last")
	assertContains(t, resumed.Stderr, path, "Secrets in it are masked")
	assertContains(t, resumed.Stdout, env.ProjectDir, "claude --resume "+id+"\n")
	scenario := clienttest.Scenario{Runs: []clienttest.Run{{Prompt: "Which one?", Args: []string{"--resume", id}}}, Turns: []clienttest.Turn{{Text: "The last."}}}
	messages := string(getLastRequest(clienttest.RunScenario(t, options, scenario)).Messages)
	assertContains(t, messages, "Test with [REDACTED", "seq 1 20000", "One test fails.", "Which one?")
	env.RunCLI("sync")
	if session := getSession(env, id); session.Prompts != 2 || session.ToolCalls != 1 || len(findFilesContaining(env, clienttest.FakeSecret)) > 0 {
		t.Errorf("after resuming: %+v", session)
	}
	assertUsageEqualsCostState(t, env, readFile(env, path), 0)
}

func TestImport_ReadsEveryConfigDirAndNamesSkippedFiles(t *testing.T) {
	env := newEnvironment(t)
	var configDirs []string
	for _, name := range []string{"work", "personal"} {
		session := env.NewSession()
		session.HooksDisabled = true
		session.Clock = time.Now()
		session.TranscriptPath = filepath.Join(env.UserHome, name, "projects", "shop", session.ID+".jsonl")
		session.AppendText("A reply.")
		configDirs = append(configDirs, filepath.Join(env.UserHome, name))
	}
	env.Vars = append(env.Vars, "CLAUDE_CONFIG_DIR="+configDirs[0]+", "+configDirs[1]+"/projects,/absent,")
	assertContains(t, env.RunCLI("import"), "Imported 2 sessions", "no history to import in /absent/projects")
	assertContains(t, env.RunCLI("import"), "Nothing new in 2 transcripts")
	env.WriteFile(configDirs[0]+"/projects/unknown.jsonl", "{}\n")
	output := env.RunCLI("import")
	assertContains(t, output, "Skipped 1 file", "unknown.jsonl")
	assertNotContains(t, output, "Nothing new")
	assertContains(t, env.RunCLI("import", t.TempDir()), "Found no transcript")

	blocks := env.TryCLI("usage", "--by", "block")
	assertContains(t, blocks.Stdout, "END", "PER HOUR")
	assertContains(t, blocks.Stderr, "The current block ends at", "At this rate")
}

// TestUsage_EqualsCcusage compares each day of a real history. No difference is expected.
func TestUsage_EqualsCcusage(t *testing.T) {
	ccusage, configDir := os.Getenv("HOOKWAKE_TEST_CCUSAGE"), os.Getenv("HOOKWAKE_TEST_HISTORY")
	if ccusage == "" || configDir == "" {
		t.Skip("HOOKWAKE_TEST_CCUSAGE or HOOKWAKE_TEST_HISTORY is not set")
	}
	env := newEnvironment(t)
	env.Vars = append(env.Vars, "TZ=UTC")
	env.RunCLI("import", filepath.Join(configDir, "projects"))
	cmd := exec.Command(ccusage, "claude", "daily", "--offline", "--json")
	cmd.Env = []string{"TZ=UTC", "HOME=" + env.UserHome, "CLAUDE_CONFIG_DIR=" + configDir}
	output, err := cmd.Output()
	env.RequireNoError(err)
	var expected struct{ Daily []object }
	env.RequireNoError(json.Unmarshal(output, &expected))
	rows := testenv.RunJSON[usageReport](env, "usage", "--limit", "0").Rows
	if len(rows) != len(expected.Daily) || len(rows) == 0 {
		t.Fatalf("%d days, expected %d", len(rows), len(expected.Daily))
	}
	fields := map[string]string{"input": "inputTokens", "output": "outputTokens", "cache_creation": "cacheCreationTokens", "cache_read": "cacheReadTokens", "cost": "totalCost"}
	for i, day := range expected.Daily {
		for field, peerField := range fields {
			if rows[i]["day"] != day["date"] || math.Abs(rows[i][field].(float64)-day[peerField].(float64)) > 1e-6 {
				t.Errorf("%s: %s = %v, expected %v", day["date"], field, rows[i][field], day[peerField])
			}
		}
	}
}
