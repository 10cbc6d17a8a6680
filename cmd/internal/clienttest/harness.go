// Package clienttest runs test scenarios through the real Claude Code client.
//
// The client connects to a scripted Messages API on loopback. It gets a temporary HOME, a dummy API key and none of the
// caller's environment variables. Its tools are really executed, so a scenario must contain only harmless commands.
package clienttest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// ClientVariable is the environment variable with the path of the client executable. Tests are skipped if it is unset.
const ClientVariable = "HOOKWAKE_TEST_CLIENT"

const dummyKey = "dummy-key"

// Options configure the environment of a scenario.
type Options struct {
	Home       string   // default: a new temporary directory. Existing settings in it are preserved and apply.
	Dir        string   // the project; default: Home/shop
	Env        []string // KEY=VALUE entries that override the harness's variables
	PluginDirs []string
}

// Scenario scripts the user's input and the model's responses.
type Scenario struct {
	Name  string
	Files map[string]string // written under Dir
	Hooks map[string]string // shell commands by event name, in addition to the hooks of Home and the plugins
	Runs  []Run             // launches of the client, in order
	Turns []Turn            // the main thread's replies, shared by all runs
	// Subagents maps a substring that is unique to a subagent's prompt to that subagent's responses.
	Subagents map[string][]Turn
}

// Result is what the client sent and printed.
type Result struct {
	Home, Dir string
	Requests  map[string][]Request // by thread: MainThread, AuxiliaryThread or a key of Scenario.Subagents
	Runs      []RunResult
}

// Keys of Result.Requests that do not belong to a subagent.
const (
	MainThread      = "main"
	AuxiliaryThread = "aside" // compactions and other auxiliary requests, which appear in no transcript
)

// Request is one call of the Messages API.
type Request struct {
	SessionID  string
	AgentID    string // the subagent's id
	Body       json.RawMessage
	Messages   json.RawMessage // of Body
	ReceivedAt time.Time
}

// FindTranscript returns the file in which the client records the request's thread.
func (r Result) FindTranscript(t testing.TB, request Request) string {
	t.Helper()
	name := request.SessionID + ".jsonl"
	if request.AgentID != "" {
		name = request.SessionID + "/subagents/agent-" + request.AgentID + ".jsonl"
	}
	paths, err := fs.Glob(os.DirFS(r.Home), ".claude/projects/*/"+name)
	if len(paths) != 1 {
		t.Fatalf("found %d transcripts named %s (%v)", len(paths), name, err)
	}
	return filepath.Join(r.Home, paths[0])
}

// RunScenario runs scenario to completion. A client failure is reported in Result; a timeout fails the test.
func RunScenario(t testing.TB, options Options, scenario Scenario) Result {
	t.Helper()
	if testing.Short() {
		t.Skip("runs the real client; skipped in short mode")
	}
	if os.Getenv(ClientVariable) == "" {
		t.Skipf("%s does not name a Claude Code executable", ClientVariable)
	}
	if _, err := exec.LookPath("tmux"); err != nil && slices.ContainsFunc(scenario.Runs, func(run Run) bool { return run.Steps != nil }) {
		t.Skip("a run in a terminal needs tmux")
	}
	if options.Home == "" {
		options.Home = t.TempDir()
	}
	result, err := PlayScenario(t.Context(), os.Getenv(ClientVariable), options, scenario)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// PlayScenario is RunScenario outside a test. It needs options.Home.
func PlayScenario(ctx context.Context, clientPath string, options Options, scenario Scenario) (Result, error) {
	if options.Dir == "" {
		options.Dir = filepath.Join(options.Home, "shop")
	}
	// Not t.TempDir: sockets go here, and their paths must be short.
	tempDir, err := os.MkdirTemp("", "cli")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(tempDir)
	if err := writeInitialFiles(options, scenario.Files); err != nil {
		return Result{}, fmt.Errorf("preparing scenario %q: %w", scenario.Name, err)
	}

	mock := newMockAPI(scenario, options.Dir)
	server := httptest.NewServer(mock)
	defer server.Close()

	launcher := clientLauncher{path: clientPath, dir: options.Dir, tempDir: tempDir}
	launcher.args = []string{"--settings", string(buildSettings(scenario.Hooks))}
	for _, dir := range options.PluginDirs {
		launcher.args = append(launcher.args, "--plugin-dir", dir)
	}
	launcher.env = slices.Concat([]string{
		"HOME=" + options.Home, "TMPDIR=" + tempDir, "CLAUDE_CODE_TMPDIR=" + tempDir, "XDG_RUNTIME_DIR=" + tempDir,
		"PATH=/usr/bin:/bin", "SHELL=/bin/bash", "LANG=C.UTF-8", "TERM=xterm-256color",
		"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=" + dummyKey,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1",
	}, options.Env)

	result := Result{Home: options.Home, Dir: options.Dir}
	for i, run := range scenario.Runs {
		outcome, err := launcher.launchRun(ctx, run)
		if err != nil {
			return result, fmt.Errorf("scenario %q, run %d: %w\n%s%s", scenario.Name, i+1, err, outcome.Stdout, outcome.Stderr)
		}
		result.Runs = append(result.Runs, outcome)
	}
	server.Close() // waits for its handlers
	result.Requests = mock.requests
	return result, nil
}

// object is a JSON object that is sent to the client.
type object = map[string]any

func encodeJSON(o object) []byte {
	data, err := json.Marshal(o)
	if err != nil {
		panic(err) // a scenario's tool input is not JSON
	}
	return data
}

// buildSettings returns settings with the given hook commands. They allow the common tools unconditionally, because the
// scripted API cannot simulate the auto-mode classifier.
func buildSettings(commands map[string]string) []byte {
	hooks := object{}
	for event, command := range commands {
		hooks[event] = []object{{"hooks": []object{{"type": "command", "command": command}}}}
	}
	permissions := object{"defaultMode": "default", "allow": []string{"Bash", "Read", "Write", "Edit"}}
	return encodeJSON(object{"permissions": permissions, "hooks": hooks})
}

// writeInitialFiles writes the project files and the answers to the client's first-launch dialogs.
func writeInitialFiles(options Options, files map[string]string) error {
	errs := []error{os.MkdirAll(options.Home, 0o700), os.MkdirAll(options.Dir, 0o755)}
	for name, content := range files {
		path := filepath.Join(options.Dir, name)
		errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	}
	return errors.Join(append(errs, answerFirstLaunchDialogs(options))...)
}

// answerFirstLaunchDialogs keeps the rest of .claude.json, in which `hookwake install` registers the MCP server.
func answerFirstLaunchDialogs(options Options) error {
	path := filepath.Join(options.Home, ".claude.json")
	state := object{}
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &state)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if state["hasCompletedOnboarding"] == true {
		return nil
	}
	state["hasCompletedOnboarding"] = true
	state["customApiKeyResponses"] = object{"approved": []string{dummyKey}, "rejected": []string{}}
	project := state
	for _, key := range []string{"projects", options.Dir} {
		if project[key] == nil {
			project[key] = object{}
		}
		project = project[key].(object)
	}
	project["hasTrustDialogAccepted"] = true
	return os.WriteFile(path, encodeJSON(state), 0o600)
}
