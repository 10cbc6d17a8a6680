package brokers

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

// BenchmarkEventRates appends 1 KB tool results as the relay does, and measures until all are stored and queryable. The
// broker, each cluster server and the workers run as separate processes.
func BenchmarkEventRates(b *testing.B) {
	for _, broker := range []struct {
		name  string
		start func(testing.TB) (settings string)
	}{
		{"one broker", startBroker},
		{"cluster", func(t testing.TB) string { return newCluster(t).formatConfig() }},
	} {
		for _, batch := range []int{1, 1000} {
			b.Run(fmt.Sprintf("%s/%d at a time", broker.name, batch), func(b *testing.B) {
				env := newEnvironment(b)
				env.WriteConfig("%s", broker.start(b))
				env.StartDaemon("--only", sharedWorkers)
				log := dialBroker(b, env).Log
				ctx := b.Context()
				session := testenv.NewID()
				env.WaitUntil("contexts", func() bool { return store.Client{Conn: log.Conn}.Ping(ctx) == nil })
				all := make([]events.Event, batch)
				var last uint64
				startTime := time.Now()
				for b.Loop() {
					for i := range all {
						all[i] = newToolResultEvent(b, session)
					}
					var err error
					last, err = log.Append(ctx, all...)
					requireNoError(b, err)
				}
				b.ReportMetric(float64(b.N*batch)/time.Since(startTime).Seconds(), "stored/s")
				_, err := store.Client{Conn: log.Conn}.AsOf(last).GetProgress(ctx)
				requireNoError(b, err)
				b.ReportMetric(float64(b.N*batch)/time.Since(startTime).Seconds(), "applied/s")
			})
		}
	}
}

func newToolResultEvent(b *testing.B, session string) events.Event {
	id := rand.Text()
	data, err := json.Marshal(testenv.Object{
		"session_id": session, "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_use_id": "toolu_" + id,
		"tool_input": testenv.Object{"command": "go test ./..."}, "tool_response": testenv.Object{"stdout": strings.Repeat("ok  shop/cart  0.01s ", 38)},
	})
	requireNoError(b, err)
	return events.Event{ID: id, Session: session, Kind: events.PostToolUse, Time: time.Now().UTC(), Data: data}
}
