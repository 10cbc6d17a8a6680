package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/stream"
)

const flushTranscriptsRequest = "thorough"

func flushSubject(host string) string { return "hookwake.flush." + stream.EscapeToken(host) }

// Backlog is what a relay has left after a flush.
type Backlog struct {
	Markers int    `json:"markers"`
	Stuck   string `json:"stuck,omitempty"`   // why something cannot be appended for now
	Refused string `json:"refused,omitempty"` // why something can never be appended by this release
}

// Flush has this host's relay drain the spool now, and with readTranscripts also read the live transcripts.
func Flush(ctx context.Context, log *stream.Log, readTranscripts bool) (backlog Backlog, err error) {
	var request []byte
	if readTranscripts {
		request = []byte(flushTranscriptsRequest)
	}
	reply, err := stream.Call(ctx, log.Conn, func(ctx context.Context) (*nats.Msg, error) {
		return log.Conn.RequestWithContext(ctx, flushSubject(log.Host), request)
	})
	if err != nil {
		return backlog, fmt.Errorf("the relay does not answer: %w", err)
	}
	err = json.Unmarshal(reply.Data, &backlog)
	return backlog, err
}

func (r *relay) encodeBacklog() []byte {
	backlog := Backlog{Markers: r.countPendingMarkers()}
	if errors.Is(r.blockedBy, events.ErrNewerFormat) {
		backlog.Refused = "the spool has an event of " + r.blockedBy.Error()
	} else if r.blockedBy != nil {
		backlog.Stuck = r.blockedBy.Error()
	}
	data, _ := json.Marshal(backlog)
	return data
}
