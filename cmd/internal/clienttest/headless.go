package clienttest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// HeadlessClient describes how to run a coding agent other than Claude Code against a scripted API.
type HeadlessClient struct {
	// Variable is the environment variable with the path of its executable. Tests are skipped if it is unset.
	Variable string
	// Configure returns the arguments and the variables that make it use the API at url. It may write under Home.
	Configure func(options Options, url string) (args, env []string, err error)
	// Respond answers one request. It calls nextTurn once for a request of the conversation, and not for any other.
	Respond func(w http.ResponseWriter, r *http.Request, nextTurn func() (id string, turn Turn))
}

// HeadlessResult is what one launch sent and printed.
type HeadlessResult struct {
	RunResult
	Requests []json.RawMessage // the bodies of the conversation's requests
}

// RequireExecutable returns the path of the client's executable, or skips the test.
func (c HeadlessClient) RequireExecutable(t testing.TB) string {
	t.Helper()
	if testing.Short() || os.Getenv(c.Variable) == "" {
		t.Skipf("runs the real client; needs %s and no -short", c.Variable)
	}
	return os.Getenv(c.Variable)
}

// Run launches the client once in options.Dir, with args after those of Configure, and serves turns in order.
func (c HeadlessClient) Run(t testing.TB, options Options, args []string, turns ...Turn) HeadlessResult {
	t.Helper()
	executable := c.RequireExecutable(t)
	api := &scriptedAPI{respond: c.Respond, turns: turns, idPrefix: rand.Uint32()}
	server := httptest.NewServer(api)
	defer server.Close()
	configArgs, env, err := c.Configure(options, server.URL)
	if err != nil {
		t.Fatalf("configuring %s: %v", executable, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), runTimeout)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, executable, slices.Concat(configArgs, args)...)
	cmd.Dir = options.Dir
	// The npm launchers find node through PATH.
	cmd.Env = slices.Concat([]string{"HOME=" + options.Home, "TMPDIR=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "SHELL=/bin/bash", "LANG=C.UTF-8"}, env, options.Env)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	err = cmd.Run()
	if ctx.Err() != nil || cmd.ProcessState == nil {
		t.Fatalf("running %s: %v\n%s%s", executable, err, &stdout, &stderr)
	}
	server.Close() // waits for its handlers
	if len(api.turns) > 0 {
		t.Fatalf("%d scripted turns were not requested:\n%s%s", len(api.turns), &stdout, &stderr)
	}
	return HeadlessResult{RunResult{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}, api.requests}
}

// scriptedAPI hands out turns in order, and records the requests that take one.
type scriptedAPI struct {
	respond  func(http.ResponseWriter, *http.Request, func() (string, Turn))
	idPrefix uint32 // makes IDs unique across launches

	mu       sync.Mutex
	turns    []Turn
	requests []json.RawMessage
}

func (a *scriptedAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client disconnected
	}
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	a.respond(w, r, func() (id string, turn Turn) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.requests = append(a.requests, body)
		turn = Turn{Text: "(no scripted turn)"}
		if len(a.turns) > 0 {
			turn = a.turns[0]
			a.turns = a.turns[1:]
		}
		return fmt.Sprintf("%08x_%d", a.idPrefix, len(a.requests)), turn
	})
}
