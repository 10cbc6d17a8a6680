package brokers

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/workers/actions/actionstest"
)

// testUserID is the user ID and group ID that the test runs as.
const testUserID = 4321

// composeEnvironment is a test environment with the private Docker engine of .ci/with-docker.
type composeEnvironment struct {
	*testenv.Environment
	*sessionTracker
	repo        *actionstest.Repo
	checkout    string
	port        int
	telegramURL string
	intercept   atomic.Pointer[http.HandlerFunc] // handles the next Telegram request
	forward     http.Handler
}

func newComposeEnvironment(t *testing.T) *composeEnvironment {
	// Run as an unprivileged user in the engine's group. The saved user ID stays root, for killing containers.
	requireNoError(t, errors.Join(os.Chmod(installPrefix, 0o755), syscall.Setgroups(nil), syscall.Setregid(testUserID, testUserID), syscall.Setreuid(testUserID, -1)))
	requireNoError(t, syscall.Seteuid(testUserID))
	t.Cleanup(func() { requireNoError(t, syscall.Seteuid(0)) })
	e := &composeEnvironment{sessionTracker: newSessionTracker(t), repo: actionstest.New(t), Environment: newEnvironment(t), checkout: os.Getenv("HOOKWAKE_TEST_CHECKOUT")}
	for _, name := range []string{"DOCKER_HOST", "HOOKWAKE_GO_IMAGE", "HOOKWAKE_ACTIONS_IMAGE"} {
		e.Vars = append(e.Vars, name+"="+os.Getenv(name))
	}
	port, release := reservePort(t)
	e.port = port
	release()

	// The mock is on loopback. Containers reach it through the engine's bridge, which only its namespace has.
	mock, err := url.Parse(e.telegram.URL)
	requireNoError(t, err)
	e.forward = httputil.NewSingleHostReverseProxy(mock)
	bridge := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := e.intercept.Swap(nil); intercept != nil {
			intercept.ServeHTTP(w, r)
		} else {
			e.forward.ServeHTTP(w, r)
		}
	}))
	docker0, err := net.InterfaceByName("docker0")
	requireNoError(t, err)
	addresses, err := docker0.Addrs()
	requireNoError(t, err)
	requireNoError(t, bridge.Listener.Close())
	bridge.Listener, err = net.Listen("tcp", net.JoinHostPort(addresses[0].(*net.IPNet).IP.String(), "0"))
	requireNoError(t, err)
	bridge.Start()
	e.telegramURL = bridge.URL
	t.Cleanup(func() {
		for _, service := range services {
			if t.Failed() {
				t.Logf("%s:\n%s", service, e.tryDocker("logs", "--tail", "15", getContainerName(service)).Stderr)
			}
			e.tryDocker("rm", "--force", getContainerName(service))
		}
		bridge.Close()
	})
	return e
}

func getContainerName(service string) string { return "hookwake-" + service + "-1" }

func (e *composeEnvironment) tryDocker(args ...string) testenv.Result {
	cmd := exec.Command("docker", args...)
	cmd.Env = e.Vars
	return e.RunCommand(cmd, "")
}

func (e *composeEnvironment) runDocker(args ...string) string {
	e.t.Helper()
	result := e.tryDocker(args...)
	if result.ExitCode != 0 {
		e.t.Fatalf("docker %v gave %+v", args, result)
	}
	return strings.TrimSpace(result.Stdout + result.Stderr)
}

type containerInfo struct {
	ID           string
	RestartCount int
	Config       struct{ User string }
	State        struct {
		Running       bool
		Pid, ExitCode int
		Health        struct{ Status string }
	}
}

func (e *composeEnvironment) inspectContainer(service string) (c containerInfo) {
	e.t.Helper()
	requireNoError(e.t, json.Unmarshal([]byte(e.runDocker("inspect", "--format", "{{json .}}", getContainerName(service))), &c))
	return c
}

// runMakeCompose runs `make compose` with the binaries under test, and calls whileRunning repeatedly until it exits.
func (e *composeEnvironment) runMakeCompose(port int, whileRunning func()) (text string, err error) {
	cmd := exec.Command("make", "--old-file=install", "compose", "PREFIX="+installPrefix, "PROJECTS="+filepath.Dir(e.repo.Dir), fmt.Sprint("PORT=", port))
	cmd.Dir = e.checkout
	cmd.Env = e.Vars
	done := make(chan struct{})
	var output []byte
	go func() {
		defer close(done)
		output, err = cmd.CombinedOutput()
	}()
	for whileRunning != nil {
		select {
		case <-done:
			whileRunning = nil
		default:
			whileRunning()
		}
	}
	<-done
	return string(output), err
}

func (e *composeEnvironment) startStack(whileRunning func()) {
	e.t.Helper()
	if output, err := e.runMakeCompose(e.port, whileRunning); err != nil {
		e.t.Fatalf("make compose: %v\n%s", err, output)
	}
}

// killContainer sends SIGKILL to a container's process. After `docker kill` the engine would not restart it.
func (e *composeEnvironment) killContainer(service string) containerInfo {
	e.t.Helper()
	c := e.inspectContainer(service)
	if !c.State.Running || c.State.Pid <= 1 {
		e.t.Fatalf("%s is not running: %+v", service, c)
	}
	requireNoError(e.t, errors.Join(syscall.Seteuid(0), syscall.Kill(c.State.Pid, syscall.SIGKILL), syscall.Seteuid(testUserID)))
	return c
}

// injectFailureAfter runs a shell command after each compose invocation that ends in args, until undo is called.
func (e *composeEnvironment) injectFailureAfter(args, command string) (undo func()) {
	program, err := exec.LookPath("docker-compose")
	requireNoError(e.t, err)
	dir := e.t.TempDir()
	env := e.Vars
	script := fmt.Sprintf("#!/bin/sh\n%q \"$@\" || exit\ncase \"$*\" in *%q) %s;; esac\n", program, args, command)
	requireNoError(e.t, os.WriteFile(filepath.Join(dir, "docker-compose"), []byte(script), 0o700))
	// Where docker has compose built in, the product would prefer that.
	program, err = exec.LookPath("docker")
	requireNoError(e.t, err)
	requireNoError(e.t, os.WriteFile(filepath.Join(dir, "docker"), fmt.Appendf(nil, "#!/bin/sh\n[ \"$1\" != compose ] && exec %q \"$@\"\n", program), 0o700))
	e.Vars = append(slices.Clone(env), "PATH="+dir+":"+os.Getenv("PATH"))
	return func() { e.Vars = env }
}

// blockAlert runs a session and returns while its alert request is blocked. On resume the request is forwarded if
// deliver is set, and aborted otherwise.
func (e *composeEnvironment) blockAlert(deliver bool) (resume func()) {
	released := make(chan struct{})
	e.intercept.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-released:
		case <-e.t.Context().Done():
		}
		if !deliver {
			_, _ = io.Copy(io.Discard, r.Body)
			panic(http.ErrAbortHandler)
		}
		e.forward.ServeHTTP(w, r)
	})))
	e.runSession(e.Environment, nil)
	e.WaitUntil("a call to Telegram", func() bool { return e.intercept.Load() == nil })
	return func() {
		time.Sleep(200 * time.Millisecond) // test input: the request stays blocked for 200 ms after the kill
		close(released)
	}
}

// blockCommit runs a session and returns while its commit is blocked in the pre-commit hook.
func (e *composeEnvironment) blockCommit() (resume func()) {
	entered := e.repo.Path(".git/entered")
	e.repo.InstallHook("pre-commit", "[ -e .git/entered ] || { touch .git/entered; sleep 120; }")
	e.runSession(e.Environment, e.repo)
	e.WaitUntil("the pre-commit hook", func() bool {
		_, err := os.Stat(entered)
		return err == nil
	})
	return func() {}
}
