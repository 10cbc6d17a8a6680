package checkpoints

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/disk"
	"github.com/hookwake/hookwake/workers/internal/journal"
)

// The journal of the undo in progress. An undo takes effect when that directory is renamed to finishedJournalDir.
const (
	journalDir         = "undo"
	finishedJournalDir = "undo-finished"
	recordListFile     = "records" // in the journal: the records to delete on rollback
)

// Apply makes all of the plan's changes or none. It returns the events that record them, for the caller to append.
func (p *Plan) Apply(ctx context.Context) ([]events.Event, error) {
	if len(p.Conflicts) > 0 {
		return nil, fmt.Errorf("%s: %s", p.Conflicts[0].Path, p.Conflicts[0].Note)
	}
	if p.IsEmpty() {
		return nil, nil
	}
	// Auto-actions lock the project's directory too.
	lockedDirs := []string{p.store.Dir}
	for _, tree := range p.trees {
		lockedDirs = append(lockedDirs, checkout.LocateProject(tree.top).Project)
	}
	slices.Sort(lockedDirs[1:])
	for _, dir := range slices.Compact(lockedDirs) {
		unlock, err := disk.LockDirectory(ctx, dir)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	if err := p.store.rollBackUndo(ctx); err != nil {
		return nil, err
	}
	fileChanges := p.buildJournalPlan()
	if failures := fileChanges.CheckPreconditions(p.store.Dir); len(failures) > 0 {
		return nil, errors.Join(failures...)
	}
	batch, err := p.applyUnderJournal(ctx, fileChanges)
	rollbackErr := p.store.rollBackUndo(context.WithoutCancel(ctx))
	switch {
	case err == nil:
		return batch, nil // RecoverUndo deletes a finished journal that could not be deleted now
	case rollbackErr == nil:
		return nil, fmt.Errorf("%w; the undo was rolled back", err)
	}
	return nil, errors.Join(err, rollbackErr)
}

func (p *Plan) applyUnderJournal(ctx context.Context, fileChanges journal.Plan) (batch []events.Event, err error) {
	dir := filepath.Join(p.store.Dir, journalDir)
	now := time.Now()
	var recordPaths []string
	for _, tree := range p.trees {
		recordPaths = append(recordPaths, tree.tree.recordPath(p.session, now))
	}
	if err := saveValue(filepath.Join(dir, recordListFile), recordPaths); err != nil {
		return nil, err
	}
	for i, tree := range p.trees {
		r := record{Kind: p.kind, Top: tree.top, Time: now, FromTurn: p.FromTurn}
		for _, path := range slices.Sorted(maps.Keys(tree.changes)) {
			r.Changes = append(r.Changes, tree.changes[path])
		}
		if err := tree.tree.runLocked(ctx, func() error { return tree.saveRecord(recordPaths[i], r) }); err != nil {
			return nil, err
		}
		batch = append(batch, r.buildEvents(p.session, checkout.LocateProject(tree.top))...)
	}
	undoJournal, err := journal.Begin(dir, fileChanges)
	if err != nil {
		return nil, err
	}
	journal.ReachCrashPoint(ctx, journal.AfterBackupsWritten)
	if err := undoJournal.Apply(ctx); err != nil {
		return nil, err
	}
	if err := os.Rename(dir, filepath.Join(p.store.Dir, finishedJournalDir)); err != nil {
		return nil, err
	}
	_ = journal.SyncDirectory(p.store.Dir) // the undo has taken effect, and must not be reported as rolled back
	return batch, nil
}

// saveRecord stores r with the contents that reversing it needs.
func (t *treePlan) saveRecord(path string, r record) error {
	for i, c := range r.Changes {
		if reason := t.omissionReasons[c.Before.Hash]; reason != "" {
			r.Changes[i].Before.Omitted = reason
		} else if c.Before.isFile() {
			// It is synced, because it is about to be the only copy.
			if err := errors.Join(t.tree.writeObject(c.Before.Hash, t.contents[c.Before.Hash]), disk.SyncPath(t.tree.path("objects", c.Before.Hash))); err != nil {
				return err
			}
		}
		if reason := t.omissionReasons[c.After.Hash]; reason != "" {
			r.Changes[i].After.Omitted = reason
		} else if c.After.isFile() && c.After.Blob == "" {
			if err := t.tree.writeObject(c.After.Hash, t.contents[c.After.Hash]); err != nil {
				return err
			}
		}
	}
	return saveValue(path, r)
}

// buildJournalPlan orders the removals first, children before parents, and then the rest, parents before children.
func (p *Plan) buildJournalPlan() journal.Plan {
	plan := journal.Plan{Top: p.trees[0].top}
	for _, tree := range p.trees {
		for !isInside(plan.Top, tree.top) {
			plan.Top = filepath.Dir(plan.Top)
		}
	}
	var removals, others []journal.Write
	for _, tree := range p.trees {
		for _, path := range slices.Sorted(maps.Keys(tree.changes)) {
			c := tree.changes[path]
			relativePath, _ := filepath.Rel(plan.Top, filepath.Join(tree.top, path))
			write := journal.Write{Path: relativePath, Created: !c.Before.Exists, Before: tree.contents[c.Before.Hash], BeforeMode: c.Before.Mode}
			if !c.After.Exists || c.Before.Exists && c.Before.isDir() != c.After.isDir() {
				write.Deleted = true
				removals = append(removals, write)
				write = journal.Write{Path: relativePath, Created: true}
			}
			if c.After.Exists {
				write.After = tree.contents[c.After.Hash]
				write.AfterMode = c.After.Mode
				others = append(others, write)
			}
		}
	}
	slices.Reverse(removals)
	plan.Writes = append(removals, others...)
	return plan
}

// RecoverUndo rolls back an undo whose process was killed.
func (s Store) RecoverUndo(ctx context.Context) error {
	if !slices.ContainsFunc(listNames(s.Dir), func(name string) bool { return name == journalDir || name == finishedJournalDir }) {
		return nil
	}
	unlock, err := disk.LockDirectory(ctx, s.Dir)
	if err != nil {
		return err
	}
	defer unlock()
	return s.rollBackUndo(ctx)
}

// rollBackUndo reverts the undo that has not taken effect, if there is one, and deletes the journals.
func (s Store) rollBackUndo(ctx context.Context) error {
	finishedDir := filepath.Join(s.Dir, finishedJournalDir)
	if err := os.RemoveAll(finishedDir); err != nil {
		return err
	}
	dir := filepath.Join(s.Dir, journalDir)
	var unrestored []string
	undoJournal, err := journal.Open(dir)
	if err == nil {
		unrestored, err = undoJournal.Rollback(ctx)
	}
	if err != nil && !isNotExist(err) {
		return fmt.Errorf("rolling back the undo recorded in %s: %w", dir, err)
	}
	recordPaths, _ := loadValue[[]string](filepath.Join(dir, recordListFile))
	if err := disk.RemoveIfExists(recordPaths...); err != nil {
		return err
	}
	// After the rename, an interrupted deletion cannot leave a journal without its backups.
	if err := os.Rename(dir, finishedDir); err != nil && !isNotExist(err) {
		return err
	}
	err = os.RemoveAll(finishedDir)
	if len(unrestored) > 0 {
		return fmt.Errorf("an interrupted undo was rolled back, except for files that were edited since: %s", strings.Join(unrestored, ", "))
	}
	return err
}
