package checkpoints

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/hookwake/hookwake/events"
)

type recordKind int

const (
	recordObserved recordKind = iota
	recordUndo
	recordRedo // reverses the latest undo that is still in effect
)

// record is a session's part of one observation, or an undo of that session.
type record struct {
	Kind     recordKind
	Top      string
	Time     time.Time
	FromTurn int // an undo reverts the earlier changes of this turn and the later ones
	Changes  []change
}

func (t treeStore) recordPath(session string, at time.Time) string {
	return filepath.Join(t.sessionDir(session), fmt.Sprintf("%020d", at.UnixNano()))
}

// loadRecords returns the records in a session's directory, oldest first.
func loadRecords(sessionDir string) ([]record, error) {
	var records []record
	var failures []error
	for _, name := range listNames(sessionDir) {
		loaded, err := loadValue[record](filepath.Join(sessionDir, name))
		if err == nil {
			records = append(records, loaded)
		} else if !isNotExist(err) {
			failures = append(failures, err)
		}
	}
	return records, errors.Join(failures...)
}

// history is a session's records in one work tree.
type history struct {
	tree    treeStore
	top     string
	failure string // of the last scan
	records []record
}

func (s Store) loadHistories(session string) (histories []history, err error) {
	for _, tree := range s.listSessionTrees(session) {
		state, _ := tree.loadState()
		records, err := loadRecords(tree.sessionDir(session))
		if err != nil {
			return nil, err
		}
		h := history{tree: tree, top: state.Top, failure: state.Failure, records: records}
		if len(records) > 0 {
			h.top = records[0].Top
		}
		histories = append(histories, h)
	}
	return histories, nil
}

// listObservedChanges returns the changes of the session's turns, whether or not they were undone.
func (h history) listObservedChanges() (changes []change) {
	for _, r := range h.records {
		if r.Kind == recordObserved {
			changes = append(changes, r.Changes...)
		}
	}
	return changes
}

// listActiveUndos returns the undos that no redo has reversed, oldest first.
func (h history) listActiveUndos() (undos []record) {
	for _, r := range h.records {
		switch {
		case r.Kind == recordUndo:
			undos = append(undos, r)
		case r.Kind == recordRedo && len(undos) > 0:
			undos = undos[:len(undos)-1]
		}
	}
	return undos
}

// listActiveChanges returns the changes that are not undone.
func (h history) listActiveChanges() (changes []change) {
	undos := h.listActiveUndos()
	for _, r := range h.records {
		for _, c := range r.Changes {
			isUndone := slices.ContainsFunc(undos, func(undo record) bool { return undo.Time.After(r.Time) && c.Turn >= undo.FromTurn })
			if r.Kind == recordObserved && !isUndone {
				changes = append(changes, c)
			}
		}
	}
	return changes
}

// mergeChanges sorts changes by path, and joins the consecutive ones of a path that nobody else's change separates. The
// result can have changes that cancel out.
func mergeChanges(changes []change) (merged []change) {
	for _, c := range slices.SortedStableFunc(slices.Values(changes), func(a, b change) int { return cmp.Compare(a.Path, b.Path) }) {
		if len(merged) > 0 {
			last := &merged[len(merged)-1]
			if last.Path == c.Path && last.After.equal(c.Before) && (last.Ambiguous == "") == (c.Ambiguous == "") {
				last.After = c.After
				last.Inexact = last.Inexact || c.Inexact
				last.IsMovedIn = last.IsMovedIn || c.IsMovedIn
				last.HoldsUserWork = last.HoldsUserWork || c.HoldsUserWork
				continue
			}
		}
		merged = append(merged, c)
	}
	return merged
}

// computeNetChanges is mergeChanges without the changes that cancel out.
func computeNetChanges(changes []change) []change {
	return slices.DeleteFunc(mergeChanges(changes), func(c change) bool { return c.Before.equal(c.After) })
}

// maxChangesPerEvent keeps an event within one message.
const maxChangesPerEvent = 1000

// buildEvents returns the events that publish the record's paths and hashes.
func (r record) buildEvents(session string, location events.SessionLocation) (batch []events.Event) {
	fileChanges := slices.DeleteFunc(slices.Clone(r.Changes), func(c change) bool { return !c.concernsFile() })
	for page := range slices.Chunk(fileChanges, maxChangesPerEvent) {
		payload := events.Checkpoint{Location: location}
		for _, c := range page {
			payload.Changes = append(payload.Changes, c.buildObservedChange(r.Top))
		}
		kind := events.CheckpointRecorded
		if r.Kind != recordObserved {
			kind = events.CheckpointRestored
		}
		id := events.DeriveID(string(kind), session, r.Top, fmt.Sprint(r.Time.UnixNano(), " ", len(batch)))
		event := events.New(kind, id, session, payload)
		event.Time = r.Time.UTC()
		batch = append(batch, event)
	}
	return batch
}

func (c change) buildObservedChange(top string) events.ObservedChange {
	observed := events.ObservedChange{
		Path: filepath.Join(top, c.Path), Before: c.Before.getEventHash(), After: c.After.getEventHash(),
		HeadBlob: cmp.Or(c.HeadBlob, events.AbsentHash), Turn: c.Turn, Ambiguous: c.Ambiguous, Inexact: c.Inexact, HoldsUserWork: c.HoldsUserWork,
	}
	if c.ToolPath != observed.Path {
		observed.ToolPath = c.ToolPath
	}
	if c.Before.isFile() && c.Before.getGitMode() != c.After.getGitMode() {
		observed.Mode = c.After.getGitMode()
	}
	return observed
}
