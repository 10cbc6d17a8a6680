package stream_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/broker/brokertest"
	"github.com/hookwake/hookwake/events/stream"
)

func TestLog_FollowsServerLimits(t *testing.T) {
	for name, settings := range map[string][2]string{
		"max_payload 512 KB":    {"max_payload: 512KB", ""},
		"max_payload 64 KB":     {"max_payload: 65536", ""},
		"max_request_batch 100": {"", "limits { max_request_batch: 100 }"},
		"batch of 50":           {"", "limits { batch { max_msgs: 50 } }"},
		"batch of 2":            {"", "limits { batch { max_msgs: 2 } }"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log, err := brokertest.OpenLog(t, brokertest.StartStock(t, settings[0], settings[1]))
			check(t, err)
			large := events.New(events.TranscriptChunk, "large", "session", events.Chunk{})
			large.Lines = make([]byte, 900<<10)
			_, _ = rand.Read(large.Lines)
			_, err = log.Append(t.Context(), large)
			check(t, err)
			appendEvents(t, log)
			var read []events.Event
			check(t, log.ScanEvents(t.Context(), stream.ScanOptions{}, func(event events.Event) error {
				read = append(read, event)
				return nil
			}))
			if len(read) != eventCount+1 || !bytes.Equal(read[0].Lines, large.Lines) || read[eventCount].ID != "999" {
				t.Errorf("read %d events", len(read))
			}
		})
	}
}

func TestOpen_RefusesUnusableServerByNameOfSetting(t *testing.T) {
	for setting, settings := range map[string]string{
		"max_payload":        "max_payload: 16KB",
		"max_bytes_required": "accounts { A { users: [{user: a, password: b}], jetstream { max_bytes_required: true } } }",
		"jetstream":          "accounts { A { users: [{user: a, password: b}] } }",
	} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			_, err := brokertest.OpenLog(t, brokertest.StartStock(t, settings, ""), nats.UserInfo("a", "b"))
			if !errors.Is(err, stream.ErrUnsupportedBroker) || !strings.Contains(err.Error(), setting) {
				t.Errorf("error = %v", err)
			}
		})
	}
}

func TestOpen_RefusesStreamThatDropsEvents(t *testing.T) {
	ctx, log, handle := startFilledLog(t)
	config := handle.CachedInfo().Config
	config.MaxAge = time.Hour
	_, err := log.JetStream.UpdateStream(ctx, config)
	check(t, err)
	if _, err := stream.Open(ctx, log.Conn, log.Host, 1); !errors.Is(err, stream.ErrUnsupportedBroker) || !strings.Contains(err.Error(), "max_age") {
		t.Errorf("error = %v", err)
	}
}

func TestCheckServerVersion(t *testing.T) {
	for version, supported := range map[string]bool{"1.4.1": false, "2.9.25": false, "2.10.0": true, "2.15.3-beta": true, "3.0.0": true} {
		if err := stream.CheckServerVersion(version); (err == nil) != supported {
			t.Errorf("version %s: %v", version, err)
		}
	}
}

func TestAppend_ReportsPermissionViolation(t *testing.T) {
	t.Parallel()
	settings := `authorization { users: [{user: a, password: b, permissions: {publish: {deny: ["hookwake.live.>"]}}}] }`
	log, err := brokertest.OpenLog(t, brokertest.StartStock(t, settings, ""), nats.UserInfo("a", "b"))
	check(t, err)
	_, err = log.Append(t.Context(), events.New(events.Probe, "id", "session", events.Marker{}))
	if !errors.Is(err, nats.ErrPermissionViolation) {
		t.Errorf("error = %v", err)
	}
}

func TestAppend_KeepsPayloadOfEventWithOversizedHeader(t *testing.T) {
	ctx, log, _ := startFilledLog(t)
	huge := strings.Repeat("x", 2<<20)
	for expectedProject, capture := range map[string]*events.Capture{
		"/shop": {Location: events.SessionLocation{Project: "/shop"}, Outputs: map[string]json.RawMessage{"hook": json.RawMessage(`"` + huge + `"`)}},
		"":      {Location: events.SessionLocation{Project: huge}},
	} {
		seq, err := log.Append(ctx, events.Event{ID: rand.Text(), Kind: events.Stop, Capture: capture, Data: []byte(`{"kept":true}`)})
		check(t, err)
		stored, err := log.GetEvent(ctx, seq)
		check(t, err)
		if string(stored.Data) != `{"kept":true}` || stored.Capture.Location.Project != expectedProject {
			t.Errorf("stored %s in a project of %d bytes", stored.Data, len(stored.Capture.Location.Project))
		}
	}
}

func TestErase_DeletesMessagesOfStockServer(t *testing.T) {
	t.Parallel()
	log, err := brokertest.OpenLog(t, brokertest.StartStock(t, "", ""))
	check(t, err)
	appendEvents(t, log)
	forgotten, archived := events.NewRanges(2, 3, 7), events.NewRanges(500, eventCount)
	for range 2 {
		check(t, log.Erase(t.Context(), forgotten, archived))
	}
	if missing, err := log.FindMissingSeqs(t.Context(), eventCount); err != nil || !slices.Equal(missing, forgotten.Union(archived...)) {
		t.Errorf("Audit = %v, %v", missing, err)
	}
}
