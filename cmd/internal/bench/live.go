package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/spool"
	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
	"github.com/hookwake/hookwake/workers/actions/actionstest"
)

// runLiveLatency measures the latency from a hook to its effects.
func (b *benchmarkRunner) runLiveLatency() {
	env := b.newEnvironment()
	bot := telegramtest.New(telegramtest.Options{})
	defer bot.Close()
	env.WriteConfig("[telegram]\ntoken = %q\nchat_id = 1\napi_url = %q\n[alerts]\nmin_duration = \"0s\"\n", telegramtest.Token, bot.URL)
	env.RunCLI("sync")
	reportDurationLimit("From the start of a hook until `sessions` has shown it", measureInterleaved(100, func() milliseconds {
		defer time.Sleep(20 * time.Millisecond)
		session := env.NewSession()
		start := time.Now()
		session.Start()
		for !strings.Contains(env.RunCLI("sessions"), session.ID[:8]) {
		}
		return measureSince(start)
	})[0], 20)
	reportDurationLimit("From the SessionEnd hook to the Telegram mock", measureInterleaved(15, func() milliseconds {
		time.Sleep(1100 * time.Millisecond) // the rate limit is one message per second per chat
		session := env.NewSession()
		session.Start()
		session.SubmitPrompt("Say hello")
		session.FinishTurn("Hello.")
		sent := len(bot.Messages())
		start := time.Now()
		session.End()
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		_, err := bot.WaitForMessages(ctx, sent+1)
		env.RequireNoError(err)
		return measureSince(start)
	})[0], 200)
	reportDurationLimit("From the SessionEnd hook until all seven auto-actions are done", measureInterleaved(9, func() milliseconds { return b.measureActions(env) })[0], 500)

	session := env.NewSession()
	env.RequireNoError(newTextGenerator(b.seed).writeTranscript(session, 20<<20))
	reportDurationLimit("`triage --hook` on a 20 MB transcript", measureInterleaved(50, func() milliseconds {
		env.RequireNoError(os.RemoveAll(env.Home.Gates()))
		return b.newStdinTimer(env, filepath.Join(b.binDir, "hookwake"), session.BuildPayload("Stop", testenv.Object{"last_assistant_message": "Done."}), "triage", "--hook")()
	})[0], 15)
}

func (b *benchmarkRunner) measureActions(env *testenv.Environment) milliseconds {
	session := env.NewSession(b.TempDir())
	for path, content := range actionstest.WorkspaceFiles() {
		env.WriteFile(filepath.Join(session.Dir, path), content)
	}
	git := func(script string) string {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = session.Dir
		cmd.Env = env.Vars
		out, err := cmd.Output()
		env.RequireNoError(err)
		return string(out)
	}
	git("git init -q; git config user.name Bench; git config user.email bench@example.com; git add .; git commit -qm Start")
	env.WriteConfig("[projects.%q]\nactions = [\"task\", \"learnings\", \"skills\", \"metrics\", \"state\", \"archive\", \"commit\"]\n", session.Dir)
	session.HookVars = []string{"HOOKWAKE_RUN_DIR=" + filepath.Join(session.Dir, actionstest.RunDir)}
	session.Start()
	session.SubmitPrompt("Finish the task")
	session.EditFile(actionstest.SourceFile, "package price\n")
	session.FinishTurn("Done.")
	env.RunCLI("sync")
	start := time.Now()
	session.End()
	env.RunCLI("sync")
	elapsed := measureSince(start)
	if !strings.Contains(git("git show --stat"), "queue.yaml") {
		b.Fatalf("the actions did not run:\n%s", env.RunCLI("actions"))
	}
	return elapsed
}

// runSpoolDrain times the draining of a spool that was filled while no daemon ran.
func (b *benchmarkRunner) runSpoolDrain() {
	const count = 100_000
	env := b.newEnvironment()
	env.RunCLI("sync")
	env.RunCLI("stop")
	words := newTextGenerator(b.seed)
	var session *testenv.Session
	for i := range count {
		if i%1000 == 0 {
			session = env.NewSession()
		}
		e := events.Event{ID: spool.NewID(time.Now()), Session: session.ID, Kind: events.PostToolUse, Time: time.Now(), Capture: &events.Capture{}}
		e.Data = []byte(session.BuildPayload("PostToolUse", testenv.Object{"tool_name": "Bash", "tool_use_id": e.ID, "tool_response": words.generateText(120)}))
		env.RequireNoError(env.Home.Spool().Append(e))
	}
	elapsed := b.newCommandTimer(env, "sync")()
	if listed := strings.Count(env.RunCLI("events", "--json"), `"kind":"hook.`); listed != count {
		b.Fatalf("%d events were listed", listed)
	}
	rate := count / float64(elapsed) * 1000
	printTargetRow("Draining 100,000 spooled events, until all can be queried", fmt.Sprintf("%.0f a second", rate), "at least 10,000", rate >= 10_000)
}
