package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

// resourceCounts holds the counts that must not grow during the soak test.
type resourceCounts struct{ goroutines, descriptors, processes int }

func countResources(env *testenv.Environment) resourceCounts {
	env.RunCLI("sync")
	time.Sleep(25 * time.Second) // the daemon reports its goroutine count only when idle
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", client.DaemonPIDs(env.Home)[0]))
	counts := resourceCounts{goroutines: client.IdleGoroutineCount(env.Home), descriptors: len(descriptors)}
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environments {
		if environ, _ := os.ReadFile(path); strings.Contains(string(environ), "HOOKWAKE_HOME="+string(env.Home)+"\x00") {
			counts.processes++
		}
	}
	return counts
}

// runSoak runs 32 agents for ten minutes. In the first half the daemon is killed at random; in the second half one
// daemon runs, and its resource counts must not grow.
func (b *benchmarkRunner) runSoak() {
	env := b.newEnvironment()
	var mu sync.Mutex
	sessionsByID := map[string]*testenv.Session{}
	runAgents := func(duration time.Duration) {
		var agents sync.WaitGroup
		for end, i := time.Now().Add(duration), 0; i < 32; i++ {
			agents.Go(func() {
				for time.Now().Before(end) {
					session := env.NewSession()
					session.Start()
					for range 3 {
						session.SubmitPrompt("From now on always run the tests")
						session.SimulateBash("make test", "ok")
						time.Sleep(rand.N(3 * time.Second))
						session.FinishTurn("They pass: " + testenv.NewID())
					}
					session.End()
					mu.Lock()
					sessionsByID[session.ID] = session
					mu.Unlock()
				}
			})
		}
		agents.Wait()
	}
	killCount := 0
	var killer sync.WaitGroup
	killer.Go(func() {
		for end := time.Now().Add(5 * time.Minute); time.Now().Before(end); time.Sleep(rand.N(10 * time.Second)) {
			for _, pid := range client.DaemonPIDs(env.Home) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
				killCount = killCount + 1
			}
		}
	})
	runAgents(5 * time.Minute)
	killer.Wait()
	runAgents(time.Minute)
	before := countResources(env)
	runAgents(4 * time.Minute)
	after := countResources(env)

	hookCount := 0
	mismatchCount := len(sessionsByID)
	for _, listed := range testenv.RunJSON[[]store.Session](env, "sessions") {
		session := sessionsByID[listed.ID]
		hookCount += session.HookCount
		if listed.Tokens == session.TotalTokens && listed.Prompts == 3 && listed.ToolCalls == 3 && listed.Outcome == events.Done {
			mismatchCount--
		}
	}
	listed := strings.Count(env.RunCLI("events", "--json"), `"kind":"hook.`)
	printTargetRow(fmt.Sprintf("%d hooks in %d sessions, through %d kills", hookCount, len(sessionsByID), killCount),
		fmt.Sprintf("%d events listed, %d sessions wrong", listed, mismatchCount), "nothing lost", listed == hookCount && mismatchCount == 0)
	for name, pair := range map[string][2]int{
		"Goroutines": {before.goroutines, after.goroutines}, "Descriptors": {before.descriptors, after.descriptors}, "Processes": {before.processes, after.processes},
	} {
		printTargetRow(name+", after 6 and 10 minutes", fmt.Sprint(pair[0], " and ", pair[1]), "no growth", pair[1] <= pair[0])
	}
}
