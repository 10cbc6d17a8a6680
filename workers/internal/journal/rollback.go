package journal

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/aymanbagabas/go-udiff"
)

// Rollback reverts the steps that Apply made. It can be interrupted and called again. It never overwrites a later edit:
// it reverts only its own lines in such a file, and returns the paths where that is not possible.
func (j *Journal) Rollback(ctx context.Context) (unrestored []string, err error) {
	tree, err := j.openTree()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	appliedCount, lastStep := j.readProgress()
	var unrevertedMoves []Move
	for i, move := range slices.Backward(j.Moves) {
		step := len(j.Writes) + i
		if step > lastStep || !tree.hasPath(move.To) || step == appliedCount && tree.hasPath(move.From) {
			continue
		}
		err := tree.applyMove(ctx, Move{From: move.To, To: move.From})
		if errors.Is(err, ErrChanged) || errors.Is(err, fs.ErrNotExist) || isPathRedirected(err) {
			unrevertedMoves = append(unrevertedMoves, move)
			unrestored = append(unrestored, move.To)
		} else if err != nil {
			return unrestored, err
		}
	}
	for step, write := range slices.Backward(j.Writes) {
		path := PathAfterMoves(unrevertedMoves, write.Path)
		_ = tree.Remove(tree.tempPath(path))
		if step > lastStep {
			continue
		}
		err := ErrChanged
		if !slices.Contains(unrestored, write.Source) {
			err = tree.rollBackWrite(ctx, path, write, step < appliedCount)
		}
		if errors.Is(err, ErrChanged) {
			unrestored = append(unrestored, path)
		} else if err != nil {
			return unrestored, err
		}
	}
	for _, directory := range slices.Backward(j.Directories) {
		if info, err := tree.Lstat(directory); err == nil && info.IsDir() {
			_ = tree.Remove(directory) // fails, as intended, unless the directory is empty
		}
	}
	return unrestored, nil
}

func (t rootedTree) rollBackWrite(ctx context.Context, path string, write Write, isKnownApplied bool) error {
	before := write.getStateBefore()
	after := write.getStateAfter()
	current, err := t.readState(path)
	switch {
	case err != nil || current.equal(before):
		return err
	case current.equal(after):
		return t.replaceFile(ctx, path, current, before)
	case !current.exists, !current.mode.IsRegular(), write.hasModes():
		return ErrChanged
	}
	// If the file is closer to the old content than to the new, the write was never applied or is already reverted.
	externalEdits := udiff.Lines(string(after.data), string(current.data))
	if countEditedBytes(udiff.Lines(string(before.data), string(current.data))) < countEditedBytes(externalEdits) {
		if isKnownApplied {
			return ErrChanged
		}
		return nil
	}
	revertEdits := udiff.Lines(string(after.data), string(before.data))
	mergedEdits, ok := udiff.Merge(revertEdits, externalEdits)
	if !ok || write.Created || hasDependentEdit(after.data, revertEdits, externalEdits) {
		return ErrChanged
	}
	merged, err := udiff.ApplyBytes(after.data, mergedEdits)
	if err != nil {
		return ErrChanged
	}
	return t.replaceFile(ctx, path, current, fileState{data: merged, exists: true})
}

func countEditedBytes(edits []udiff.Edit) (count int) {
	for _, edit := range edits {
		count += edit.End - edit.Start + len(edit.New)
	}
	return count
}

// hasDependentEdit reports whether an external edit directly follows a reverted range of text and may depend on it.
// Only text that is indented no deeper than the range's first line, such as the next list item, is independent.
func hasDependentEdit(text []byte, revertEdits, externalEdits []udiff.Edit) bool {
	indent := func(line []byte) int { return slices.IndexFunc(line, func(c byte) bool { return c != ' ' }) }
	for _, revert := range revertEdits {
		for _, external := range externalEdits {
			if external.Start != revert.End || external.New == "" {
				continue
			}
			isInsertion := revert.New != "" && revert.Start == revert.End
			if isInsertion || indent([]byte(external.New)) > indent(text[revert.Start:]) {
				return true
			}
		}
	}
	return false
}
