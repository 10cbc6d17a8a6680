package web

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
)

var binDir string

var buildOnce = sync.OnceValue(func() (err error) {
	binDir, err = os.MkdirTemp("", "hookwake-bin")
	if err != nil {
		return err
	}
	return testenv.BuildBinaries(binDir)
})

func TestMain(m *testing.M) {
	status := m.Run()
	stopChromium()
	_ = os.RemoveAll(binDir)
	os.Exit(status)
}

// testServer is a running `hookwake ui` and an HTTP client that has its session cookie.
type testServer struct {
	*testenv.Environment
	t                 testing.TB
	loginURL, baseURL string
	client            *http.Client
	stop              func() // ends the process, and waits for it
}

// newEnvironment builds the binaries on first use and returns an empty environment. It skips the test in short mode.
func newEnvironment(t testing.TB) *testenv.Environment {
	if testing.Short() {
		t.Skip("runs the real binaries; skipped in short mode")
	}
	if err := buildOnce(); err != nil {
		t.Fatal(err)
	}
	return testenv.New(t, binDir)
}

func startServer(t testing.TB, env *testenv.Environment, flags ...string) *testServer {
	if flags == nil {
		flags = []string{"--no-open"}
	}
	cmd := env.NewCommand("hookwake", append([]string{"ui"}, flags...)...)
	stdout, err := cmd.StdoutPipe()
	env.RequireNoError(err)
	env.RequireNoError(cmd.Start())
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		if err := cmd.Wait(); err != nil {
			t.Errorf("hookwake ui ended with %v", err)
		}
	})
	t.Cleanup(stop)
	loginURL, err := bufio.NewReader(stdout).ReadString('\n')
	env.RequireNoError(err)
	jar, err := cookiejar.New(nil)
	env.RequireNoError(err)
	ui := &testServer{Environment: env, t: t, loginURL: strings.TrimSpace(loginURL), client: &http.Client{Jar: jar}, stop: stop}
	ui.baseURL = ui.sendRequest(http.MethodGet, ui.loginURL).finalURL
	return ui
}

type httpResponse struct {
	status         int
	header         http.Header
	body, finalURL string
}

// sendRequest sends a request. headers are alternating names and values.
func (ui *testServer) sendRequest(method, targetURL string, headers ...string) httpResponse {
	ui.t.Helper()
	request, err := http.NewRequestWithContext(ui.t.Context(), method, targetURL, nil)
	ui.RequireNoError(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := ui.client.Do(request)
	ui.RequireNoError(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	ui.RequireNoError(err)
	return httpResponse{response.StatusCode, response.Header, string(body), response.Request.URL.String()}
}

// requirePage fetches path and returns its body. The test fails unless the response has status and contains all texts.
func (ui *testServer) requirePage(path string, status int, texts ...string) string {
	ui.t.Helper()
	got := ui.sendRequest(http.MethodGet, ui.baseURL+path)
	if got.status != status {
		ui.t.Fatalf("%s: status = %d, expected %d:\n%s", path, got.status, status, got.body)
	}
	for _, text := range texts {
		if !strings.Contains(got.body, text) {
			ui.t.Fatalf("%s does not contain %q:\n%.6000s", path, text, got.body)
		}
	}
	return got.body
}

// appendEvent appends an event to the log, as a worker does.
func appendEvent(t testing.TB, env *testenv.Environment, e events.Event) {
	env.RunCLI("sync")
	daemonClient, err := client.Dial(t.Context(), env.Home, func() config.Config { return config.Config{} })
	env.RequireNoError(err)
	defer daemonClient.Close()
	_, err = daemonClient.Log.Append(t.Context(), e)
	env.RequireNoError(err)
}

// addCandidateMemory appends a candidate memory and returns its ID.
func addCandidateMemory(t testing.TB, env *testenv.Environment, text string) string {
	note := events.NewMemoryEvent(env.ProjectDir, "", "triage", events.Finding{Category: events.Constraint, Score: 0.5, Text: text})
	appendEvent(t, env, note)
	memory, err := events.DecodePayload[events.Memory](note)
	env.RequireNoError(err)
	return memory.ID
}

// importLongSession imports a session with four entries in each turn.
func importLongSession(env *testenv.Environment, turns int) *testenv.Session {
	session := env.NewSession()
	session.HooksDisabled = true
	for turn := 1; turn <= turns; turn++ {
		session.SubmitPrompt(fmt.Sprintf("question %d.", turn))
		session.SimulateBash(fmt.Sprintf("echo %d", turn), fmt.Sprintf("output %d.\n%s", turn, strings.Repeat("a line of output\n", 50)))
		session.FinishTurn(fmt.Sprintf("answer %d.", turn))
	}
	env.RunCLI("import")
	return session
}
