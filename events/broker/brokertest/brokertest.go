// Package brokertest runs real brokers for tests.
package brokertest

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hookwake/hookwake/events/broker"
	"github.com/hookwake/hookwake/events/stream"
)

// Host is the id of the host whose log the helpers open.
const Host = "laptop"

const waitTimeout = 30 * time.Second

// Logger discards what it is given.
var Logger = slog.New(slog.DiscardHandler)

// Check fails the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WaitUntil fails the test unless the condition becomes true within 30 s.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", description)
		}
	}
}

// RunInBackground runs a worker until stop is called or the test ends. stop returns the worker's error.
func RunInBackground(t testing.TB, run func(context.Context) error) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	var err error
	go func() {
		defer close(done)
		err = run(ctx)
	}()
	stop = func() error {
		cancel()
		<-done
		return err
	}
	t.Cleanup(func() { _ = stop() })
	return stop
}

// StartEmbedded runs the embedded broker on dir until stop is called or the test ends, and returns its log.
func StartEmbedded(t testing.TB, dir string) (log *stream.Log, stop func()) {
	t.Helper()
	embedded, err := broker.Start(broker.Options{Dir: dir, Socket: filepath.Join(t.TempDir(), "socket"), Logger: Logger})
	Check(t, err)
	t.Cleanup(embedded.Stop)
	log, err = OpenLog(t, embedded)
	Check(t, err)
	return log, embedded.Stop
}

// StartStock runs a stock NATS server with JetStream until the test ends. The settings are added to its
// configuration file: the first at the top level, and the second in the jetstream block.
func StartStock(t testing.TB, settings, jetStreamSettings string) *server.Server {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "server.conf")
	Check(t, os.WriteFile(path, []byte(settings+"\njetstream {\nstore_dir: \""+dir+"\"\n"+jetStreamSettings+"\n}\n"), 0o600))
	options, err := server.ProcessConfigFile(path)
	Check(t, err)
	options.DontListen = true
	options.NoSigs = true
	stock, err := server.NewServer(options)
	Check(t, err)
	stock.Start()
	t.Cleanup(func() {
		stock.Shutdown()
		stock.WaitForShutdown()
	})
	if !stock.ReadyForConnections(waitTimeout) {
		t.Fatal("the server did not start")
	}
	return stock
}

// OpenLog connects to a server of this process.
func OpenLog(t testing.TB, provider nats.InProcessConnProvider, options ...nats.Option) (*stream.Log, error) {
	t.Helper()
	conn, err := stream.Connect("", Logger, append(options, nats.InProcessServer(provider), nats.Timeout(waitTimeout))...)
	Check(t, err)
	t.Cleanup(conn.Close)
	return stream.Open(t.Context(), conn, Host, 1)
}

// RejectAppends unbinds the log's subjects, so that publishing to it has no responders, until restore is called.
func RejectAppends(t testing.TB, log *stream.Log) (restore func()) {
	t.Helper()
	setSubjects := func(subjects ...string) {
		info, err := log.StreamInfo(t.Context(), stream.EventsName)
		Check(t, err)
		info.Config.Subjects = subjects
		_, err = log.JetStream.UpdateStream(t.Context(), info.Config)
		Check(t, err)
	}
	setSubjects("unbound.>")
	return func() { setSubjects("hookwake.live.>", "hookwake.history.>") }
}
