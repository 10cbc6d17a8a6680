package stream

import (
	"context"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

const (
	// One sync serves a whole atomic batch, but setting a batch up costs several.
	minBatchMessages = 8
	maxBatchMessages = 1000
	maxBatchBytes    = 8 << 20
)

// publish stores messages in order, in atomic batches as far as the server allows them. It sets no message ids: one
// duplicate would reject a whole batch, and readers drop duplicates anyway.
func (l *Log) publish(ctx context.Context, messages []*nats.Msg) (lastSeq uint64, err error) {
	for len(messages) > 0 {
		count := min(len(messages), int(l.batchLimit.Load()))
		if count < minBatchMessages {
			count = 1
		}
		lastSeq, err = l.publishBatch(ctx, messages[:count])
		switch errorCode(err) {
		case codeBatchTooLarge, codeBatchIncomplete, codeBatchDisabled:
			// The server does not announce its max_msgs for a batch, and reports an overlong one in either way.
			l.batchLimit.Store(int64(count / 2))
			continue
		case codeTooManyBatches:
			count = 1
			lastSeq, err = l.publishBatch(ctx, messages[:count])
		}
		if err != nil {
			return 0, err
		}
		messages = messages[count:]
	}
	return lastSeq, nil
}

func (l *Log) publishBatch(ctx context.Context, messages []*nats.Msg) (lastSeq uint64, err error) {
	return Call(ctx, l.Conn, func(ctx context.Context) (uint64, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		if len(messages) > 1 {
			return l.publishAtomically(ctx, messages)
		}
		ack, err := l.JetStream.Publish(ctx, messages[0].Subject, messages[0].Data)
		if err != nil {
			return 0, err
		}
		return ack.Sequence, nil
	})
}

func (l *Log) publishAtomically(ctx context.Context, messages []*nats.Msg) (lastSeq uint64, err error) {
	// The default flow control waits for an ack of the first message, which costs a round trip per batch.
	noFlowControl := jetstreamext.BatchFlowControl{}
	ack, err := jetstreamext.PublishMsgBatch(ctx, l.JetStream, messages, noFlowControl)
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}
