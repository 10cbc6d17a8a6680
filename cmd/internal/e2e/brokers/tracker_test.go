package brokers

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/actions/actionstest"
)

// sessionTracker runs sessions, and verifies that each had its side effects exactly once.
type sessionTracker struct {
	t        *testing.T
	telegram *telegramtest.Server
	sessions []trackedSession
}

type trackedSession struct {
	*testenv.Session
	repo *actionstest.Repo // nil if it changed no file
	file string
}

func newSessionTracker(t *testing.T) *sessionTracker {
	telegram := telegramtest.New(telegramtest.Options{})
	t.Cleanup(telegram.Close)
	return &sessionTracker{t: t, telegram: telegram}
}

func formatTelegramConfig(url string) string {
	return fmt.Sprintf("[telegram]\ntoken = %q\nchat_id = 42\napi_url = %q\n\n[alerts]\nmin_duration = \"0s\"\n\n", telegramtest.Token, url)
}

func formatActionsConfig(repo *actionstest.Repo) string {
	return fmt.Sprintf("[projects.%q]\nactions = [\"task\", \"commit\"]\n\n", repo.Dir)
}

// runSession simulates a session that produces an alert, a memory and, if repo is not nil, a commit.
func (tracker *sessionTracker) runSession(env *testenv.Environment, repo *actionstest.Repo, hookVars ...string) trackedSession {
	tracker.t.Helper()
	tracked := trackedSession{Session: env.NewSession(), repo: repo}
	if repo != nil {
		tracked.Session = env.NewSession(repo.Dir)
	}
	tracked.HookVars = hookVars
	tracked.file = "notes/" + tracked.ID + ".txt"
	tracked.Start()
	tracked.SubmitPrompt("Write the note " + tracked.ID + ".")
	if repo != nil {
		tracked.EditFile(tracked.file, "A note.\n")
	}
	tracked.FinishTurn("We decided to use the table t" + plain.ShortID(tracked.ID) + " instead of a file because lookups must be fast.")
	tracked.End()
	tracker.sessions = append(tracker.sessions, tracked)
	return tracked
}

func (tracker *sessionTracker) countAlerts(tracked trackedSession) (count int) {
	for _, m := range tracker.telegram.Messages() {
		if strings.Contains(m.Text, plain.ShortID(tracked.ID)) {
			count++
		}
	}
	return count
}

// waitUntilDrained waits until the spool and all queues are empty, including retries. It tolerates commands that fail
// while a broker restarts.
func waitUntilDrained(env *testenv.Environment) {
	env.T.Helper()
	var last testenv.Result
	for startTime := time.Now(); time.Since(startTime) < 4*time.Minute; time.Sleep(200 * time.Millisecond) {
		last = env.TryCLI("sync")
		if last.ExitCode != 0 {
			continue
		}
		last = env.TryCLI("status", "--json")
		var status struct {
			Spooled int
			Lag     []struct{ Active, Waiting int }
		}
		env.RequireNoError(json.Unmarshal([]byte(last.Stdout), &status))
		for _, lag := range status.Lag {
			status.Spooled += lag.Active + lag.Waiting
		}
		if status.Spooled == 0 && len(status.Lag) > 0 {
			return
		}
	}
	env.T.Fatalf("the workers did not catch up: %+v", last)
}

// verifySessions checks the sessions of all machines by querying through env.
func (tracker *sessionTracker) verifySessions(env *testenv.Environment) {
	tracker.t.Helper()
	waitUntilDrained(env)
	hooks := map[string]int{}
	for line := range strings.Lines(env.RunCLI("events", "--json")) {
		var e events.Event
		env.RequireNoError(json.Unmarshal([]byte(line), &e))
		if _, hook := e.Kind.HookName(); hook {
			hooks[e.Session]++
		}
	}
	memories := map[string]int{}
	runs := map[string]int{}
	for _, m := range testenv.RunJSON[[]store.Memory](env, "memories") {
		if strings.Contains(m.Text, "instead of a file") {
			memories[m.Session]++
		}
	}
	for _, run := range testenv.RunJSON[[]store.Run](env, "actions") {
		runs[run.Session]++
	}
	sessions := testenv.RunJSON[[]store.Session](env, "sessions")
	sessions = slices.DeleteFunc(sessions, func(s store.Session) bool { return s.State == store.Archived }) // imported, not played
	if len(sessions) != len(tracker.sessions) {
		tracker.t.Errorf("%d sessions are listed of %d played", len(sessions), len(tracker.sessions))
	}
	for _, tracked := range tracker.sessions {
		i := slices.IndexFunc(sessions, func(env store.Session) bool { return env.ID == tracked.ID })
		if i < 0 || sessions[i].Tokens != tracked.TotalTokens || sessions[i].State != store.Closed || hooks[tracked.ID] != tracked.HookCount {
			tracker.t.Errorf("session %s is incomplete: it has %d of %d hook events, and is listed at %d", tracked.ID, hooks[tracked.ID], tracked.HookCount, i)
		}
		if alerts := tracker.countAlerts(tracked); alerts != 1 || memories[tracked.ID] != 1 {
			tracker.t.Errorf("session %s has %d alerts and %d memories", tracked.ID, alerts, memories[tracked.ID])
		}
		expected := 0
		commits := 0
		if tracked.repo != nil {
			expected = 1
			commits = len(strings.Fields(tracked.repo.RunGit("log", "--format=%H", "--", tracked.file)))
		}
		if commits != expected || runs[tracked.ID] != expected {
			tracker.t.Errorf("session %s has %d commits and %d runs of actions, expected %d", tracked.ID, commits, runs[tracked.ID], expected)
		}
	}
	if dead := testenv.RunJSON[[]events.DeadLetter](env, "dead"); len(dead) > 0 {
		tracker.t.Errorf("dead letters: %+v", dead)
	}
	if tracker.t.Failed() {
		tracker.t.Fatal(env.RunCLI("actions"))
	}
}
