package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
)

// killRepeatedly kills and restarts the daemon at random intervals below maxUptime until work returns, and returns the
// kill count. On a busy machine a restart can take as long as work, so it goes on until the second kill.
func killRepeatedly(env *testenv.Environment, maxUptime time.Duration, work func()) (kills int) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		env.RunCLI("sessions")
		var finished <-chan struct{} // nil never fires
		if kills >= 2 {
			finished = done
		}
		select {
		case <-finished:
			return kills
		case <-time.After(rand.N(maxUptime)):
			if killDaemon(env) {
				kills++
			}
		}
	}
}

func TestDaemon_LosesAndDuplicatesNoEventWhenKilled(t *testing.T) {
	env := newEnvironment(t)
	const sessionCount, eventsPerSession = 16, 125
	kills := killRepeatedly(env, 300*time.Millisecond, func() {
		var group sync.WaitGroup
		for range sessionCount {
			group.Go(func() {
				session := env.NewSession()
				for i := range eventsPerSession {
					session.FireHook([]string{"UserPromptSubmit", "Stop"}[i%5/4], object{"prompt": strconv.Itoa(i)})
					time.Sleep(40 * time.Millisecond) // test input: spreads the events over several kills
				}
			})
		}
		group.Wait()
	})
	nextIndex := map[string]int{}
	markers := 0
	for _, e := range listEvents(env, "") {
		if e.Kind == events.TurnSettled {
			markers++
			continue
		}
		if e.Capture == nil {
			continue
		}
		if got := int(gjson.GetBytes(e.Data, "prompt").Int()); got != nextIndex[e.Session] {
			t.Fatalf("expected event %d, got %s %s", nextIndex[e.Session], e.Kind, e.Data)
		}
		nextIndex[e.Session]++
	}
	for _, listed := range listSessions(env) {
		if nextIndex[listed.ID] != eventsPerSession || listed.Prompts != eventsPerSession*4/5 {
			t.Errorf("%d events and %d prompts", nextIndex[listed.ID], listed.Prompts)
		}
	}
	t.Logf("%d kills", kills)
	if len(nextIndex) != sessionCount || markers != sessionCount*eventsPerSession/5 {
		t.Errorf("%d sessions, %d markers, %d kills", len(nextIndex), markers, kills)
	}
	assertContains(t, env.TryCLI("doctor").Stdout, "The log is whole")
}

func TestSpool_KilledHooksDoNotAffectOtherEvents(t *testing.T) {
	env := newEnvironment(t)
	allowDaemon := blockDaemonStart(env)
	for i := range 40 {
		hook := env.NewCommand("hookwake-hook")
		hook.Stdin = strings.NewReader(env.NewSession().BuildPayload("SessionEnd", object{"reason": "other"}))
		env.RequireNoError(hook.Start())
		time.Sleep(time.Duration(i) * 100 * time.Microsecond) // test input: the time of the kill
		_ = hook.Process.Kill()
		_ = hook.Wait()
	}
	session := env.NewSession().RunSingleTurn("hello", "hi")
	spoolFiles, _ := filepath.Glob(filepath.Join(string(env.Home.Spool()), "*.event"))
	eventData := readFile(env, spoolFiles[0])
	env.WriteFile(filepath.Join(string(env.Home.Spool()), "0001.event"), eventData[:len(eventData)-9])
	allowDaemon()
	if got := getSession(env, session.ID); got.State != "closed" || len(listEvents(env, events.SessionEnd)) != len(spoolFiles)-3 {
		t.Errorf("got %+v", got)
	}
	assertCommandFails(t, env, "quarantined", "doctor")
}

func TestProjection_IsRebuiltIdenticallyWithoutAlerts(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	startDaemonAndWait(env).RunDemoSession()
	env.NewSession().RunSingleTurn("From now on always write tests first", "I will.")
	expected := snapshotQueries(env)
	briefing := readFile(env, env.Home.Briefing(env.ProjectDir))
	env.RunCLI("rebuild")
	for name, corrupt := range map[string]func(path string) error{
		"deleted":     os.Remove,
		"overwritten": func(path string) error { return os.WriteFile(path, []byte(strings.Repeat("rubbish ", 9000)), 0o600) },
		"truncated":   func(path string) error { return os.Truncate(path, 9000) },
		"zeroed after its header": func(path string) error {
			content := []byte(readFile(env, path))
			clear(content[2*os.Getpagesize():])
			return os.WriteFile(path, content, 0o600)
		},
	} {
		env.RunCLI("stop")
		env.RequireNoError(corrupt(env.Home.Projection()))
		env.RequireNoError(os.RemoveAll(env.Home.Briefings()))
		if got := snapshotQueries(env); got != expected {
			t.Errorf("%s: the query results changed from\n%s\nto\n%s", name, expected, got)
		}
		env.WaitUntil("the briefing", func() bool {
			got, _ := os.ReadFile(env.Home.Briefing(env.ProjectDir))
			return string(got) == briefing
		})
	}
	if len(bot.Messages()) != 2 {
		t.Errorf("alerts: %q", getMessageTexts(bot))
	}
}

func TestDoctor_ReportsStreamCorruption(t *testing.T) {
	env := newEnvironment(t)
	env.RunCLI("install")
	session := env.NewSession()
	for i := range 5 {
		session.FireHook("UserPromptSubmit", object{"prompt": fmt.Sprint("prompt number ", i)})
	}
	env.RunCLI("sync")
	assertContains(t, env.RunCLI("doctor"), "The log is whole")
	corruptStream(env, "prompt number 2")
	assertCommandFails(t, env, "missing or corrupt", "doctor")
	env.RunCLI("rebuild")
	assertCommandFails(t, env, "missing or corrupt", "doctor")
	if getSession(env, session.ID).Prompts != 4 {
		t.Error("the intact events were not applied to the projection")
	}
}

func TestRebuild_SkipsUnreadableBlockAndRestoreRepairsIt(t *testing.T) {
	env := newEnvironment(t)
	for range 12 {
		session := env.NewSession()
		session.HooksDisabled = true
		session.SubmitPrompt("Make it.")
		session.SimulateBash("make", generateRandomIDs(100_000))
	}
	env.RunCLI("import")
	last := env.NewSession().RunSingleTurn("hello", "hi")
	backup := filepath.Join(env.UserHome, "all.jsonl.gz")
	all := len(listSessions(env))
	env.RunCLI("export", backup)
	usage := env.RunCLI("usage", "--json")
	// A restarted broker has no block cached, and detects the unreadable block only when it is read.
	env.RunCLI("stop")
	env.RunCLI("sync")
	blocks, _ := filepath.Glob(env.Home.Stream() + "/jetstream/*/streams/EVENTS/msgs/*.blk")
	if len(blocks) < 3 {
		t.Fatalf("the log has only the blocks %q", blocks)
	}
	env.RequireNoError(errors.Join(os.Remove(blocks[1]), os.Mkdir(blocks[1], 0o700)))

	assertCommandFails(t, env, "holds more than the log", "export", backup)
	assertCommandFails(t, env, "absent.gz", "restore", "absent.gz")
	if env.RunCLI("usage", "--json") != usage {
		t.Error("a failed restore removed data from the projection")
	}
	env.RunCLI("rebuild")
	if getSession(env, last.ID).Prompts != 1 || env.RunCLI("usage", "--json") == usage {
		t.Errorf("the rebuild should lack only the block: %+v", listSessions(env))
	}
	env.RunCLI("restore", backup)
	if len(listSessions(env)) != all || env.RunCLI("usage", "--json") != usage {
		t.Errorf("the restore gave %+v", listSessions(env))
	}
}

func TestTruncatedStream_IsReportedAndAlertsContinue(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	env.RunCLI("install")
	for range 2 {
		env.NewSession().RunSingleTurn("hello", "hi")
	}
	env.RunCLI("sync")
	killDaemon(env)
	blocks, _ := filepath.Glob(env.Home.Stream() + "/jetstream/*/streams/EVENTS/msgs/*.blk")
	env.RequireNoError(os.Truncate(blocks[0], int64(len(readFile(env, blocks[0]))/4)))
	env.RunCLI("sync")
	session := env.NewSession().RunSingleTurn("after", "hi")
	env.RunCLI("sync")
	assertContains(t, strings.Join(getMessageTexts(bot), ""), session.ID[:8])
	assertCommandFails(t, env, "has lost events", "doctor")
	env.RunCLI("import")
	env.RequireNoError(os.Remove(env.Home.Projection() + ".lost"))
	env.RunCLI("doctor")
	if len(listSessions(env)) != 3 {
		t.Errorf("got %+v", listSessions(env))
	}
}

// startSeparateProcesses runs the broker and each worker as a separate process.
func startSeparateProcesses(env *testenv.Environment) *testenv.Environment {
	for _, role := range home.Roles() {
		env.StartDaemon("--only", string(role))
		env.WaitUntil(string(role), func() bool {
			_, held := env.Home.FindLockHolder(role)
			return held
		})
	}
	return env
}

func TestWorkers_RunAsSeparateProcesses(t *testing.T) {
	env := newEnvironment(t)
	bot := startTelegramMock(t, env, "")
	session := startSeparateProcesses(env).RunDemoSession()
	if got := getSession(env, session.ID); got.Tokens != session.TotalTokens || len(bot.Messages()) != 1 {
		t.Errorf("got %+v and %q", got, getMessageTexts(bot))
	}
	assertContains(t, env.NewSession().Start(), "whole cents")
	assertCommandFails(t, env, "already running", "serve", "--only", "broker")
}
