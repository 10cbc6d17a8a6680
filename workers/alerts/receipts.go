package alerts

import (
	"context"
	"sync"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/stream"
)

// ReceiptBuffer buffers the receipts of alerts that were sent while the broker was unreachable. Passing it to the
// worker of the next connection prevents duplicates.
type ReceiptBuffer struct {
	mu       sync.Mutex
	receipts []events.Event
}

func (b *ReceiptBuffer) addReceipts(receipts []events.Event) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.receipts = append(b.receipts, receipts...)
}

// Flush appends the buffered receipts to the log, and clears the buffer if that succeeds.
func (b *ReceiptBuffer) Flush(ctx context.Context, log *stream.Log) error {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	_, err := log.Append(ctx, b.receipts...)
	if err == nil {
		b.receipts = nil
	}
	return err
}
