package clienttest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const runTimeout = 3 * time.Minute

// Run is one launch of the client: headless with a Prompt, or in a terminal with Steps.
type Run struct {
	Prompt string
	Args   []string
	Signal *Signal // for a headless run
	Steps  []Step
}

// Signal is sent to the client once File exists in Options.Dir. A scripted command creates the file.
type Signal struct {
	Signal os.Signal
	File   string
}

// Step is one user interaction in a terminal. The fields that are set apply in declaration order.
type Step struct {
	Text        string   // typed, then Enter
	Keys        []string // in tmux's names, such as Escape or C-c
	WaitForText string   // text to wait for on the screen
	Then        func()   // runs while the client stays open
}

// RunResult is the output and exit code of a run.
type RunResult struct {
	Stdout, Stderr string // in a terminal, Stdout is the last screen
	ExitCode       int    // of a headless run; -1 if a signal ended it
}

type clientLauncher struct {
	path, dir, tempDir string
	args, env          []string
}

func (c clientLauncher) launchRun(ctx context.Context, run Run) (RunResult, error) {
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	if run.Steps == nil {
		return c.runHeadless(ctx, run)
	}
	return c.runInteractive(ctx, run)
}

func (c clientLauncher) newCommand(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = c.dir
	cmd.Env = c.env
	cmd.WaitDelay = time.Second // a killed client's children may hold its output open
	return cmd
}

func (c clientLauncher) runHeadless(ctx context.Context, run Run) (RunResult, error) {
	var stdout, stderr bytes.Buffer
	cmd := c.newCommand(ctx, c.path, slices.Concat([]string{"-p", run.Prompt}, run.Args, c.args)...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		return RunResult{}, err
	}
	signalFileExists := func() bool {
		_, err := os.Stat(filepath.Join(c.dir, run.Signal.File))
		return err == nil
	}
	if run.Signal != nil && waitUntil(ctx, signalFileExists) {
		time.Sleep(processingDelay)
		_ = cmd.Process.Signal(run.Signal.Signal) // the exit code shows whether the process had already exited
	}
	_ = cmd.Wait()
	return RunResult{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}, ctx.Err()
}

// processingDelay is the time allowed for the client to process keys or write its transcript. The client signals
// neither, so there is no condition to wait for.
const processingDelay = 700 * time.Millisecond

// runInteractive runs the client in a private tmux server.
func (c clientLauncher) runInteractive(ctx context.Context, run Run) (RunResult, error) {
	socket := filepath.Join(c.tempDir, "tmux")
	var firstErr error
	runTmux := func(args ...string) string {
		args = append([]string{"-u", "-f", os.DevNull, "-S", socket}, args...)
		output, err := c.newCommand(context.WithoutCancel(ctx), "tmux", args...).CombinedOutput()
		if err != nil && firstErr == nil {
			firstErr = fmt.Errorf("tmux: %w: %s", err, output)
		}
		return string(output)
	}
	captureScreen := func() string { return runTmux("capture-pane", "-p", "-S", "-200") }

	runTmux(slices.Concat([]string{"new-session", "-d", "-x", "120", "-y", "60", "env", "-i"}, c.env,
		[]string{c.path}, run.Args, c.args, []string{";", "set-option", "remain-on-exit", "on"})...)
	defer runTmux("kill-server")
	for _, step := range append([]Step{{WaitForText: "❯"}}, run.Steps...) {
		keys := step.Keys
		if step.Text != "" {
			runTmux("send-keys", "-l", step.Text)
			time.Sleep(processingDelay)
			keys = append([]string{"Enter"}, keys...)
		}
		for _, key := range keys {
			runTmux("send-keys", key)
			time.Sleep(processingDelay / 3)
		}
		if !waitUntil(ctx, func() bool { return strings.Contains(captureScreen(), step.WaitForText) || firstErr != nil }) {
			return RunResult{Stdout: captureScreen()}, fmt.Errorf("timed out waiting for %q on the screen", step.WaitForText)
		}
		if step.Then != nil {
			step.Then()
		}
		time.Sleep(processingDelay)
	}
	outcome := RunResult{Stdout: captureScreen()}
	return outcome, firstErr
}

// waitUntil polls condition and reports whether it became true before ctx ended.
func waitUntil(ctx context.Context, condition func() bool) bool {
	for !condition() {
		if ctx.Err() != nil {
			return false
		}
		time.Sleep(50 * time.Millisecond)
	}
	return true
}
