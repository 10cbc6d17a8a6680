package brokers

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/actions/actionstest"
)

const sharedWorkers = "contexts,triage,alerts,cleanup"

// waitForReplicas waits until the stream has a leader and two current followers.
func waitForReplicas(t *testing.T, env *testenv.Environment, name string) (info *jetstream.StreamInfo) {
	t.Helper()
	daemonClient := dialBroker(t, env)
	defer daemonClient.Close()
	env.WaitUntil("three current replicas of "+name, func() bool {
		found, err := daemonClient.Log.JetStream.Stream(t.Context(), name)
		if err != nil {
			return false
		}
		info = found.CachedInfo()
		peers := info.Cluster.Replicas
		return info.Cluster.Leader != "" && len(peers) == 2 && peers[0].Current && peers[1].Current
	})
	return info
}

func TestCluster_LosesNoEventWhenLeaderIsKilled(t *testing.T) {
	c := newCluster(t)
	tracker := newSessionTracker(t)
	laptop := newEnvironment(t)
	desktop := newEnvironment(t)
	repos := map[*testenv.Environment]*actionstest.Repo{laptop: actionstest.New(t), desktop: actionstest.New(t)}
	// Both machines can access both repositories, so only the session's host ID routes its actions to one machine.
	settings := c.formatConfig() + formatTelegramConfig(tracker.telegram.URL) + formatActionsConfig(repos[laptop]) + formatActionsConfig(repos[desktop])
	hub := newEnvironment(t)
	duplicateHub := newEnvironment(t)
	for _, env := range []*testenv.Environment{laptop, desktop, hub, duplicateHub} {
		env.WriteConfig("%s", settings)
	}
	laptop.StartDaemon()
	desktop.StartDaemon()
	hub.StartDaemon("--only", sharedWorkers)
	duplicateHub.StartDaemon("--only", "contexts,triage,cleanup")
	waitUntilDrained(laptop)
	waitUntilDrained(desktop)
	for _, name := range []string{stream.EventsName, "JOBS", "DEAD"} {
		waitForReplicas(t, laptop, name)
	}
	owners := map[string]*testenv.Environment{}
	runSessions := func(rounds int) {
		for range rounds {
			for env, repo := range repos {
				owners[tracker.runSession(env, repo).ID] = env
			}
		}
	}
	for range 2 {
		leader := waitForReplicas(t, laptop, stream.EventsName).Cluster.Leader
		runSessions(2)
		c.killServer(leader)
		killed := time.Now()
		runSessions(2)
		waitUntilDrained(desktop)
		t.Logf("caught up %s after %s was killed", time.Since(killed).Round(time.Second), leader)
		tracker.verifySessions(laptop)
		c.startServer(leader)
	}
	waitForReplicas(t, laptop, stream.EventsName)
	// Started only now, because a second instance cannot know about an alert that the first sent while losing its
	// server.
	duplicateHub.StartDaemon("--only", "alerts")
	duplicateHub.WaitUntil("the duplicate workers", func() bool { return duplicateHub.TryCLI("compose", "health").ExitCode == 0 })
	runSessions(2)
	tracker.verifySessions(desktop)
	if report := desktop.TryCLI("doctor"); !strings.Contains(report.Stdout, "The log is whole") {
		t.Errorf("doctor says:\n%s%s", report.Stdout, report.Stderr)
	}

	for _, session := range testenv.RunJSON[[]store.Session](desktop, "sessions") {
		if host, err := client.LoadHostID(owners[session.ID].Home); err != nil || session.Host != host {
			t.Errorf("session %s carries the host %q, expected %q (%v)", session.ID, session.Host, host, err)
		}
	}
	for env := range repos {
		if ledgers, _ := os.ReadDir(env.Home.Path("actions", "sessions")); len(ledgers) != len(tracker.sessions)/2 {
			t.Errorf("a machine ran the actions of %d of %d sessions, expected half", len(ledgers), len(tracker.sessions))
		}
	}

	// A host's job stays queued while that host runs no actions worker.
	relayOnly := newEnvironment(t)
	relayOnly.WriteConfig("%s[daemon]\nworkers = [\"relay\"]\n", settings)
	waiting := tracker.runSession(relayOnly, repos[laptop])
	relayOnly.WaitUntil("the alert", func() bool { return tracker.countAlerts(waiting) == 1 })
	waitUntilDrained(laptop)
	if commits := repos[laptop].RunGit("log", "--format=%H", "--", waiting.file); commits != "" {
		t.Fatalf("another machine committed a session's file in %s", commits)
	}
	// A second data directory with the same host ID runs a second instance of that host's actions and briefings
	// workers.
	sameHost := newEnvironment(t)
	host, err := client.LoadHostID(relayOnly.Home)
	requireNoError(t, err)
	sameHost.WriteFile(sameHost.Home.Path("host-id"), host)
	sameHost.WriteConfig("%s", settings)
	sameHost.StartDaemon("--only", "actions,briefings")
	relayOnly.StartDaemon("--only", "actions,briefings")
	for range 3 {
		tracker.runSession(relayOnly, repos[laptop])
	}
	tracker.verifySessions(relayOnly)
	if second := laptop.TryCLI("serve", "--only", "relay"); second.ExitCode == 0 || !strings.Contains(second.Stderr, "already running") {
		t.Errorf("a second relay in one home gave %+v", second)
	}
}

func TestCluster_ConnectionFailureIsReportedAndEventsStaySpooled(t *testing.T) {
	c := newCluster(t)
	env := newEnvironment(t)
	env.WriteConfig("%s", c.formatConfig())
	env.StartDaemon("--only", sharedWorkers)
	dialBroker(t, env).Close()
	const wrongPassword = "plain-wrong-words"
	inURL := "[nats]\nurl = \"" + strings.Replace(c.urls[0], "//", "//hookwake:"+wrongPassword+"@", 1)
	for name, test := range map[string]struct{ settings, expected string }{
		"a wrong password":    {strings.Replace(c.formatConfig(), c.password, wrongPassword, 1), "user and password"},
		"one in the url":      {inURL + "\"\nca = \"" + c.getPath("cert.pem") + "\"\n", "user and password"},
		"a url that is none":  {inURL + "x\"\n", "url"},
		"an unknown CA":       {strings.Replace(c.formatConfig(), "ca = ", "# ca = ", 1), "certificate"},
		"a CA that is absent": {strings.Replace(c.formatConfig(), "cert.pem", "absent.pem", 1), "absent.pem"},
	} {
		t.Run(name, func(t *testing.T) {
			rejected := newEnvironment(t)
			rejected.WriteConfig("%s", test.settings)
			session := rejected.NewSession().RunSingleTurn("Hello.", "Hello.")
			result := rejected.TryCLI("sessions")
			if result.ExitCode == 0 || !strings.Contains(result.Stderr, test.expected) {
				t.Errorf("sessions gave %+v, expected a failure that mentions %q", result, test.expected)
			}
			log, _ := os.ReadFile(rejected.Home.Log())
			output := result.Stderr + string(log) + rejected.TryCLI("status").Stdout + rejected.TryCLI("doctor").Stdout
			if strings.Contains(output, wrongPassword) || strings.Contains(output, c.password) {
				t.Errorf("the password is in:\n%s", output)
			}
			rejected.WriteConfig("%s", c.formatConfig())
			rejected.WaitUntil("the session", func() bool {
				return strings.Contains(rejected.TryCLI("context", session.ID).Stdout, "Hello.")
			})
		})
	}
}
