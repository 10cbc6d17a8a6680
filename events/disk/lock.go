package disk

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// LockDirectory creates dir if needed and takes an exclusive flock on it, which excludes other goroutines as well as
// other processes. It blocks instead of polling, so a holder that locks in a loop cannot starve the caller.
func LockDirectory(ctx context.Context, dir string) (func(), error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	unlock := func() {
		// Closing is not enough while a forked child still shares the descriptor.
		_ = unix.Flock(int(file.Fd()), unix.LOCK_UN)
		_ = file.Close()
	}
	locked := make(chan error, 1)
	go func() {
		err := error(unix.EINTR)
		for errors.Is(err, unix.EINTR) {
			err = unix.Flock(int(file.Fd()), unix.LOCK_EX)
		}
		locked <- err
	}()
	select {
	case err := <-locked:
		if err != nil {
			unlock()
			return nil, fmt.Errorf("locking %s: %w", dir, err)
		}
		return unlock, nil
	case <-ctx.Done():
		go func() {
			// The file must stay open until Flock has returned.
			if err := <-locked; err != nil {
				_ = file.Close()
				return
			}
			unlock()
		}()
		return nil, ctx.Err()
	}
}

// IsDirectoryLocked reports whether LockDirectory would block now.
func IsDirectoryLocked(dir string) bool {
	file, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer file.Close()
	err = unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB)
	_ = unix.Flock(int(file.Fd()), unix.LOCK_UN)
	return errors.Is(err, unix.EWOULDBLOCK)
}
