// Package disk has the file operations that several packages need: durable writes, directory locks and the
// free-space check. The hook links it.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// WriteSynced creates a file that must not exist, copies content into it and syncs it. On failure it removes the file.
func WriteSynced(path string, content io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err == nil {
		err = file.Sync()
	}
	err = errors.Join(err, file.Close())
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// SyncPath syncs an existing file or directory.
func SyncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// RemoveIfExists removes the given files.
func RemoveIfExists(paths ...string) error {
	var failures []error
	for _, path := range paths {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// reservedBytes is the space that intake leaves free, for the spool and for work in progress.
const reservedBytes = 32 << 20

// CheckSpace returns an error while the file system of dir has less than 32 MB free.
func CheckSpace(dir string) error {
	var stats unix.Statfs_t
	if err := unix.Statfs(dir, &stats); err != nil {
		return fmt.Errorf("reading the free space of %s: %w", dir, err)
	}
	freeBytes := stats.Bavail * uint64(stats.Bsize)
	if freeBytes < reservedBytes {
		return fmt.Errorf("the disk of %s is full (%d MB free, %d MB required); intake resumes when space is freed", dir, freeBytes>>20, reservedBytes>>20)
	}
	return nil
}
