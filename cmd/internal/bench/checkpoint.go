package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/hookwake/hookwake/workers/checkpoints"
)

// runCheckpoint times the worker's scan, with the git processes that it starts, in a repository of 10,000 files.
func (b *benchmarkRunner) runCheckpoint() {
	const fileCount, filesPerDirectory, rounds = 10_000, 20, 41
	env := b.newEnvironment()
	newGitCommand := func(args ...string) *exec.Cmd {
		cmd := exec.Command("git", append([]string{"-C", env.ProjectDir, "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"}, args...)...)
		cmd.Env = env.Vars
		return cmd
	}
	getPath := func(i int) string {
		directory := i / filesPerDirectory
		return filepath.Join(env.ProjectDir, fmt.Sprintf("module%d/package%d/file%d.go", directory/filesPerDirectory, directory, i))
	}
	writeFile := func(i int, content string) {
		env.RequireNoError(os.MkdirAll(filepath.Dir(getPath(i)), 0o755))
		env.RequireNoError(os.WriteFile(getPath(i), []byte(strings.Repeat(content+"\n", 100)), 0o644))
	}
	for i := range fileCount {
		writeFile(i, fmt.Sprint("// file ", i))
	}
	time.Sleep(2 * time.Second) // git reads a file again for as long as it is as new as the index
	for _, args := range [][]string{{"init", "--quiet"}, {"add", "--all"}, {"commit", "--quiet", "--message", "Start"}} {
		b.timeProcess(newGitCommand(args...))
	}
	store := checkpoints.Store{Dir: env.Home.Checkpoints()}
	scanner := store.NewScanner(env.ProjectDir)
	timeCheckpoint := func() milliseconds {
		start := time.Now()
		env.RequireNoError(scanner.TakeCheckpoint(context.Background(), "session", start))
		return measureSince(start)
	}
	printRow("First checkpoint of 10,000 files", timeCheckpoint())
	editCount := 0
	timeCheckpointAfterEdit := func() milliseconds {
		editCount++
		writeFile(editCount%10*filesPerDirectory, fmt.Sprint("// edit ", editCount))
		return timeCheckpoint()
	}
	timeStatus := func() milliseconds { return b.timeProcess(newGitCommand("status")) }
	medians := measureInterleaved(rounds, timeStatus, timeCheckpoint, timeCheckpointAfterEdit)
	printRow("`git status`", medians[0])
	reportRatioLimit("Checkpoint, nothing changed", medians[1], medians[0], "`git status`", 1.5)
	reportRatioLimit("Checkpoint, one file changed", medians[2], medians[0], "`git status`", 1.5)
}
