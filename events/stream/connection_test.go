package stream_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookwake/hookwake/events/broker/brokertest"
	"github.com/hookwake/hookwake/events/stream"
)

// connectToLossyResponder returns a request to a responder that ignores its first request.
func connectToLossyResponder(t *testing.T) (*stream.Connection, func(context.Context) (*nats.Msg, error)) {
	log, err := brokertest.OpenLog(t, brokertest.StartStock(t, "", ""))
	check(t, err)
	var requestCount atomic.Int32
	_, err = log.Conn.Subscribe("lossy", func(request *nats.Msg) {
		if requestCount.Add(1) > 1 {
			_ = request.Respond([]byte("reply"))
		}
	})
	check(t, err)
	return log.Conn, func(ctx context.Context) (*nats.Msg, error) { return log.Conn.RequestWithContext(ctx, "lossy", nil) }
}

func TestCallAPI_RepeatsDroppedRequest(t *testing.T) {
	t.Parallel()
	conn, request := connectToLossyResponder(t)
	reply, err := stream.CallAPI(t.Context(), conn, request)
	check(t, err)
	if string(reply.Data) != "reply" {
		t.Errorf("reply = %q", reply.Data)
	}
}

func TestCallAPI_StopsAtCallerDeadline(t *testing.T) {
	t.Parallel()
	conn, request := connectToLossyResponder(t)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := stream.CallAPI(ctx, conn, request); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error = %v, expected context.DeadlineExceeded", err)
	}
}
