package checkpoints

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
)

// ErrNoCheckpoints occurs if this host has no checkpoint of a session.
var ErrNoCheckpoints = errors.New("this session has no checkpoints")

// Query selects a session's changes.
type Query struct {
	Session string
	Dir     string // where the session started
	// Turn selects one turn for a diff, and the first turn for an undo. 0 selects the default.
	Turn int
	// Files is what the log knows of the session. It names the changes that have no checkpoint.
	Files []events.FileChange
}

// Status says what happened to a file.
type Status string

// The statuses. A renamed file is deleted under one path and added under another.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
)

func getStatus(before, after version) Status {
	switch {
	case !before.Exists, before.isDir() && after.isFile():
		return Added
	case !after.Exists, before.isFile() && after.isDir():
		return Deleted
	}
	return Modified
}

// FileDiff is the change of one file.
type FileDiff struct {
	Path     string `json:"path"` // relative to WorkTree, if that is set
	Status   Status `json:"status"`
	WorkTree string `json:"work_tree,omitempty"`
	// Ambiguous is why it is not certain that the session made the change.
	Ambiguous string `json:"ambiguous,omitempty"`
	// Inexact is why the patch, or its absence, may differ from what the session did.
	Inexact string `json:"inexact,omitempty"`
	// Omitted is why the content was not recorded, so that there is no patch.
	Omitted string `json:"omitted,omitempty"`
	// Patch is in git's format, masked, and has no control characters other than white space.
	Patch string `json:"-"`
}

// ListNotes returns what a reader of the patch has to be told about the file.
func (d FileDiff) ListNotes() (notes []string) {
	for _, note := range [][2]string{{"ambiguous", d.Ambiguous}, {"inexact", d.Inexact}, {"no content", d.Omitted}} {
		if note[1] != "" {
			notes = append(notes, note[0]+": "+note[1])
		}
	}
	return notes
}

const (
	inexactRaced        = "the checkpoint before this change raced with it"
	omittedNoCheckpoint = "it is outside the work tree or ignored, or its checkpoint has expired or was not taken"
)

// Diff returns what a session or one of its turns changed, by path.
func (s Store) Diff(ctx context.Context, query Query) ([]FileDiff, error) {
	histories, err := s.loadUsableHistories(query)
	if err != nil {
		return nil, err
	}
	isSelected := func(turn int) bool { return query.Turn == 0 || turn == query.Turn }
	diffs := []FileDiff{}
	for _, h := range histories {
		changes := slices.DeleteFunc(h.listObservedChanges(), func(c change) bool { return !isSelected(c.Turn) })
		changes = slices.DeleteFunc(computeNetChanges(changes), func(c change) bool { return !c.concernsFile() })
		contents := h.tree.loadContents(ctx, h.top, changes)
		for i := 0; i < len(changes); {
			count := 1
			for i+count < len(changes) && changes[i+count].Path == changes[i].Path {
				count++
			}
			diffs = append(diffs, buildFileDiff(h.top, changes[i:i+count], contents))
			i += count
		}
	}
	for _, file := range listUnrecordedFiles(histories, query.Files, isSelected) {
		status := getStatus(version{Exists: file.Before != events.AbsentHash}, version{Exists: file.After != events.AbsentHash})
		diffs = append(diffs, FileDiff{Path: file.Path, Status: status, Omitted: omittedNoCheckpoint})
	}
	return diffs, nil
}

// buildFileDiff has a patch for each of a path's changes, since someone else changed the file between them.
func buildFileDiff(top string, changes []change, contents contentSet) FileDiff {
	diff := FileDiff{Path: changes[0].Path, WorkTree: top, Status: getStatus(changes[0].Before, changes[len(changes)-1].After)}
	for _, c := range changes {
		diff.Ambiguous = cmp.Or(diff.Ambiguous, c.Ambiguous)
		if c.Inexact {
			diff.Inexact = inexactRaced
		}
		before, beforeReason := contents.getContent(c.Before)
		after, afterReason := contents.getContent(c.After)
		switch reason := cmp.Or(afterReason, beforeReason); {
		case reason == omittedPruned, reason == omittedUnobserved:
			diff.Inexact = reason
		case reason != "":
			diff.Omitted = reason
		case isSecretFile(top, c.Path):
			diff.Omitted = omittedSecretFile
		default:
			diff.Patch += formatPatch(c, before, after)
		}
	}
	return diff
}

// loadUsableHistories returns an error that says why, if the session has no checkpoints.
func (s Store) loadUsableHistories(query Query) ([]history, error) {
	histories, err := s.loadHistories(query.Session)
	if err != nil {
		return nil, err
	}
	reason := "they have expired, or were disabled or not yet installed when it ran"
	for _, h := range histories {
		if h.failure == "" || len(h.records) > 0 {
			return histories, nil
		}
		reason = h.failure
	}
	if _, err := exec.LookPath("git"); err != nil {
		reason = "git is not installed"
	} else if checkout.FindWorkTree(query.Dir) == "" {
		reason = fmt.Sprintf("%s is not in a git work tree", cmp.Or(query.Dir, "its directory"))
	}
	return nil, fmt.Errorf("%w: %s", ErrNoCheckpoints, reason)
}

// listUnrecordedFiles returns the files that a selected turn changed, but that no record of that turn has.
func listUnrecordedFiles(histories []history, files []events.FileChange, isSelected func(turn int) bool) (unrecorded []events.FileChange) {
	type pathInTurn struct {
		path string
		turn int
	}
	isRecorded := map[pathInTurn]bool{}
	for _, h := range histories {
		for _, c := range h.listObservedChanges() {
			isRecorded[pathInTurn{strings.ToValidUTF8(filepath.Join(h.top, c.Path), "\ufffd"), c.Turn}] = true
		}
	}
	for _, file := range files {
		if slices.ContainsFunc(file.Turns, func(turn int) bool { return isSelected(turn) && !isRecorded[pathInTurn{file.Path, turn}] }) {
			unrecorded = append(unrecorded, file)
		}
	}
	return unrecorded
}
