package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/clienttest"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

const readCallCount = 60

// installClient returns the path of Claude Code's executable, or "" if npm cannot install it.
func (b *benchmarkRunner) installClient() string {
	if path := os.Getenv(clienttest.ClientVariable); path != "" {
		return path
	}
	return b.installNativeProgram("@anthropic-ai/claude-code@2.1.359", "@anthropic-ai/claude-code-*/claude")
}

// buildReadScenario returns a session that reads readCallCount source files of Go's standard library, each of at most maxSize bytes.
func (b *benchmarkRunner) buildReadScenario(maxSize int) clienttest.Scenario {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	paths, _ := filepath.Glob(strings.TrimSpace(string(root)) + "/src/net/*.go")
	if len(paths) < readCallCount {
		b.Fatalf("found %d source files of package net, expected %d: %v", len(paths), readCallCount, err)
	}
	scenario := clienttest.Scenario{Name: "reads", Files: map[string]string{}, Runs: []clienttest.Run{{Prompt: "Read the package"}}}
	for _, path := range paths[:readCallCount] {
		content, _ := os.ReadFile(path)
		name := filepath.Base(path)
		scenario.Files[name] = string(content[max(0, len(content)-maxSize):])
		call := clienttest.ToolCall{Name: "Read", Input: fmt.Sprintf(`{"file_path":"${DIR}/%s"}`, name)}
		scenario.Turns = append(scenario.Turns, clienttest.Turn{Tools: []clienttest.ToolCall{call}})
	}
	scenario.Turns = append(scenario.Turns, clienttest.Turn{Text: "Done."})
	return scenario
}

// measureRequestGaps plays a scenario, and returns the time between each two requests of the client.
func (b *benchmarkRunner) measureRequestGaps(env *testenv.Environment, clientPath string, scenario clienttest.Scenario) (gaps []milliseconds) {
	result, err := clienttest.PlayScenario(context.Background(), clientPath, clienttest.Options{Home: env.UserHome, Dir: env.ProjectDir}, scenario)
	env.RequireNoError(err)
	requests := result.Requests[clienttest.MainThread]
	if len(requests) != len(scenario.Turns) {
		b.Fatalf("the client made %d requests, expected %d: %+v", len(requests), len(scenario.Turns), result.Runs)
	}
	for i, request := range requests[1:] {
		gaps = append(gaps, milliseconds(request.ReceivedAt.Sub(requests[i].ReceivedAt).Seconds()*1000))
	}
	return gaps
}

// runRealClient measures what a live session of the real client costs, in time and in disk space.
func (b *benchmarkRunner) runRealClient() {
	clientPath := b.installClient()
	if clientPath == "" {
		printRow("npm could not install Claude Code", "")
		return
	}
	b.measureToolCallDelay(clientPath)
	b.measureLiveDiskUsage(clientPath, "200 bytes", 200)
	b.measureLiveDiskUsage(clientPath, "up to 40 KB", 40<<10)
}

func (b *benchmarkRunner) newRepositoryEnvironment() *testenv.Environment {
	env := b.newEnvironment()
	env.RequireNoError(exec.Command("git", "init", "-q", env.ProjectDir).Run())
	return env
}

func (b *benchmarkRunner) measureToolCallDelay(clientPath string) {
	const rounds = 9
	scenario := b.buildReadScenario(2 << 10)
	withNoOpHooks := scenario
	withNoOpHooks.Hooks = map[string]string{"PreToolUse": "/bin/true", "PostToolUse": "/bin/true"}
	bare := b.newRepositoryEnvironment()
	installed := b.newRepositoryEnvironment()
	installed.RunCLI("install")
	newTimer := func(env *testenv.Environment, scenario clienttest.Scenario) func() milliseconds {
		return func() milliseconds {
			defer installed.RunCLI("sync")
			return computeMedian(b.measureRequestGaps(env, clientPath, scenario))
		}
	}
	gaps := measureInterleaved(rounds, newTimer(bare, scenario), newTimer(bare, withNoOpHooks), newTimer(installed, scenario))
	printRow("Between two requests, with no hooks", gaps[0])
	reportRatioLimit("Added to each tool call", gaps[2]-gaps[0], gaps[1]-gaps[0], fmt.Sprintf("two no-op hooks (%v)", gaps[1]-gaps[0]), 1.7)
}

// measureLiveDiskUsage compares the growth of the home with that of the transcripts. The projection's file grows in
// steps, so the sessions are many.
func (b *benchmarkRunner) measureLiveDiskUsage(clientPath, label string, maxFileSize int) {
	const sessionCount = 10
	scenario := b.buildReadScenario(maxFileSize)
	env := b.newRepositoryEnvironment()
	env.RunCLI("install")
	playSessions := func(count int) (homeSize, transcriptSize int64) {
		for range count {
			b.measureRequestGaps(env, clientPath, scenario)
		}
		env.RunCLI("sync")
		return measureDiskUsage(string(env.Home)), measureDiskUsage(env.TranscriptsDir())
	}
	homeBefore, transcriptsBefore := playSessions(1)
	homeAfter, transcriptsAfter := playSessions(sessionCount)
	ratio := float64(homeAfter-homeBefore) / float64(transcriptsAfter-transcriptsBefore)
	printTargetRow("Disk for live sessions that read files of "+label, fmt.Sprintf("%.2f × their transcripts", ratio), "at most 0.8 ×", ratio <= 0.8)
}
