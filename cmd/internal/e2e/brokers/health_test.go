package brokers

import (
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestHealth_FailsWhileWorkerIsHung(t *testing.T) {
	env := newEnvironment(t)
	env.WriteConfig("%s", startBroker(t))
	if result := env.TryCLI("compose", "health"); result.ExitCode == 0 {
		t.Fatalf("with no worker, health gave %+v", result)
	}
	worker := env.StartDaemon("--only", "triage")
	env.WaitUntil("health", func() bool { return env.TryCLI("compose", "health").ExitCode == 0 })
	requireNoError(t, worker.Signal(syscall.SIGSTOP))
	env.WaitUntil("the health check to fail", func() bool {
		time.Sleep(time.Second) // poll interval; the worker's last pull request takes 20 s to expire
		return strings.Contains(env.TryCLI("compose", "health").Stderr, `queue "triage" has no active consumer`)
	})
	requireNoError(t, worker.Signal(syscall.SIGCONT))
	env.WaitUntil("health again", func() bool { return env.TryCLI("compose", "health").ExitCode == 0 })
}
