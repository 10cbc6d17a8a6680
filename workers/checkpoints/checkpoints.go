// Package checkpoints records the states of git work trees, attributes the changes between them to sessions, and diffs
// and reverts those changes.
//
// A checkpoint is a scan that compares the work tree with a private index. Its differences are an observation, which
// stays pending until the log has the tool calls that ran meanwhile. It then becomes one record for each session that
// it concerns. File content is never published: it is in the repository's HEAD commit, or is copied under Store.Dir.
// The repository is only read, and none of its hooks, filters or monitors is run.
package checkpoints

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/disk"
	"github.com/hookwake/hookwake/workers/internal/journal"
)

// The limits.
const (
	maxFileSize  = 16 << 20
	maxFileCount = 500_000
	// maxCopiedSize limits the uncommitted content of one checkpoint.
	maxCopiedSize = 512 << 20
	// MaxTotalSize is the size of a store past which its oldest checkpoints expire early.
	MaxTotalSize = 2 << 30
)

// Store is the directory of one host's checkpoints. Any number of processes may use it.
type Store struct{ Dir string }

// treeStore is the part of a store for one work tree. A writer must hold its lock.
type treeStore struct {
	store Store
	id    string
}

func (s Store) getTree(top string) treeStore { return treeStore{s, events.DeriveID(top)} }

func (s Store) listTrees() (trees []treeStore) {
	for _, id := range listNames(filepath.Join(s.Dir, "trees")) {
		trees = append(trees, treeStore{s, id})
	}
	return trees
}

// listSessionTrees returns the work trees in which a checkpoint was taken for session.
func (s Store) listSessionTrees(session string) (trees []treeStore) {
	for _, tree := range s.listTrees() {
		if _, err := os.Stat(tree.sessionDir(session)); err == nil {
			trees = append(trees, tree)
		}
	}
	return trees
}

// HasSession reports whether a checkpoint of the work tree at top was taken for session.
func (s Store) HasSession(top, session string) bool {
	return slices.Contains(s.listSessionTrees(session), s.getTree(top))
}

func (t treeStore) path(names ...string) string {
	return filepath.Join(append([]string{t.store.Dir, "trees", t.id}, names...)...)
}

func (t treeStore) sessionDir(session string) string {
	return t.path("sessions", events.DeriveID(session))
}

// runLocked calls run with the tree's lock, which is outside the tree's directory so that run may delete that.
func (t treeStore) runLocked(ctx context.Context, run func() error) error {
	unlock, err := disk.LockDirectory(ctx, filepath.Join(t.store.Dir, "locks", t.id))
	if err != nil {
		return err
	}
	defer unlock()
	return run()
}

// listNames returns the sorted names in dir, without those of temporary files.
func listNames(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			names = append(names, entry.Name())
		}
	}
	return names
}

// storedValue is the content of a metadata file. The encoding is gob, because JSON cannot hold every file name.
type storedValue interface {
	indexBase | indexState | record | []string
}

func saveValue[V storedValue](path string, value V) error {
	return encodeToFile(path, value, journal.ReplaceFile)
}

// replaceUnsynced replaces the file at path atomically. A power loss can leave it truncated.
func replaceUnsynced(path string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Close())
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

func encodeToFile[V storedValue](path string, value V, replaceFile func(path string, data []byte) error) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(value); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return replaceFile(path, encoded.Bytes())
}

func loadValue[V storedValue](path string) (value V, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&value); err != nil {
		return value, fmt.Errorf("reading %s: %w", path, err)
	}
	return value, nil
}

func isNotExist(err error) bool { return errors.Is(err, fs.ErrNotExist) }
