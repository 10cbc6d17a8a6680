package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events/disk/disktest"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

var (
	modelSeed     = flag.Uint64("model.seed", 1, "seed of the randomized store test")
	modelDuration = flag.Duration("model.duration", 0, "how long the randomized store test runs; 0 for a fixed number of rounds")
)

const (
	modelRoundCount    = 4
	modelStepsPerRound = 8
	modelMaxSessions   = 40
)

// modelSession is the expected state of a session in the store.
type modelSession struct {
	*testenv.Session
	canary    string // marker string that occurs in all of the session's text
	prompts   []string
	forgotten bool
	// erased is set once forget has succeeded, which must happen before the next comparison.
	erased bool
}

// storeModel runs random operations with random faults, and tracks their expected result.
type storeModel struct {
	t          *testing.T
	env        *testenv.Environment
	random     *rand.Rand
	historyDir string // holds the transcripts that only import reads
	sessions   []*modelSession
	exports    []string
	counts     map[string]int
}

// operation is a command, and what to record if it succeeds.
type operation struct {
	args      []string
	onSuccess func()
}

// The seed fixes the operations and faults, but not their timing.
func TestStore_MatchesModelThroughRandomOperationsAndFaults(t *testing.T) {
	env := newEnvironment(t)
	m := &storeModel{t: t, env: env, random: rand.New(rand.NewPCG(*modelSeed, 0)), historyDir: filepath.Join(env.UserHome, "history"), counts: map[string]int{}}
	env.RequireNoError(os.Mkdir(m.historyDir, 0o700))
	env.WriteConfig("[cleanup]\nretention = \"30d\"\n")
	env.RunCLI("install", "--no-import")
	deadline := time.Now().Add(*modelDuration)
	for round := 0; (round < modelRoundCount || time.Now().Before(deadline)) && !t.Failed(); round++ {
		for range modelStepsPerRound {
			m.runStep()
		}
		m.compareWithStore()
	}
	t.Logf("seed %d: %d sessions, %v", *modelSeed, len(m.sessions), m.counts)
}

// runStep runs two commands at once, while a session writes and perhaps a fault occurs.
func (m *storeModel) runStep() {
	writeTurn := m.chooseTurn()
	operations := []operation{m.chooseOperation(), m.chooseOperation()}
	fault := []string{"", "", "kill daemon", "kill command", "reject appends"}[m.random.IntN(5)]
	faultDelay := time.Duration(m.random.IntN(80)) * time.Millisecond
	m.counts["fault: "+fault]++
	m.t.Logf("%v and %v, fault %q after %s", operations[0].args, operations[1].args, fault, faultDelay)
	var running sync.WaitGroup
	var processes []*os.Process
	failures := make([]error, len(operations))
	for i, op := range operations {
		m.counts[op.args[0]]++
		var output strings.Builder
		command := m.env.NewCommand("hookwake", op.args...)
		command.Stdout = &output
		command.Stderr = &output
		m.env.RequireNoError(command.Start())
		processes = append(processes, command.Process)
		running.Go(func() {
			if err := command.Wait(); err != nil {
				failures[i] = fmt.Errorf("%v: %w: %s", op.args, err, &output)
			}
		})
	}
	running.Go(func() {
		time.Sleep(faultDelay)
		m.injectFault(fault, processes[0])
	})
	writeTurn()
	running.Wait()
	for i, op := range operations {
		switch {
		case failures[i] != nil && fault == "":
			m.t.Errorf("without a fault, %v", failures[i])
		case failures[i] == nil && op.onSuccess != nil:
			op.onSuccess()
		}
	}
}

func (m *storeModel) injectFault(fault string, command *os.Process) {
	switch fault {
	case "kill daemon":
		killDaemon(m.env)
	case "kill command":
		_ = command.Kill()
	case "reject appends":
		m.setStreamSubjects("unbound.>")
		time.Sleep(200 * time.Millisecond) // test input: the duration of the fault
		m.setStreamSubjects("hookwake.live.>", "hookwake.history.>")
	}
}

func (m *storeModel) setStreamSubjects(subjects ...string) {
	m.env.WaitUntil("the stream's subjects to change", func() bool {
		ctx := context.Background()
		daemonClient, err := client.Dial(ctx, m.env.Home, func() config.Config { return config.Config{} })
		if err != nil {
			return false
		}
		defer daemonClient.Close()
		return daemonClient.Log.Conn.Do(ctx, func(ctx context.Context) error {
			info, err := daemonClient.Log.StreamInfo(ctx, stream.EventsName)
			if err == nil {
				info.Config.Subjects = subjects
				_, err = daemonClient.Log.JetStream.UpdateStream(ctx, info.Config)
			}
			return err
		}) == nil
	})
}

// chooseTurn adds a turn to the model, and returns the function that plays it.
func (m *storeModel) chooseTurn() (writeTurn func()) {
	candidates := slices.DeleteFunc(slices.Clone(m.sessions), func(session *modelSession) bool { return session.forgotten && m.random.IntN(8) > 0 })
	isNew := len(candidates) == 0 || len(candidates) < modelMaxSessions && m.random.IntN(2) == 0
	var session *modelSession
	if isNew {
		session = &modelSession{Session: m.env.NewSession(), canary: fmt.Sprintf("canary%dx", len(m.sessions))}
		if m.random.IntN(2) == 0 { // old enough to be archived
			session.HooksDisabled = true
			session.Clock = time.Now().AddDate(0, 0, -100)
			session.TranscriptPath = filepath.Join(m.historyDir, session.ID+".jsonl")
		}
		m.sessions = append(m.sessions, session)
	} else {
		session = candidates[m.random.IntN(len(candidates))]
	}
	prompt := fmt.Sprintf("From now on always use %s for step %d", session.canary, len(session.prompts))
	session.prompts = append(session.prompts, prompt)
	output := generateRandomIDs(m.random.IntN(2000)) + session.canary
	closes := m.random.IntN(2) == 0
	return func() {
		session.SubmitPrompt(prompt)
		session.SimulateBash("make", output)
		session.FinishTurn("Done with " + session.canary)
		if closes {
			session.End()
		}
	}
}

func (m *storeModel) chooseOperation() operation {
	switch m.random.IntN(7) {
	case 0:
		return m.chooseForget()
	case 1:
		return operation{args: []string{"cleanup"}}
	case 2:
		path := filepath.Join(m.env.UserHome, fmt.Sprintf("export%d.gz", m.random.Uint32()))
		return operation{args: []string{"export", path}, onSuccess: func() { m.exports = append(m.exports, path) }}
	case 3:
		if len(m.exports) > 0 {
			return operation{args: []string{"restore", m.exports[m.random.IntN(len(m.exports))]}}
		}
	case 4:
		return operation{args: []string{"rebuild"}}
	}
	return operation{args: []string{"import", m.historyDir}}
}

// chooseForget picks among the sessions that the store lists, so that the command cannot fail to find it.
func (m *storeModel) chooseForget() operation {
	listed := testenv.RunJSON[[]store.Session](m.env, "sessions")
	candidates := slices.DeleteFunc(slices.Clone(m.sessions), func(session *modelSession) bool {
		return !slices.ContainsFunc(listed, func(other store.Session) bool { return other.ID == session.ID })
	})
	if len(candidates) == 0 {
		return operation{args: []string{"sync"}}
	}
	session := candidates[m.random.IntN(len(candidates))]
	session.forgotten = true
	return operation{args: []string{"forget", session.ID, "--yes"}, onSuccess: func() { session.erased = true }}
}

func (m *storeModel) compareWithStore() {
	env := m.env
	for _, session := range m.sessions {
		if session.forgotten && !session.erased {
			env.RunCLI("forget", session.ID, "--yes")
			session.erased = true
		}
	}
	env.RunCLI("import", m.historyDir)
	listed := map[string]store.Session{}
	for _, session := range listSessions(env) {
		listed[session.ID] = session
	}
	var forgottenCanaries []string
	for _, session := range m.sessions {
		if session.forgotten {
			forgottenCanaries = append(forgottenCanaries, session.canary)
			continue
		}
		m.compareSession(session, listed[session.ID])
		delete(listed, session.ID)
	}
	if len(listed) > 0 {
		m.t.Errorf("unexpected sessions: %+v", listed)
	}
	if paths := disktest.FindText(string(env.Home), forgottenCanaries...); len(paths) > 0 {
		m.t.Errorf("the text of a forgotten session is in %v", paths)
	}
	assertContains(m.t, env.TryCLI("doctor").Stdout, "The log is whole", "no dead letters")
}

func (m *storeModel) compareSession(expected *modelSession, actual store.Session) {
	if actual.Prompts != len(expected.prompts) || actual.ToolCalls != len(expected.prompts) || actual.Tokens != expected.TotalTokens {
		m.t.Errorf("session %s is %+v, expected %d turns and %+v", expected.ID, actual, len(expected.prompts), expected.TotalTokens)
	}
	shown := testenv.RunJSON[struct {
		State   store.State
		Archive string
		Entries []store.Entry
	}](m.env, "show", expected.ID)
	if shown.State == store.Archived {
		m.counts["archived at a comparison"]++
		for _, prompt := range expected.prompts {
			if len(disktest.FindText(shown.Archive, prompt+`\"`)) == 0 {
				m.t.Errorf("%q is not in %s", prompt, shown.Archive)
			}
		}
		return
	}
	var prompts []string
	for _, entry := range shown.Entries {
		if entry.Kind == transcript.Prompt {
			prompts = append(prompts, entry.Text)
		}
	}
	if !slices.Equal(prompts, expected.prompts) {
		m.t.Errorf("session %s has the prompts %q, expected %q", expected.ID, prompts, expected.prompts)
	}
}
