package brokers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/actions/actionstest"
)

var services = []string{"broker", "contexts", "triage", "alerts", "cleanup", "actions"}

// The steps migrate one user's history into the containers and back. Each step depends on the previous one.
func TestCompose_MigratesIntoAndOutOfContainers(t *testing.T) {
	if os.Getenv("HOOKWAKE_TEST_ENGINE") != "private" {
		t.Skip("it needs an engine of its own; run .ci/compose")
	}
	e := newComposeEnvironment(t)
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"a history without containers", e.createEmbeddedHistory},
		{"a set-up that fails", e.checkFailedStart},
		{"moving in under load", e.migrateIntoContainers},
		{"what the containers are", e.inspectContainers},
		{"one session", e.checkSingleSession},
		{"killing each container", e.killEachContainer},
		{"the stack down", e.restartStack},
		{"a later edit of the config", e.editConfig},
		{"retention", e.checkRetention},
		{"actions back on the machine, and another port", e.changeStackOptions},
		{"moving out", e.migrateOutOfContainers},
	} {
		startTime := time.Now()
		step.run()
		if t.Failed() {
			t.Fatalf("failed in %q", step.name)
		}
		t.Logf("%s: %s, %d sessions so far", step.name, time.Since(startTime).Round(time.Second), len(e.sessions))
	}
}

func (e *composeEnvironment) createEmbeddedHistory() {
	clean := exec.Command("docker-compose", "--profile", "actions", "config", "--quiet")
	clean.Dir = e.checkout
	clean.Env = []string{"HOME=" + e.UserHome}
	if result := e.RunCommand(clean, ""); result.ExitCode != 0 || result.Stderr != "" {
		e.t.Fatalf("with no variables, the compose file gives %+v", result)
	}
	// The git identity comes from the user's conditional include for this directory, not from the repository.
	e.repo.RunGit("config", "--remove-section", "user")
	e.WriteFile(e.UserHome+"/.gitconfig", "[user]\nname = Home\nemail = home@example.com\n[includeIf \"gitdir:"+e.repo.Dir+"/\"]\npath = work.gitconfig\n")
	e.WriteFile(e.UserHome+"/work.gitconfig", "[user]\nemail = work@example.com\n")
	e.WriteConfig("%s", formatTelegramConfig(e.telegramURL)+formatActionsConfig(e.repo))
	e.runSession(e.Environment, e.repo)
	e.verifySessions(e.Environment)
	e.telegram.SetDefaultFault(telegramtest.BadGateway())
	calls := e.telegram.CallCount()
	e.runSession(e.Environment, e.repo)
	e.WaitUntil("an alert that awaits its retry", func() bool { return e.telegram.CallCount() > calls })
}

func (e *composeEnvironment) checkFailedStart() {
	usedPort, release := reservePort(e.t)
	defer release()
	if output, err := e.runMakeCompose(usedPort, nil); err == nil || !strings.Contains(output, "already in use") || !strings.Contains(output, "goes on as before") {
		e.t.Fatalf("on a port that is taken, make compose gave %v:\n%s", err, output)
	}
	if remaining := e.runDocker("ps", "--all", "--quiet", "--filter", "label=hookwake.home"); remaining != "" {
		e.t.Errorf("containers are left: %s", remaining)
	}
	// Kill the command after the history is copied and before the config is changed.
	defer e.injectFailureAfter("compose unpack", "kill -KILL $PPID")()
	if output, err := e.runMakeCompose(e.port, nil); err == nil || !strings.Contains(output, "Moving the history") {
		e.t.Fatalf("killed halfway, make compose gave %v:\n%s", err, output)
	}
	if text := e.RunCLI("context", e.runSession(e.Environment, e.repo).ID); !strings.Contains(text, "Write the note") {
		e.t.Errorf("the embedded store answers %s", text)
	}
}

func (e *composeEnvironment) migrateIntoContainers() {
	e.startStack(func() {
		e.runSession(e.Environment, e.repo)
		time.Sleep(2 * time.Second) // test input: the interval between sessions
	})
	if e.countAlerts(e.sessions[1]) != 0 {
		e.t.Fatal("no alert was pending during the move")
	}
	e.telegram.SetDefaultFault(nil)
	e.verifySessions(e.Environment)
	for _, path := range []string{e.Home.Stream(), e.Home.Projection()} {
		if _, err := os.Stat(path); err == nil {
			e.t.Errorf("%s stayed behind", path)
		}
	}
	before := e.inspectContainer("broker").ID
	e.startStack(nil)
	if e.inspectContainer("broker").ID != before {
		e.t.Error("repeating the command replaced the broker")
	}
}

func (e *composeEnvironment) inspectContainers() {
	settings, err := config.Load(e.Home.Config(), config.Env{})
	requireNoError(e.t, err)
	for _, service := range services {
		c := e.inspectContainer(service)
		if text := e.runDocker("inspect", c.ID) + e.runDocker("logs", c.ID); strings.Contains(text, settings.NATS.Password) || strings.Contains(text, telegramtest.Token) {
			e.t.Errorf("the engine shows a credential of %s", service)
		}
		expected := "65532:65532"
		if service == "actions" {
			expected = fmt.Sprint(testUserID, ":", testUserID)
		}
		if c.Config.User != expected || c.State.Health.Status != "healthy" {
			e.t.Errorf("%s is %+v", service, c)
		}
		if ports := e.runDocker("port", c.ID); service != "broker" && ports != "" || service == "broker" && !strings.HasSuffix(ports, "-> "+strings.TrimPrefix(settings.NATS.URL, "nats://")) {
			e.t.Errorf("%s publishes %q", service, ports)
		}
	}
	if _, held := e.Home.FindLockHolder("actions"); held {
		e.t.Error("the local daemon runs actions beside the container")
	}
	if actual := e.runDocker("exec", getContainerName("alerts"), "hookwake", "--version"); actual != strings.TrimSpace(e.RunCLI("--version")) {
		e.t.Errorf("the image has %s, and the host %s", actual, e.RunCLI("--version"))
	}
	certificates := filepath.Join(e.t.TempDir(), "ca.crt")
	e.runDocker("cp", getContainerName("alerts")+":/etc/ssl/certs/ca-certificates.crt", certificates)
	if text, _ := os.ReadFile(certificates); !strings.Contains(string(text), "BEGIN CERTIFICATE") {
		e.t.Error("alerts has no CA certificates")
	}
	unauthenticated := newEnvironment(e.t)
	unauthenticated.WriteConfig("[nats]\nurl = %q\n", settings.NATS.URL)
	if result := unauthenticated.TryCLI("sessions"); result.ExitCode == 0 || !strings.Contains(result.Stderr, "user and password") {
		e.t.Errorf("a home without the credentials gets %+v", result)
	}
	e.t.Logf("the workers' image has %s bytes", e.runDocker("image", "inspect", "--format", "{{.Size}}", "hookwake-workers"))
}

func (e *composeEnvironment) checkSingleSession() {
	env := []string{"CLAUDE_CODE_ENTRYPOINT=cli"} // a briefing lists only attended sessions
	for name, value := range e.repo.Env() {
		env = append(env, name+"="+value)
	}
	tracked := e.runSession(e.Environment, e.repo, env...)
	e.verifySessions(e.Environment)
	if text := e.RunCLI("context", tracked.ID); !strings.Contains(text, "Write the note "+tracked.ID) || !strings.Contains(text, "tool_result") {
		e.t.Errorf("the context is %s", text)
	}
	if e.repo.ReadFile(actionstest.CompletedDir+"/task.md") == "" || e.repo.RunGit("status", "--porcelain") != "" {
		e.t.Errorf("the task is not completed and committed:\n%s", e.repo.RunGit("status", "--porcelain"))
	}
	if author := e.repo.RunGit("log", "-1", "--format=%an <%ae>"); author != "Home <work@example.com>" {
		e.t.Errorf("the commit is by %s", author)
	}
	if briefing, _ := os.ReadFile(e.Home.Briefing(e.repo.Dir)); !strings.Contains(string(briefing), tracked.file) {
		e.t.Errorf("the next session would be told %q", briefing)
	}
}

func (e *composeEnvironment) killEachContainer() {
	for _, service := range services {
		// Services with an external side effect are killed while it is in progress.
		resume := func() {}
		switch service {
		case "broker":
			resume = e.blockAlert(true)
		case "alerts":
			resume = e.blockAlert(false)
		case "actions":
			resume = e.blockCommit()
		}
		e.runSession(e.Environment, e.repo)
		e.runSession(e.Environment, nil)
		before := e.killContainer(service)
		resume()
		e.runSession(e.Environment, e.repo)
		e.WaitUntil(service+" to be started again", func() bool {
			c := e.inspectContainer(service)
			return c.RestartCount > before.RestartCount && c.State.Running
		})
		e.verifySessions(e.Environment)
	}
	e.repo.RunGit("fsck", "--strict")
	if status := e.repo.RunGit("status", "--porcelain"); status != "" {
		e.t.Errorf("the repository is left with\n%s", status)
	}
}

func (e *composeEnvironment) restartStack() {
	isHealthy := func(service string) bool {
		return e.tryDocker("exec", getContainerName(service), "hookwake", "compose", "health").ExitCode == 0
	}
	e.runDocker("stop", getContainerName("broker"))
	for _, service := range services[1:] {
		if isHealthy(service) {
			e.t.Errorf("%s calls itself healthy without a broker", service)
		}
	}
	for _, service := range services {
		e.runDocker("stop", getContainerName(service))
		if e.inspectContainer(service).State.ExitCode != 0 {
			e.t.Errorf("%s stopped with %+v", service, e.inspectContainer(service).State)
		}
	}
	tracked := e.runSession(e.Environment, e.repo)
	if waiting, err := e.Home.Spool().List(); err != nil || len(waiting) != tracked.HookCount {
		e.t.Errorf("the spool has %d of %d events (%v)", len(waiting), tracked.HookCount, err)
	}
	down := exec.Command("docker-compose", "--profile", "actions", "down")
	down.Dir = e.checkout
	down.Env = e.Vars
	if result := e.RunCommand(down, ""); result.ExitCode != 0 {
		e.t.Fatalf("down gave %+v", result)
	}
	e.startStack(nil)
	e.verifySessions(e.Environment)
}

func (e *composeEnvironment) editConfig() {
	requireNoError(e.t, config.WriteSettings(e.Home.Config(), "telegram", config.Setting{Key: "chat_id", Value: 43}))
	e.runSession(e.Environment, nil)
	e.verifySessions(e.Environment)
	text, err := os.ReadFile(e.Home.Config())
	requireNoError(e.t, err)
	e.WriteConfig("%s", strings.Replace(string(text), "chat_id = 43", "chat_id = 44", 1)) // replaces the link
	e.WaitUntil("the link", func() bool {
		_, err := os.Readlink(e.Home.Config())
		return err == nil
	})
	e.runSession(e.Environment, nil)
	e.verifySessions(e.Environment)
	if sent := e.telegram.Messages(); sent[len(sent)-2].ChatID != 43 || sent[len(sent)-1].ChatID != 44 {
		e.t.Errorf("the last alerts are %+v", sent[len(sent)-2:])
	}
}

// checkRetention archives two sessions and forgets one. migrateOutOfContainers then expects only the other's archive.
func (e *composeEnvironment) checkRetention() {
	var old *testenv.Session
	for range 2 {
		old = e.NewSession()
		old.HooksDisabled = true
		old.Clock = time.Now().AddDate(0, 0, -60)
		old.RunSingleTurn("An old question.", "An old answer.")
	}
	e.RunCLI("import")
	requireNoError(e.t, config.WriteSettings(e.Home.Config(), "cleanup", config.Setting{Key: "retention", Value: "30d"}))
	e.WaitUntil("the cleanup container to archive both", func() bool {
		sessions := testenv.RunJSON[[]store.Session](e.Environment, "sessions")
		return len(slices.DeleteFunc(sessions, func(s store.Session) bool { return s.State != store.Archived })) == 2
	})
	requireNoError(e.t, config.WriteSettings(e.Home.Config(), "cleanup", config.Setting{Key: "retention", Value: "0s"}))
	if output := e.RunCLI("forget", old.ID, "--yes"); !strings.Contains(output, "Erased session "+old.ID) {
		e.t.Errorf("forget printed:\n%s", output)
	}
}

func (e *composeEnvironment) changeStackOptions() {
	port, release := reservePort(e.t)
	up := []string{"compose", "up", "--file", filepath.Join(e.checkout, "docker-compose.yml"), "--projects", "", "--port", fmt.Sprint(port)}
	if result := e.TryCLI(up...); result.ExitCode == 0 || !e.inspectContainer("actions").State.Running {
		e.t.Errorf("on a port that is taken, the old choices do not hold: %+v", result)
	}
	release()
	e.RunCLI(up...)
	if e.tryDocker("inspect", getContainerName("actions")).ExitCode == 0 {
		e.t.Error("the actions container is still there")
	}
	time.Sleep(3 * time.Second) // longer than the broker's 1 s config poll; no event signals that it did not restart
	if logs := e.tryDocker("logs", getContainerName("broker")); strings.Contains(logs.Stdout+logs.Stderr, "settings changed") {
		e.t.Errorf("the broker started over for a change in the machine's own workers:\n%+v", logs)
	}
	e.runSession(e.Environment, e.repo)
	e.verifySessions(e.Environment)
}

func (e *composeEnvironment) migrateOutOfContainers() {
	e.telegram.SetDefaultFault(telegramtest.BadGateway())
	e.runSession(e.Environment, e.repo)
	e.RunCLI("sync")
	leave := []string{"compose", "leave", "--file", filepath.Join(e.checkout, "docker-compose.yml")}
	undo := e.injectFailureAfter("pack archive", "exit 1")
	if result := e.TryCLI(leave...); result.ExitCode == 0 {
		e.t.Errorf("a leave whose copy failed gave %+v", result)
	}
	if _, err := os.Stat(e.Home.Stream()); err == nil || !e.inspectContainer("contexts").State.Running {
		e.t.Error("a leave that failed did not go back to the stack alone")
	}
	undo()
	e.RunCLI(leave...)
	if archives, _ := os.ReadDir(e.Home.Archive()); len(archives) != 1 {
		e.t.Errorf("the home has the archives %v", archives)
	}
	e.telegram.SetDefaultFault(nil)
	e.runSession(e.Environment, e.repo)
	e.verifySessions(e.Environment)
	if remaining := e.runDocker("ps", "--all", "--quiet", "--filter", "label=hookwake.home") + e.runDocker("volume", "ls", "--quiet"); remaining != "" {
		e.t.Errorf("containers or volumes are left: %s", remaining)
	}
	if info, err := os.Lstat(e.Home.Config()); err != nil || info.Mode() != 0o600 {
		e.t.Errorf("the config is %v (%v)", info, err)
	}
	if report := e.TryCLI("doctor").Stdout; !strings.Contains(report, "The log is whole") {
		e.t.Errorf("doctor says:\n%s", report)
	}
}
