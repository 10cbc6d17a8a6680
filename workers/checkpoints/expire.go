package checkpoints

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// Expire deletes the checkpoints that are older than retention, and then the oldest ones until the store has at most
// maxSize bytes. A retention of 0 leaves only the limit on size.
func (s Store) Expire(ctx context.Context, retention time.Duration, maxSize int64) error {
	cutoff := time.Unix(0, 0)
	if retention > 0 {
		cutoff = time.Now().Add(-retention)
	}
	for {
		var times []time.Time
		for _, tree := range s.listTrees() {
			err := tree.runLocked(ctx, func() error {
				remaining, err := tree.deleteOlderThan(cutoff)
				times = append(times, remaining...)
				return err
			})
			if err != nil {
				return err
			}
		}
		if len(times) == 0 || s.measureSize() <= maxSize {
			return nil
		}
		// Deleting a quarter at a time bounds the number of passes.
		slices.SortFunc(times, time.Time.Compare)
		cutoff = times[(len(times)-1)/4].Add(time.Nanosecond)
	}
}

// measureSize returns the bytes in the store's files.
func (s Store) measureSize() (size int64) {
	_ = filepath.WalkDir(s.Dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

// deleteOlderThan returns the times of the records that remain, and of the last scan.
func (t treeStore) deleteOlderThan(cutoff time.Time) (remaining []time.Time, err error) {
	for _, session := range listNames(t.path("sessions")) {
		for _, name := range listNames(t.path("sessions", session)) {
			nanoseconds, _ := strconv.ParseInt(name, 10, 64)
			if recordedAt := time.Unix(0, nanoseconds); !recordedAt.Before(cutoff) {
				remaining = append(remaining, recordedAt)
			} else if err := os.Remove(t.path("sessions", session, name)); err != nil {
				return nil, err
			}
		}
	}
	x := t.loadIndex(nil)
	if !x.ScannedAt.Before(cutoff) {
		remaining = append(remaining, x.ScannedAt)
	}
	if len(remaining) == 0 {
		return nil, os.RemoveAll(t.path())
	}
	return remaining, t.deleteUnreferencedObjects(x)
}

func addHashes(hashes map[string]bool, changes []change) {
	for _, c := range changes {
		hashes[c.Before.Hash] = true
		hashes[c.After.Hash] = true
	}
}

func (t treeStore) deleteUnreferencedObjects(x *index) error {
	isReferenced := x.listAvailableHashes()
	for _, observed := range x.Pending {
		addHashes(isReferenced, observed.Changes)
	}
	for _, session := range listNames(t.path("sessions")) {
		records, _ := loadRecords(t.path("sessions", session)) // an unreadable record cannot use its objects
		for _, r := range records {
			addHashes(isReferenced, r.Changes)
		}
	}
	objects, _ := os.ReadDir(t.path("objects"))
	var failures []error
	for _, object := range objects {
		if !isReferenced[object.Name()] {
			failures = append(failures, os.Remove(t.path("objects", object.Name())))
		}
	}
	return errors.Join(failures...)
}

// ForgetSession deletes a session's checkpoints, and the copies that no other session's checkpoints use.
func (s Store) ForgetSession(ctx context.Context, session string) error {
	trees := s.listSessionTrees(session)
	if len(trees) == 0 {
		return nil
	}
	// The journal of an interrupted undo holds file content too.
	failures := []error{s.RecoverUndo(ctx)}
	for _, tree := range trees {
		failures = append(failures, tree.runLocked(ctx, func() error { return tree.forgetSession(session) }))
	}
	return errors.Join(failures...)
}

// forgetSession deletes the session's directory last, so that it can be repeated after an interruption.
func (t treeStore) forgetSession(session string) error {
	dir := t.sessionDir(session)
	if !slices.ContainsFunc(listNames(t.path("sessions")), func(name string) bool { return name != filepath.Base(dir) }) {
		for _, name := range []string{"objects", "index", "state"} {
			if err := os.RemoveAll(t.path(name)); err != nil {
				return err
			}
		}
		return os.RemoveAll(t.path())
	}
	records, _ := loadRecords(dir)
	x := t.loadIndex(nil)
	isForgotten := map[string]bool{}
	for _, r := range records {
		addHashes(isForgotten, r.Changes)
		for _, c := range r.Changes {
			if _, err := os.Lstat(filepath.Join(r.Top, c.Path)); isNotExist(err) {
				x.setEntry(c.Path, indexEntry{})
			}
		}
	}
	for path, entry := range x.entries {
		if entry.Size > 0 && isForgotten[entry.Version.Hash] {
			erased := indexEntry{Version: entry.Version} // the next scan copies the file again, if it still exists
			erased.Version.Omitted = omittedUnobserved
			x.setEntry(path, erased)
		}
	}
	x.BaseID = "" // the stored base and delta still have the names of deleted files
	if err := t.saveIndex(x); err != nil {
		return err
	}
	for _, name := range listNames(dir) {
		if err := os.Remove(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	if err := t.deleteUnreferencedObjects(x); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}
