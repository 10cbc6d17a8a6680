// Package journal writes and moves files so that the whole set of changes can be rolled back, even after a crash.
//
// A journal is a directory outside the tree. It contains the plan, a backup of each file, and a progress mark for each
// step. A file is replaced by renaming a complete temporary file, so readers never see a partial write.
package journal

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/disk"
)

// ErrChanged means that a file no longer has the state that the plan was built from.
var ErrChanged = errors.New("was changed by someone else during the run")

const (
	planFile     = "plan.json"
	progressFile = "progress"
)

// Write replaces, creates or deletes a file.
type Write struct {
	Path    string `json:"path"`
	Created bool   `json:"created,omitempty"`
	Before  []byte `json:"-"`
	After   []byte `json:"after"`
	Deleted bool   `json:"deleted,omitempty"`
	// BeforeMode and AfterMode are the exact type and permissions, for a caller that restores them. The content of a
	// symbolic link is its target, and a directory has none. The caller then also plans the missing parent directories.
	// Without them the path is a regular file that keeps its mode.
	BeforeMode fs.FileMode `json:"before_mode,omitempty"`
	AfterMode  fs.FileMode `json:"after_mode,omitempty"`
	// Source is a file, written later, whose text moves into this one. This write is rolled back only if the write to
	// Source is.
	Source string `json:"source,omitempty"`
}

func (w Write) hasModes() bool { return w.BeforeMode|w.AfterMode != 0 }

func (w Write) getStateBefore() fileState { return fileState{w.Before, !w.Created, w.BeforeMode} }

func (w Write) getStateAfter() fileState { return fileState{w.After, !w.Deleted, w.AfterMode} }

// Move renames a directory or file.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Plan is a set of changes to the tree at Top. The writes come first, so their paths are those before any move.
type Plan struct {
	Top    string  `json:"top"`
	Writes []Write `json:"writes"`
	Moves  []Move  `json:"moves"`
}

// PathAfterMoves returns the location of path after moves.
func PathAfterMoves(moves []Move, path string) string {
	for _, move := range moves {
		if rest, ok := strings.CutPrefix(path, move.From); ok && (rest == "" || rest[0] == '/') {
			return move.To + rest
		}
	}
	return path
}

type planRecord struct {
	Version int `json:"version"`
	Plan
	Directories []string `json:"folders"` // to create, parents first
	TempName    string   `json:"temp"`    // the name of every temporary file
}

// Journal is a plan on disk.
type Journal struct {
	dir string
	planRecord
}

// Begin backs up the files and records the plan in dir, an existing directory without a journal. It changes nothing in
// the tree.
func Begin(dir string, plan Plan) (*Journal, error) {
	j := &Journal{dir, planRecord{Version: events.BaseVersion, Plan: plan, TempName: ".hookwake-" + rand.Text()[:12]}}
	for _, target := range plan.targetPaths() {
		for directory := filepath.Dir(target); !pathExists(filepath.Join(plan.Top, directory)) && directory != "."; directory = filepath.Dir(directory) {
			j.Directories = append(j.Directories, directory)
		}
	}
	slices.Sort(j.Directories)
	j.Directories = slices.Compact(j.Directories)
	for i, write := range plan.Writes {
		if err := disk.WriteSynced(j.backupPath(i), bytes.NewReader(write.Before), 0o600); err != nil {
			return nil, fmt.Errorf("backing up %s: %w", write.Path, err)
		}
	}
	if err := disk.WriteSynced(filepath.Join(dir, progressFile), bytes.NewReader(nil), 0o600); err != nil {
		return nil, err
	}
	data, err := json.Marshal(j.planRecord)
	if err != nil {
		return nil, err
	}
	return j, ReplaceFile(filepath.Join(dir, planFile), data)
}

// Open reads the journal in dir. The error is fs.ErrNotExist if Begin did not finish, and so nothing was changed.
func Open(dir string) (*Journal, error) {
	data, err := os.ReadFile(filepath.Join(dir, planFile))
	if err != nil {
		return nil, err
	}
	j := &Journal{dir: dir}
	if err := json.Unmarshal(data, &j.planRecord); err != nil {
		return nil, fmt.Errorf("reading the journal in %s: %w", dir, err)
	}
	if j.Version > events.BaseVersion {
		return nil, fmt.Errorf("the journal in %s was %w", dir, events.ErrNewerFormat)
	}
	for i := range j.Writes {
		j.Writes[i].Before, err = os.ReadFile(j.backupPath(i))
		if err != nil {
			return nil, fmt.Errorf("the backup %s cannot be read", j.backupPath(i))
		}
	}
	return j, nil
}

func (j *Journal) backupPath(i int) string {
	const maxNameSize = 255
	name := fmt.Sprint(i, "-", filepath.Base(j.Writes[i].Path))
	return filepath.Join(j.dir, name[:min(len(name), maxNameSize)])
}

// targetPaths returns the paths whose missing parent directories the journal creates.
func (p Plan) targetPaths() []string {
	var targets []string
	for _, write := range p.Writes {
		if !write.hasModes() {
			targets = append(targets, write.Path)
		}
	}
	for _, move := range p.Moves {
		targets = append(targets, move.To)
	}
	return targets
}

// Apply makes the changes and verifies them. After an error the caller must call Rollback.
func (j *Journal) Apply(ctx context.Context) error {
	tree, err := j.openTree()
	if err != nil {
		return err
	}
	defer tree.Close()
	for _, directory := range j.Directories {
		if err := tree.Mkdir(directory, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		ReachCrashPoint(ctx, AfterDirectoryCreated)
	}
	for step := range len(j.Writes) + len(j.Moves) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if step < len(j.Writes) {
			write := j.Writes[step]
			err = tree.replaceFile(ctx, write.Path, write.getStateBefore(), write.getStateAfter())
		} else {
			err = tree.applyMove(ctx, j.Moves[step-len(j.Writes)])
		}
		if errors.Is(err, ErrChanged) {
			// Another process may have made the same change, which Rollback must not revert.
			return errors.Join(err, j.appendMark(markNotApplied))
		}
		if err != nil {
			return err
		}
		if err := j.appendMark(markApplied); err != nil {
			return err
		}
		ReachCrashPoint(ctx, AfterStepMarked)
	}
	return j.verifyChanges(tree)
}

func (j *Journal) verifyChanges(tree rootedTree) error {
	for _, write := range j.Writes {
		if write.Deleted {
			continue // a later write may have reused its path
		}
		if err := tree.checkState(PathAfterMoves(j.Moves, write.Path), write.getStateAfter()); err != nil {
			return err
		}
	}
	for _, move := range j.Moves {
		if tree.hasPath(move.From) || !tree.hasPath(move.To) {
			return fmt.Errorf("%s %w", move.From, ErrChanged)
		}
	}
	return nil
}

// The marks in the progress file, one for each step.
const (
	markApplied    = '+'
	markNotApplied = '-'
)

func (j *Journal) appendMark(mark byte) error {
	file, err := os.OpenFile(filepath.Join(j.dir, progressFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write([]byte{mark})
	return errors.Join(err, file.Sync(), file.Close())
}

// readProgress returns the number of steps known to be applied, and the index of the last step that may have been. A
// crash can occur between a step and its mark.
func (j *Journal) readProgress() (appliedCount, lastStep int) {
	marks, _ := os.ReadFile(filepath.Join(j.dir, progressFile))
	appliedCount = bytes.Count(marks, []byte{markApplied})
	return appliedCount, appliedCount - bytes.Count(marks, []byte{markNotApplied})
}

// ReplaceFile replaces the file at path atomically and durably, with mode 0600.
func ReplaceFile(path string, data []byte) error {
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return err
	}
	return SyncDirectory(filepath.Dir(path))
}

// SyncDirectory makes the renames in the directory at path durable. Unlike disk.SyncPath it ignores a failed sync,
// because a work tree can be on a file system that cannot sync directories.
func SyncDirectory(path string) error {
	directory, err := os.Open(path)
	if err != nil {
		return err
	}
	_ = directory.Sync()
	return directory.Close()
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
