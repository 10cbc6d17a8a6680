// Package spool is the stream's outbox: a directory with one file for each event that the broker has not yet
// acknowledged. Writing to it needs no other process.
package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
)

const (
	eventSuffix       = ".event"
	tempSuffix        = ".tmp"
	quarantineDirName = "unreadable"
	maxEventBytes     = 512 << 20
)

// Dir is a spool directory.
type Dir string

// NewID returns an id that sorts by time.
func NewID(now time.Time) string {
	return fmt.Sprintf("%016x%08x", now.UnixNano(), rand.Uint32())
}

func (d Dir) eventPath(id string) string { return filepath.Join(string(d), id+eventSuffix) }

// Append stores e durably. Its ID comes from NewID.
func (d Dir) Append(e events.Event) error {
	header, err := events.NewHeader(e).EncodeLine()
	if err != nil {
		return err
	}
	return writeDurably(d.eventPath(e.ID), header, e.Data)
}

// writeDurably writes parts to a temporary file, renames it to path, and syncs the file and its directory. It does not
// use package disk, whose os.OpenFile and File.Sync are too slow for the hook.
func writeDurably(path string, parts ...[]byte) error {
	dir := filepath.Dir(path)
	tempPath := path + tempSuffix
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL | syscall.O_CLOEXEC
	fd, err := syscall.Open(tempPath, flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(dir, 0o700)
		if err == nil {
			fd, err = syscall.Open(tempPath, flags, 0o600)
		}
	}
	if err != nil {
		return fmt.Errorf("writing in %s: %w", dir, err)
	}
	// Unlike os.OpenFile, this does not initialize the runtime's poller, which would add to the hook's latency.
	file := os.NewFile(uintptr(fd), tempPath)
	defer file.Close()
	for _, part := range parts {
		if _, err := file.Write(part); err != nil {
			return errors.Join(err, os.Remove(tempPath))
		}
	}
	// Renaming before syncing lets a journalling file system commit both at once. If power fails in between, the
	// sizes in the header reveal the truncated file.
	if err := syscall.Rename(tempPath, path); err != nil {
		return fmt.Errorf("renaming %s: %w", tempPath, err)
	}
	dirFD, err := syscall.Open(dir, os.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("opening %s: %w", dir, err)
	}
	defer syscall.Close(dirFD)
	// File.Sync is the far slower F_FULLFSYNC on macOS.
	return errors.Join(syscall.Fsync(fd), syscall.Fsync(dirFD))
}

// List returns the ids of the pending events, oldest first. If an event is listed, so is every event that was
// complete before that one was created.
func (d Dir) List() ([]string, error) {
	listStartID := NewID(time.Now())
	ids, err := listFileStems(string(d), eventSuffix)
	if err != nil || len(ids) == 0 || ids[len(ids)-1] < listStartID {
		return ids, err
	}
	// Files were added during the listing, which may have skipped an older one of them, so list again.
	newest := ids[len(ids)-1]
	ids, err = listFileStems(string(d), eventSuffix)
	return slices.DeleteFunc(ids, func(id string) bool { return id > newest }), err
}

// listFileStems returns the sorted names in dir that end in suffix, with suffix removed.
func listFileStems(dir, suffix string) ([]string, error) {
	directory, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer directory.Close()
	all, err := directory.Readdirnames(0)
	found := all[:0]
	for _, name := range all {
		if id, ok := strings.CutSuffix(name, suffix); ok {
			found = append(found, id)
		}
	}
	slices.Sort(found)
	return found, err
}

// Read returns a pending event. For a truncated one it returns the header with the error.
func (d Dir) Read(id string) (events.Event, error) {
	stored, err := checkout.ReadRegularFile(d.eventPath(id), maxEventBytes)
	if err != nil {
		return events.Event{}, err
	}
	header, body, err := events.CutHeader(stored)
	if err != nil {
		return events.Event{}, err
	}
	event, err := header.DecodeBody(body)
	if err != nil {
		return header.Event, err
	}
	return event, nil
}

// Remove deletes an event that the stream now holds.
func (d Dir) Remove(id string) error {
	if err := syscall.Unlink(d.eventPath(id)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("removing %s: %w", d.eventPath(id), err)
	}
	return nil
}

// ParseEventPath returns the id of a complete event file. isEvent is false for any other file, such as a temporary one.
func ParseEventPath(path string) (id string, isEvent bool) {
	return strings.CutSuffix(filepath.Base(path), eventSuffix)
}

// RecoverTempFiles handles the temporary files that killed hooks created before the given time. It deletes the empty ones and
// renames the others to event files; the relay quarantines those that are truncated.
func (d Dir) RecoverTempFiles(before time.Time) error {
	ids, err := listFileStems(string(d), eventSuffix+tempSuffix)
	cutoff := NewID(before)
	for _, id := range ids {
		if id >= cutoff {
			break
		}
		tempPath := d.eventPath(id) + tempSuffix
		if info, statErr := os.Stat(tempPath); statErr == nil && info.Size() == 0 {
			err = errors.Join(err, os.Remove(tempPath))
		} else {
			err = errors.Join(err, os.Rename(tempPath, d.eventPath(id)))
		}
	}
	return err
}
