package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// lockTimeout is how long a run waits for a lock before it returns ErrBusy.
	lockTimeout      = 2 * time.Second
	lockPollInterval = 10 * time.Millisecond
)

// fileLocks are open files, each with an exclusive flock.
type fileLocks []*os.File

// acquireLocks takes all the locks or none, so it cannot deadlock with a script that takes them in another order. A
// path may be a directory. A missing path is skipped, so locking never creates a file.
func acquireLocks(ctx context.Context, top string, paths ...string) (fileLocks, error) {
	deadline := time.Now().Add(lockTimeout)
	for {
		locks, err := tryAcquireLocks(top, paths)
		if !errors.Is(err, ErrBusy) || time.Now().After(deadline) {
			return locks, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		time.Sleep(lockPollInterval)
	}
}

func tryAcquireLocks(top string, paths []string) (fileLocks, error) {
	var locks fileLocks
	for _, path := range paths {
		path = filepath.Join(top, path)
		// NFS locks only a file that is open for writing, which a directory cannot be.
		file, err := os.OpenFile(path, os.O_RDWR|unix.O_NONBLOCK, 0)
		if err != nil {
			file, err = os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			locks = append(locks, file)
			err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		}
		if err != nil {
			locks.release()
			if errors.Is(err, unix.EWOULDBLOCK) {
				return nil, fmt.Errorf("%w: another process holds the lock on %s", ErrBusy, path)
			}
			return nil, fmt.Errorf("locking %s: %w", path, err)
		}
	}
	return locks, nil
}

// firstFile returns the lock file that child processes keep open if this process dies, or nil.
func (l fileLocks) firstFile() *os.File {
	if len(l) == 0 {
		return nil
	}
	return l[0]
}

func (l fileLocks) release() {
	for _, file := range l {
		_ = unix.Flock(int(file.Fd()), unix.LOCK_UN)
		_ = file.Close()
	}
}
