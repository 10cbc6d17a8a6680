package disk

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestLockDirectory_ReleasesLockAcquiredAfterCancellation(t *testing.T) {
	dir := t.TempDir()
	for range 20 {
		unlock, err := LockDirectory(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		_, err = LockDirectory(ctx, dir)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("the second LockDirectory returned %v, expected a timeout", err)
		}
		unlock()
	}
}
