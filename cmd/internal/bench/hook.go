package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/workers/actions/actionstest"
)

const hookRounds = 200

// buildEmptyProgram builds the empty Go program that is the baseline for the hook.
func (b *benchmarkRunner) buildEmptyProgram(env *testenv.Environment) string {
	dir := b.TempDir()
	env.WriteFile(filepath.Join(dir, "empty.go"), "package main\n\nfunc main() {}\n")
	build := exec.Command("go", "build", "-ldflags=-s -w", "empty.go")
	build.Dir = dir
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	b.timeProcess(build)
	return filepath.Join(dir, "empty")
}

// newStdinTimer returns a function that times program with payload on stdin. Each run is followed by a 15 ms delay that
// simulates the interval between a client's events.
func (b *benchmarkRunner) newStdinTimer(env *testenv.Environment, program, payload string, args ...string) func() milliseconds {
	file := filepath.Join(b.TempDir(), "payload")
	env.WriteFile(file, payload)
	return func() milliseconds {
		input, err := os.Open(file)
		env.RequireNoError(err)
		defer input.Close()
		defer time.Sleep(15 * time.Millisecond)
		cmd := exec.Command(program, args...)
		cmd.Env = env.Vars
		cmd.Dir = env.ProjectDir
		cmd.Stdin = input
		return b.timeProcess(cmd, 2)
	}
}

func (b *benchmarkRunner) runHookLatency() {
	env := b.newEnvironment()
	env.RequireNoError(exec.Command("git", "init", "-q", env.ProjectDir).Run())
	env.WriteConfig("[alerts]\nmin_duration = \"2m\"\n")
	env.RunCLI("memories", "add", actionstest.Learning)
	env.WriteFile(filepath.Join(env.ProjectDir, "cart.go"), strings.Repeat("// a line of code\n", 500))
	session := env.NewSession()
	words := newTextGenerator(b.seed)
	buildToolPayload := func(event, name string, input testenv.Object, output string) string {
		return session.BuildPayload(event, testenv.Object{"tool_name": name, "tool_input": input, "tool_use_id": "toolu_01", "tool_response": testenv.Object{"stdout": output}})
	}
	smallPayload := buildToolPayload("PostToolUse", "Bash", testenv.Object{"command": "go test ./..."}, words.generateText(400)[:700])
	cases := []struct {
		name, payload string
		limit         float64
	}{
		{"PostToolUse, 1 KB", smallPayload, 2.5},
		{"PostToolUse, 200 KB", buildToolPayload("PostToolUse", "Bash", testenv.Object{"command": "cat log"}, strings.Repeat(words.generateText(9000)[:20_000], 10)), 3.5},
		{"PostToolUse of an edit", buildToolPayload("PostToolUse", "Edit", testenv.Object{"file_path": "cart.go"}, ""), 2.5},
		{"PostToolUseFailure", session.BuildPayload("PostToolUseFailure", testenv.Object{"tool_name": "Bash", "error": "Exit code 1"}), 2.5},
		{"PreToolUse, with the guard", buildToolPayload("PreToolUse", "Bash", testenv.Object{"command": "cd web && rm -rf dist && npm run build 2>&1 | tail -5"}, ""), 2.3},
		{"PreToolUse, denied", buildToolPayload("PreToolUse", "Bash", testenv.Object{"command": "cat .env"}, ""), 2.8},
		{"SessionStart, with a briefing", session.BuildPayload("SessionStart", testenv.Object{"source": "startup"}), 2.5},
		{"UserPromptSubmit", session.BuildPayload("UserPromptSubmit", testenv.Object{"prompt": words.generateText(100)}), 2.5},
		{"Notification", session.BuildPayload("Notification", testenv.Object{"notification_type": "idle_prompt"}), 2.5},
		{"SubagentStop", session.BuildPayload("SubagentStop", testenv.Object{"agent_id": "a1"}), 2.5},
		{"Stop", session.BuildPayload("Stop", nil), 2.5},
		{"StopFailure", session.BuildPayload("StopFailure", testenv.Object{"error": "rate_limit"}), 2.5},
		{"SessionEnd", session.BuildPayload("SessionEnd", testenv.Object{"reason": "other"}), 2.5},
	}
	hookPath := filepath.Join(b.binDir, "hookwake-hook")
	candidates := []func() milliseconds{b.newStdinTimer(env, b.buildEmptyProgram(env), smallPayload)}
	for _, testCase := range cases {
		candidates = append(candidates, b.newStdinTimer(env, hookPath, testCase.payload))
	}
	times := measureInterleaved(hookRounds, candidates...)
	printRow("An empty Go program", times[0])
	for i, testCase := range cases {
		reportRatioLimit(testCase.name, times[i+1], times[0], "empty", testCase.limit)
	}
	runStatusLine := b.newStdinTimer(env, hookPath, `{"session_id":"s","cost":{"total_cost_usd":1.5},"context_window":{"used_percentage":40}}`, "--statusline")
	times = measureInterleaved(hookRounds, candidates[0], runStatusLine)
	reportRatioLimit("The status line", times[1], times[0], "empty", 2)
	// Lower bound for any hook that is written for Node.
	if node, err := exec.LookPath("node"); err == nil {
		times = measureInterleaved(hookRounds, candidates[1], b.newStdinTimer(env, node, smallPayload, "-e", ""))
		printRow("An empty Node program", fmt.Sprintf("%v, %.1f × the hook on 1 KB", times[1], times[1]/times[0]))
	}
	pid := client.DaemonPIDs(env.Home)[0]
	env.RequireNoError(syscall.Kill(pid, syscall.SIGSTOP))
	times = measureInterleaved(hookRounds, candidates[:2]...)
	env.RequireNoError(syscall.Kill(pid, syscall.SIGCONT))
	reportRatioLimit("1 KB, with the daemon hung", times[1], times[0], "empty", 2.5)
}

// measureHookWithHistory times the hook of a session whose transcript and store are large.
func (b *benchmarkRunner) measureHookWithHistory(env *testenv.Environment, session *testenv.Session, label string) {
	payload := session.BuildPayload("PostToolUse", testenv.Object{"tool_name": "Bash", "tool_response": newTextGenerator(b.seed).generateText(400)[:700]})
	times := measureInterleaved(hookRounds, b.newStdinTimer(env, b.buildEmptyProgram(env), payload), b.newStdinTimer(env, filepath.Join(b.binDir, "hookwake-hook"), payload))
	reportRatioLimit("Hook, 1 KB, "+label, times[1], times[0], "empty", 2.5)
}
