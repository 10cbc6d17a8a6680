package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
)

// startAgentProcess starts a placeholder for the session's Claude Code process, and returns a function that kills it.
func startAgentProcess(env *testenv.Environment, session *testenv.Session) (kill func()) {
	process := exec.Command("sleep", "600")
	env.RequireNoError(process.Start())
	kill = func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	}
	env.T.Cleanup(kill)
	session.HookVars = append(session.HookVars, fmt.Sprint("CLAUDE_PID=", process.Process.Pid))
	return kill
}

func TestStatus_DoesNotStartDaemon(t *testing.T) {
	env := newSmokeTestEnvironment(t)
	assertContains(t, env.RunCLI("status", "--json"), `"running":false,"pid":0,"spooled":0,"dead":0`)
	for _, listing := range []string{"sessions", "memories", "dead", "actions"} {
		if got := env.RunCLI(listing, "--json"); got != "[]\n" {
			t.Errorf("%s: %q", listing, got)
		}
	}
	assertContains(t, env.RunCLI("status", "--json"), fmt.Sprint(`"running":true,"pid":`, client.DaemonPIDs(env.Home)[0]))
}

func TestDaemon_ShutsDownWhenIdleOnlyWithoutLiveSession(t *testing.T) {
	env := newEnvironment(t)
	env.WriteConfig("[daemon]\nidle_timeout = \"1s\"\n")
	session := env.NewSession()
	kill := startAgentProcess(env, session)
	session.Start()
	session.SubmitPrompt("hello")
	session.FinishTurn("hi")
	env.RunCLI("sync")
	time.Sleep(4 * time.Second) // test input: an idle period of several times idle_timeout
	if !env.Home.IsDaemonRunning() {
		t.Fatal("the daemon shut down during a live session")
	}
	kill()
	env.WaitUntil("the daemon to shut down", func() bool { return !env.Home.IsDaemonRunning() })
	env.NewSession().Start()
	env.WaitUntil("a hook to start it again", env.Home.IsDaemonRunning)
	if got := getSession(env, session.ID); got.Outcome != events.Lost || got.Tokens != session.TotalTokens {
		t.Errorf("got %+v", got)
	}
}

func TestSession_WithoutProcessClosesOnceAfterInactivity(t *testing.T) {
	env := newEnvironment(t)
	env.WriteConfig("[daemon]\nclose_after = \"1s\"\n")
	session := env.NewSession()
	for activation := 1; activation <= 2; activation++ {
		session.SubmitPrompt("hello")
		env.WaitUntil("the SessionClosed event", func() bool { return len(listEvents(env, events.SessionClosed)) == activation })
		env.RunCLI("stop")
	}
	time.Sleep(2 * time.Second) // test input: an inactive period longer than close_after
	if len(listEvents(env, events.SessionClosed)) != 2 {
		t.Error("the session was closed a third time, expected 2 SessionClosed events")
	}
}

func TestDaemon_RestartsWhenBinaryIsReplaced(t *testing.T) {
	env := newEnvironment(t)
	env.BinDir = filepath.Join(env.UserHome, "bin")
	installBinaries := func() {
		for _, name := range []string{"hookwake", "hookwake-hook"} {
			env.WriteFile(filepath.Join(env.BinDir, name), readFile(env, filepath.Join(binDir, name)))
			env.RequireNoError(os.Chmod(filepath.Join(env.BinDir, name), 0o700))
		}
	}
	installBinaries()
	env.WaitUntil("the copy to be runnable", func() bool { return env.NewCommand("hookwake", "--version").Run() == nil })
	session := env.NewSession().RunSingleTurn("hello", "hi")
	env.RunCLI("sync")
	installBinaries()
	env.WaitUntil("the new program", func() bool { return strings.Count(readFile(env, env.Home.Log()), "msg=serving") == 2 })
	getSession(env, session.ID)
}

func TestHome_SupportsPathLongerThanSocketAddress(t *testing.T) {
	env := newEnvironment(t)
	env.Home = home.Dir(filepath.Join(env.UserHome, strings.Repeat("deep folder/", 12)))
	env.Vars = append(env.Vars, "HOOKWAKE_HOME="+string(env.Home))
	getSession(env, env.NewSession().RunSingleTurn("hello", "hi").ID)
}

func TestHome_ExpandsTilde(t *testing.T) {
	env := newEnvironment(t)
	env.Home = home.Dir(filepath.Join(env.UserHome, "kept"))
	env.Vars = append(env.Vars, "HOOKWAKE_HOME=~/kept")
	session := env.NewSession().RunSingleTurn("hello", "hi")
	getSession(env, session.ID)
	if !env.Home.IsDaemonRunning() {
		t.Errorf("no daemon serves %s", env.Home)
	}
}

func TestCommands_ExplainEmptyResults(t *testing.T) {
	env := newEnvironment(t)
	env.NewSession().RunSingleTurn("hello", "hi")
	env.RunCLI("sync")
	assertCommandFails(t, env, "there is no turn 2", "show", "last", "--turn", "2")
	assertCommandFails(t, env, "name a file", "export", "-")
	assertCommandFails(t, env, "absent.gz", "restore", "absent.gz")
	assertContains(t, env.TryCLI("memories", "briefing").Stderr, "no confident or kept memories")
}

func TestRelay_PausesWhileDiskIsFull(t *testing.T) {
	env := newEnvironment(t)
	env.RequireNoError(env.Home.Create())
	if exec.Command("mount", "-t", "tmpfs", "-o", "size=64m,mode=700", "tmpfs", string(env.Home)).Run() != nil {
		t.Skip("this user cannot mount a small disk")
	}
	t.Cleanup(func() {
		env.TryCLI("stop")
		_ = exec.Command("umount", "-l", string(env.Home)).Run()
	})
	before := env.NewSession().RunSingleTurn("before", "ok")
	env.RunCLI("sync")
	env.RequireNoError(os.WriteFile(env.Home.Path("filler"), make([]byte, 50<<20), 0o600))
	during := env.NewSession().RunSingleTurn("during", "ok")
	assertCommandFails(t, env, "is full", "sync")
	assertCommandFails(t, env, "is full", "doctor")
	_ = os.WriteFile(env.Home.Path("filler2"), make([]byte, 50<<20), 0o600) // fills the disk completely
	assertSilentSuccess(t, env.RunHook(env.NewSession().BuildPayload("SessionStart", nil)))
	env.TryCLI("memories", "add", strings.Repeat("a write that the broker may not manage ", 20))
	env.RequireNoError(os.Remove(env.Home.Path("filler")))
	env.RequireNoError(os.Remove(env.Home.Path("filler2")))
	env.WaitUntil("intake to resume", func() bool { return env.TryCLI("sync").ExitCode == 0 })
	for _, session := range []*testenv.Session{before, during} {
		if got := getSession(env, session.ID); got.Tokens != session.TotalTokens || got.State != "closed" {
			t.Errorf("got %+v", got)
		}
	}
}

func TestHelp_ShowsExampleForEveryCommand(t *testing.T) {
	env := newEnvironment(t)
	var checkCommand func(path ...string)
	commandCount := 0
	checkCommand = func(path ...string) {
		commandCount++
		assertContains(t, env.RunCLI(append(path, "--help")...), "Examples:\n  ")
		for line := range strings.Lines(env.RunCLI(append(append([]string{"__complete"}, path...), "")...)) {
			if name, description, _ := strings.Cut(line, "\t"); description != "" && name != "help" && name != "completion" && len(path) < 2 {
				checkCommand(append(path[:len(path):len(path)], name)...)
			}
		}
	}
	checkCommand()
	if commandCount < 30 {
		t.Errorf("only %d commands", commandCount)
	}
}
