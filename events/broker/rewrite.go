package broker

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/disk"
)

// rewriteOptions say which records to remove beside the corrupt ones.
type rewriteOptions struct {
	// removeDeleted removes the messages in ranges, those that the server has marked as deleted, and those marks.
	removeDeleted bool
	ranges        events.Ranges
	// serverRunning means that the last block may end in a write that is in progress.
	serverRunning bool
}

// rewritePlan is the set of one stream's blocks that hold records to remove.
//
// Every intermediate state is a valid stream: a block is replaced by a rename, the server's index is deleted before
// the first one, and blocks are replaced oldest first, so no tombstone goes before the message that it deletes.
type rewritePlan struct {
	rewriteOptions
	storage storage
	stream  string
	blocks  []block

	tombstones map[uint64]bool
	// lastSeq is the stream's highest sequence. One record must keep it, or the server would assign it again.
	lastSeq       uint64
	lastHasRecord bool // a message or an erased record has lastSeq, and not only a tombstone

	staged map[string]fs.FileInfo // by path, the version of a block that its staged copy was made from
	buffer bytes.Buffer
}

// planRewrite reads the blocks, and selects those that have records to remove.
func (s storage) planRewrite(ctx context.Context, stream string, blocks []block, options rewriteOptions) (*rewritePlan, error) {
	plan := &rewritePlan{rewriteOptions: options, storage: s, stream: stream, tombstones: map[uint64]bool{}, staged: map[string]fs.FileInfo{}}
	summaries := make([][]record, len(blocks))
	for i, b := range blocks {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		content, err := b.read(&plan.buffer)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil && !options.removeDeleted {
			s.logger.Error("a block cannot be verified", "cause", err)
			continue
		}
		if err != nil {
			return nil, err
		}
		summaries[i] = plan.summarizeBlock(content, options.serverRunning && i == len(blocks)-1)
	}
	for i, summary := range summaries {
		if slices.ContainsFunc(summary, plan.removes) {
			plan.blocks = append(plan.blocks, blocks[i])
		}
	}
	return plan, nil
}

// summarizeBlock notes a block's tombstones and sequences, and returns the records that removes needs, without their bytes.
func (p *rewritePlan) summarizeBlock(content blockContent, ignoreCorruptTail bool) (summary []record) {
	for next := range content.records() {
		if next.kind != corruptRecord && next.seq >= p.lastSeq {
			p.lastHasRecord = next.kind != tombstoneRecord || next.seq == p.lastSeq && p.lastHasRecord
			p.lastSeq = next.seq
		}
		if next.kind == tombstoneRecord && p.removeDeleted {
			p.tombstones[next.seq] = true
		}
		if p.removeDeleted || next.kind == corruptRecord {
			summary = append(summary, record{kind: next.kind, seq: next.seq})
		}
	}
	if ignoreCorruptTail && len(summary) > 0 && summary[len(summary)-1].kind == corruptRecord {
		summary = summary[:len(summary)-1]
	}
	return summary
}

// removes reports whether a record is a reason to rewrite its block.
func (p *rewritePlan) removes(r record) bool {
	switch {
	case r.kind == corruptRecord:
		return true
	case !p.removeDeleted:
		return false
	case r.kind == messageRecord:
		return p.ranges.Contains(r.seq) || p.tombstones[r.seq]
	case r.kind == erasedRecord:
		return r.seq < p.lastSeq
	}
	// A tombstone that was written after the plan was made deletes a message that the plan keeps.
	return p.tombstones[r.seq] && (r.seq < p.lastSeq || p.lastHasRecord)
}

// filterBlock returns the new content of a block, and its corrupt records.
func (p *rewritePlan) filterBlock(content blockContent) (kept []byte, corrupt []record) {
	kept = make([]byte, 0, len(content.data))
	for next := range content.records() {
		switch {
		case !p.removes(next):
			kept = append(kept, next.bytes...)
		case next.kind == corruptRecord:
			corrupt = append(corrupt, next)
			if next.seq == p.lastSeq+1 {
				kept = content.appendErasedRecord(kept, next.seq)
			}
		case next.kind == messageRecord && next.seq == p.lastSeq:
			kept = content.appendErasedRecord(kept, next.seq)
		}
	}
	return kept, corrupt
}

// stageBlock writes the new content of a block beside it. The server may be running.
func (p *rewritePlan) stageBlock(b block) error {
	version, err := os.Stat(b.path)
	if err != nil {
		return err
	}
	previous := p.staged[b.path]
	if previous != nil && os.SameFile(previous, version) && previous.Size() == version.Size() && previous.ModTime().Equal(version.ModTime()) {
		return nil
	}
	content, err := b.read(&p.buffer)
	if err != nil {
		return err
	}
	kept, corrupt := p.filterBlock(content)
	for _, record := range corrupt {
		if err := p.changeFile(func() error { return p.storage.quarantine(b, record) }); err != nil {
			return err
		}
	}
	p.discardStaged(b)
	err = p.changeFile(func() error { return disk.WriteSynced(b.path+stagedSuffix, bytes.NewReader(kept), 0o600) })
	if err == nil {
		p.staged[b.path] = version
	}
	return err
}

func (p *rewritePlan) discardStaged(blocks ...block) {
	for _, b := range blocks {
		delete(p.staged, b.path)
		_ = os.Remove(b.path + stagedSuffix) // the next start deletes any that remain
	}
}

// commit replaces the blocks, and stages those that have no current copy. The server must be stopped.
func (p *rewritePlan) commit(blocks []block) error {
	if len(blocks) == 0 {
		return nil
	}
	defer p.discardStaged(blocks...)
	blocksDir := p.storage.blocksDir(p.stream)
	err := p.changeFile(func() error {
		return errors.Join(disk.RemoveIfExists(filepath.Join(blocksDir, "index.db")), disk.SyncPath(blocksDir))
	})
	if err != nil {
		return err
	}
	for _, b := range blocks {
		if err := p.replaceBlock(b); err != nil {
			return err
		}
	}
	return disk.SyncPath(blocksDir)
}

func (p *rewritePlan) replaceBlock(b block) error {
	if _, err := os.Stat(b.path); errors.Is(err, fs.ErrNotExist) {
		return nil // the server has deleted it since the plan was made
	}
	if err := p.stageBlock(b); err != nil {
		return err
	}
	staged, err := os.Stat(b.path + stagedSuffix)
	if err != nil {
		return err
	}
	return p.changeFile(func() error {
		if staged.Size() == 0 {
			return os.Remove(b.path)
		}
		return os.Rename(b.path+stagedSuffix, b.path)
	})
}

func (p *rewritePlan) changeFile(change func() error) error {
	if inject := p.storage.beforeFileChange; inject != nil {
		if err := inject(); err != nil {
			return err
		}
	}
	return change()
}
