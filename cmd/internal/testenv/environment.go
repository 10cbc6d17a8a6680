// Package testenv runs the real binaries in a temporary home directory with a simulated client, for tests, benchmarks
// and the demo. It does not use the caller's home directory, and inherits only the PATH variable.
package testenv

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/installer"
)

// T is the subset of testing.TB that an environment needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	TempDir() string
	Cleanup(func())
}

// BuildBinaries compiles both binaries into dir. hookwake is built with the race detector if the caller was. The hook
// never is, because it has one goroutine and runs thousands of times.
func BuildBinaries(dir string) error {
	info, _ := debug.ReadBuildInfo()
	raceEnabled := info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	for program, race := range map[string]bool{"hookwake": raceEnabled, "hookwake-hook": false} {
		build := exec.Command("go", "build", fmt.Sprint("-race=", race), "-o", dir+"/", "github.com/hookwake/hookwake/cmd/"+program)
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building %s: %w\n%s", program, err, output)
		}
	}
	return nil
}

// Environment is an isolated user environment: a home directory, a data directory and a project.
type Environment struct {
	T          T
	BinDir     string   // directory of the binaries
	UserHome   string   // HOME
	Home       home.Dir // HOOKWAKE_HOME
	ProjectDir string   // working directory of commands and sessions
	ClientPath string   // the claude on PATH. Each coding agent there is a script that fails, so that no command runs the caller's.
	Vars       []string // all environment variables of a command
}

// New returns an empty environment. When the test ends, its daemon is stopped, and a crash or data race fails the test.
func New(t T, binDir string) *Environment {
	t.Helper()
	userHome, err := filepath.EvalSymlinks(t.TempDir())
	env := &Environment{T: t, BinDir: binDir, UserHome: userHome, Home: home.Dir(filepath.Join(userHome, ".hookwake")), ProjectDir: filepath.Join(userHome, "shop")}
	env.RequireNoError(errors.Join(err, os.Mkdir(env.ProjectDir, 0o700)))
	env.ClientPath = filepath.Join(t.TempDir(), "claude")
	for _, adapter := range installer.ListAdapters() {
		env.RequireNoError(os.WriteFile(filepath.Join(filepath.Dir(env.ClientPath), adapter.Executable()), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	}
	env.Vars = []string{"HOME=" + userHome, "HOOKWAKE_HOME=" + string(env.Home), "PATH=" + filepath.Dir(env.ClientPath) + ":" + os.Getenv("PATH"), "TZ=UTC"}
	// A detached daemon drops GORACE, and reports a race in its log.
	env.Vars = append(env.Vars, fmt.Sprintf("GORACE=atexit_sleep_ms=0 log_path=%q", filepath.Join(userHome, "race")))
	t.Cleanup(env.tearDown)
	return env
}

// tearDown stops the daemon and fails the test if a process crashed or reported a data race.
func (env *Environment) tearDown() {
	// A daemon that a hook has just started does not hold its lock yet.
	if stamp, err := os.Stat(env.Home.Path("start.stamp")); err == nil && stamp.Size() > 0 {
		for time.Since(stamp.ModTime()) < time.Second && !env.Home.IsDaemonRunning() {
			time.Sleep(5 * time.Millisecond)
		}
	}
	env.TryCLI("stop")
	if races, _ := filepath.Glob(filepath.Join(env.UserHome, "race.*")); len(races) > 0 {
		report, _ := os.ReadFile(races[0])
		env.T.Fatalf("%s", report)
	}
	if log, _ := os.ReadFile(env.Home.Log()); bytes.Contains(log, []byte("goroutine ")) {
		env.T.Fatalf("the daemon crashed or had a data race:\n%s", log)
	}
}

// readLogTail returns the last 3000 bytes of the daemon's log.
func (env *Environment) readLogTail() []byte {
	log, _ := os.ReadFile(env.Home.Log())
	return log[max(0, len(log)-3000):]
}

// RequireNoError fails the test if err is not nil.
func (env *Environment) RequireNoError(err error) {
	env.T.Helper()
	if err != nil {
		env.T.Fatalf("%v", err)
	}
}

// WriteFile atomically replaces the file at path, creating its parent directories.
func (env *Environment) WriteFile(path, content string) {
	env.T.Helper()
	env.RequireNoError(os.MkdirAll(filepath.Dir(path), 0o700))
	env.RequireNoError(os.WriteFile(path+".new", []byte(content), 0o600))
	env.RequireNoError(os.Rename(path+".new", path))
}

// WriteConfig replaces config.toml.
func (env *Environment) WriteConfig(format string, args ...any) {
	env.T.Helper()
	env.WriteFile(env.Home.Config(), fmt.Sprintf(format, args...))
}

// NewCommand returns an unstarted command for program, which is hookwake or hookwake-hook.
func (env *Environment) NewCommand(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(env.BinDir, program), args...)
	cmd.Env = append([]string{}, env.Vars...)
	cmd.Dir = env.ProjectDir
	return cmd
}

// Result is the output and exit code of a process.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// RunCommand runs cmd to completion with the given stdin. After two minutes it sends SIGABRT, which makes a Go program
// print its goroutine stacks.
func (env *Environment) RunCommand(cmd *exec.Cmd, stdin string) Result {
	env.T.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if cmd.Stdin == nil {
		cmd.Stdin = strings.NewReader(stdin)
	}
	env.RequireNoError(cmd.Start())
	timeout := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Signal(syscall.SIGABRT) })
	defer timeout.Stop()
	_ = cmd.Wait() // the outcome is in ProcessState
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// TryCLI runs hookwake and returns the result, whatever the exit code.
func (env *Environment) TryCLI(args ...string) Result {
	env.T.Helper()
	return env.RunCommand(env.NewCommand("hookwake", args...), "")
}

// RunCLI runs hookwake, which must succeed, and returns its output.
func (env *Environment) RunCLI(args ...string) string {
	env.T.Helper()
	result := env.TryCLI(args...)
	if result.ExitCode != 0 {
		env.T.Fatalf("hookwake %s exited %d:\n%s%s\ndaemon log:\n%s", strings.Join(args, " "), result.ExitCode, result.Stdout, result.Stderr, env.readLogTail())
	}
	return result.Stdout
}

// RunJSON runs hookwake with --json and decodes its output.
func RunJSON[V any](env *Environment, args ...string) (value V) {
	env.T.Helper()
	env.RequireNoError(json.Unmarshal([]byte(env.RunCLI(append(args, "--json")...)), &value))
	return value
}

// RunHook runs hookwake-hook with payload on stdin and extraVars added to its environment.
func (env *Environment) RunHook(payload string, extraVars ...string) Result {
	env.T.Helper()
	cmd := env.NewCommand("hookwake-hook")
	cmd.Env = append(cmd.Env, extraVars...)
	return env.RunCommand(cmd, payload)
}

// StartDaemon runs `hookwake serve` until the test ends, and returns its process.
func (env *Environment) StartDaemon(args ...string) *os.Process {
	env.T.Helper()
	cmd := env.NewCommand("hookwake", append([]string{"serve"}, args...)...)
	env.RequireNoError(cmd.Start())
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(done)
	}()
	env.T.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-done
	})
	return cmd.Process
}

// WaitUntil polls condition, and fails the test if it is still false after one minute.
func (env *Environment) WaitUntil(description string, condition func() bool) {
	env.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for !condition() {
		if ctx.Err() != nil {
			env.T.Fatalf("timed out waiting for %s\ndaemon log:\n%s", description, env.readLogTail())
		}
		time.Sleep(10 * time.Millisecond)
	}
}
