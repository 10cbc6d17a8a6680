package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/disk/disktest"
	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
	"github.com/hookwake/hookwake/store"
)

type object = testenv.Object

// secret is a fake token. It is concatenated so that secret scanners do not report it.
const secret = "ghp_" + "Q7mK2xW9vB4nT8cL1zR6yH3dF5sJ0aE7uP2g"

// startTelegramMock starts a Telegram mock and configures env to use it. extraConfig is appended to the [alerts] table.
func startTelegramMock(t *testing.T, env *testenv.Environment, extraConfig string) *telegramtest.Server {
	bot := telegramtest.New(telegramtest.Options{})
	t.Cleanup(bot.Close)
	configureTelegram(env, bot, "min_duration = \"0s\"\n"+extraConfig)
	return bot
}

func configureTelegram(env *testenv.Environment, bot *telegramtest.Server, extraConfig string) {
	env.WriteConfig("[telegram]\ntoken = %q\nchat_id = 42\napi_url = %q\n[alerts]\n%s\n", telegramtest.Token, bot.URL, extraConfig)
}

func getMessageTexts(bot *telegramtest.Server) []string {
	var all []string
	for _, m := range bot.Messages() {
		all = append(all, m.Text)
	}
	return all
}

func listSessions(env *testenv.Environment) []store.Session {
	env.T.Helper()
	env.RunCLI("sync")
	return testenv.RunJSON[[]store.Session](env, "sessions")
}

func getSession(env *testenv.Environment, id string) store.Session {
	env.T.Helper()
	all := listSessions(env)
	i := slices.IndexFunc(all, func(listed store.Session) bool { return listed.ID == id })
	if i < 0 {
		env.T.Fatalf("session %s is not among %+v", id, all)
	}
	return all[i]
}

// listEvents returns the log's events of the given kind, or all events if kind is "".
func listEvents(env *testenv.Environment, kind events.Kind, args ...string) []events.Event {
	env.T.Helper()
	env.RunCLI("sync")
	var all []events.Event
	for line := range strings.Lines(env.RunCLI(append([]string{"events", "--json"}, args...)...)) {
		var e events.Event
		env.RequireNoError(json.Unmarshal([]byte(line), &e))
		if kind == "" || e.Kind == kind {
			all = append(all, e)
		}
	}
	return all
}

// snapshotQueries returns the concatenated output of the commands that query the projection.
func snapshotQueries(env *testenv.Environment) string {
	env.T.Helper()
	var all strings.Builder
	for _, session := range listSessions(env) {
		all.WriteString(env.RunCLI("show", session.ID, "--json"))
	}
	for _, args := range [][]string{{"sessions"}, {"usage", "--by", "day,model,session"}, {"memories"}, {"search", "e"}, {"actions"}} {
		all.WriteString(env.RunCLI(append(args, "--json")...))
	}
	return all.String()
}

func assertContains(t *testing.T, text string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			t.Errorf("%q is not in:\n%s", substring, text)
		}
	}
}

func assertNotContains(t *testing.T, text string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if strings.Contains(text, substring) {
			t.Errorf("%q is in:\n%s", substring, text)
		}
	}
}

// assertCommandFails runs hookwake, and expects exit code 1 and output that contains expectedMessage.
func assertCommandFails(t *testing.T, env *testenv.Environment, expectedMessage string, args ...string) {
	t.Helper()
	result := env.TryCLI(args...)
	if result.ExitCode != 1 {
		t.Errorf("hookwake %v exited %d", args, result.ExitCode)
	}
	assertContains(t, result.Stdout+result.Stderr, expectedMessage)
}

// findFilesContaining returns the files in the data directory that contain text.
func findFilesContaining(env *testenv.Environment, text string) []string {
	return disktest.FindText(string(env.Home), text)
}

// generateRandomIDs returns text that compresses poorly, for filling the stream's blocks.
func generateRandomIDs(count int) string {
	var text strings.Builder
	for range count {
		text.WriteString(testenv.NewID())
	}
	return text.String()
}

// corruptStream stops the daemon, and alters one byte of the first event with text in each stream block.
func corruptStream(env *testenv.Environment, text string) {
	env.RunCLI("stop")
	for _, path := range findFilesContaining(env, text) {
		if strings.HasSuffix(path, ".blk") {
			block := []byte(readFile(env, path))
			block[disktest.FindOffset(block, text)] ^= 0x20
			env.RequireNoError(os.WriteFile(path, block, 0o600))
		}
	}
}

// killDaemon sends SIGKILL to the environment's daemon, and reports whether one was running.
func killDaemon(env *testenv.Environment) bool {
	pids := client.DaemonPIDs(env.Home)
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	env.WaitUntil("the daemon to exit", func() bool {
		return !slices.ContainsFunc(client.DaemonPIDs(env.Home), func(pid int) bool { return slices.Contains(pids, pid) })
	})
	return len(pids) > 0
}

// startDaemonAndWait starts a daemon as a child process, so that it reports data races, and waits until it runs.
func startDaemonAndWait(env *testenv.Environment) *testenv.Environment {
	env.StartDaemon()
	env.WaitUntil("the daemon", env.Home.IsDaemonRunning)
	return env
}

// blockDaemonStart prevents hooks from starting a daemon until allowDaemon is called.
func blockDaemonStart(env *testenv.Environment) (allowDaemon func()) {
	env.RequireNoError(env.Home.Create())
	stamp, err := os.OpenFile(env.Home.Path("start.stamp"), os.O_CREATE|os.O_RDWR, 0o600)
	env.RequireNoError(err)
	env.RequireNoError(syscall.Flock(int(stamp.Fd()), syscall.LOCK_EX))
	env.T.Cleanup(func() { _ = stamp.Close() })
	return func() { _ = stamp.Close() }
}

func readFile(env *testenv.Environment, path string) string {
	env.T.Helper()
	content, err := os.ReadFile(path)
	env.RequireNoError(err)
	return string(content)
}

func getTestDataPath(t *testing.T, name string) string {
	dir := os.Getenv("HOOKWAKE_TESTDATA")
	if dir == "" {
		t.Skip("HOOKWAKE_TESTDATA is not set")
	}
	return filepath.Join(dir, name)
}
