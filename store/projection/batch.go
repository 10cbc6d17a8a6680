package projection

import (
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

// maxSkippedEvents is how many skipped events Progress lists.
const maxSkippedEvents = 20

const minBulkWriteCount = 256

// Batch applies events in one transaction.
type Batch struct {
	view
	db           *DB
	progress     store.Progress
	writeBuffers map[bucketName]*writeBuffer
	sessions     map[string]*session // by key
	files        map[string]*changedFile
	totals       map[bucketName]map[string]*usageTotals
	usage        *usageBatch // nil until usage is applied
	size         int

	changedMemories     map[*indexedMemory]bool
	erased, newlyErased events.Ranges
	lastEventID         string
	committed           bool
}

// writeBuffer holds a bucket's writes until the commit, since bbolt is slow to insert many keys out of order.
type writeBuffer struct {
	cursor *bolt.Cursor
	writes map[string][]byte // nil deletes the key
}

// BeginBatch starts a batch. After any error, roll it back.
func (db *DB) BeginBatch() (*Batch, error) {
	tx, err := db.bolt.Begin(true)
	if err != nil {
		return nil, err
	}
	b := &Batch{
		view: newView(tx), db: db, progress: db.progress, writeBuffers: map[bucketName]*writeBuffer{},
		sessions: map[string]*session{}, files: map[string]*changedFile{},
		totals:          map[bucketName]map[string]*usageTotals{usageBucket: {}, turnsBucket: {}},
		changedMemories: map[*indexedMemory]bool{}, erased: db.erased,
	}
	b.progress.Hooks = maps.Clone(db.progress.Hooks)
	if b.progress.Hooks == nil {
		b.progress.Hooks = map[string]int{}
	}
	return b, nil
}

func (b *Batch) getWriteBuffer(name bucketName) *writeBuffer {
	t := b.writeBuffers[name]
	if t == nil {
		t = &writeBuffer{cursor: b.getBucket(name).Cursor(), writes: map[string][]byte{}}
		b.writeBuffers[name] = t
	}
	return t
}

func (b *Batch) getValue(name bucketName, key string) []byte {
	t := b.getWriteBuffer(name)
	if value, written := t.writes[key]; written {
		return value
	}
	if found, value := t.cursor.Seek([]byte(key)); string(found) == key {
		return value
	}
	return nil
}

func (b *Batch) putValue(name bucketName, key string, value []byte) {
	b.getWriteBuffer(name).writes[key] = value
	b.size += len(key) + len(value) + 100
}

func (b *Batch) deleteValue(name bucketName, key string) { b.putValue(name, key, nil) }

// listKeys returns the keys with a prefix, in no order. Its time grows with the batch's writes to the bucket.
func (b *Batch) listKeys(name bucketName, prefix string) []string {
	var keys []string
	writes := b.getWriteBuffer(name).writes
	for suffix := range b.scanPrefix(name, prefix) {
		if _, written := writes[prefix+string(suffix)]; !written {
			keys = append(keys, prefix+string(suffix))
		}
	}
	for key, value := range writes {
		if value != nil && strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Size is roughly the memory that the batch holds.
func (b *Batch) Size() int { return b.size }

// Progress includes the events that are not committed yet.
func (b *Batch) Progress() store.Progress { return b.progress }

// SkipTo advances LastAppliedSeq to a sequence, and records all sequences on the way as missing.
func (b *Batch) SkipTo(to uint64) {
	if to <= b.progress.LastAppliedSeq {
		return
	}
	gap := events.Range{First: b.progress.LastAppliedSeq + 1, Last: to}
	b.progress.Gaps = append(b.progress.Gaps, gap)
	b.progress.LastAppliedSeq = to
	b.progress.LastEventHash = ""
	b.lastEventID = ""
}

// ApplyEvent applies the next event. It and Commit return ErrCorrupt if the file is corrupt, and also if an event cannot be
// applied; ParsedEvent.AsSkipped then gives what to apply instead.
func (b *Batch) ApplyEvent(parsed ParsedEvent) (err error) {
	defer recoverAsCorruption(&err, debug.SetPanicOnFault(true))
	if parsed.event.Seq <= b.progress.LastAppliedSeq {
		return nil
	}
	b.SkipTo(parsed.event.Seq - 1)
	b.progress.MessageCount++
	if parsed.corrupt {
		b.SkipTo(parsed.event.Seq)
	} else {
		b.progress.LastAppliedSeq = parsed.event.Seq
		b.lastEventID = parsed.event.ID
	}
	b.applyToSession(parsed)
	return nil
}

func (b *Batch) recordSkipped(event events.Event, cause error) {
	b.progress.SkippedCount++
	if len(b.progress.Skipped) < maxSkippedEvents {
		skipped := store.SkippedEvent{Seq: event.Seq, Kind: events.Kind(truncateText(string(event.Kind), maxNameLength)), Error: truncateText(cause.Error(), 300)}
		b.progress.Skipped = append(b.progress.Skipped, skipped)
	}
}

// Commit saves the batch with its LastAppliedSeq.
func (b *Batch) Commit() (err error) {
	defer b.Rollback()
	defer recoverAsCorruption(&err, debug.SetPanicOnFault(true))
	if b.lastEventID != "" {
		b.progress.LastEventHash = events.DeriveID(b.lastEventID)
	}
	b.reconcileCosts()
	b.saveErasures()
	b.saveMemories()
	for key, s := range b.sessions {
		b.putValue(detailsBucket, key, encodeJSON(s))
		if listing := s.encodeListing(); listing != nil {
			b.putValue(sessionsBucket, key, listing)
		} else if err := b.getBucket(sessionsBucket).Delete([]byte(key)); err != nil {
			return err
		}
	}
	for key, file := range b.files {
		b.putValue(filesBucket, key, encodeJSON(file))
	}
	for name, totals := range b.totals {
		for key, t := range totals {
			b.putValue(name, key, t.appendTo(nil))
		}
	}
	b.putValue(metaBucket, string(metaBucket), encodeJSON(b.progress))
	for name, t := range b.writeBuffers {
		target := b.getBucket(name)
		// A long run of keys needs no room between them. A live session inserts a few keys at a time into the same pages,
		// and splitting those at 95% would leave most pages nearly empty.
		if len(t.writes) >= minBulkWriteCount || name == logBucket || name == pagesBucket || name == spansBucket {
			target.FillPercent = 0.95
		}
		for _, key := range slices.Sorted(maps.Keys(t.writes)) {
			if value := t.writes[key]; value == nil {
				err = target.Delete([]byte(key))
			} else {
				err = target.Put([]byte(key), value)
			}
			if err != nil {
				return fmt.Errorf("%w: writing bucket %s: %w", ErrCorrupt, name, err)
			}
		}
	}
	if b.usage != nil {
		if err := b.usage.owners.saveRuns(b.view); err != nil {
			return err
		}
	}
	if err := b.tx.Commit(); err != nil {
		return err
	}
	b.db.progress = b.progress
	b.db.erased = b.erased
	b.committed = true
	return nil
}

// Rollback ends a batch that was not committed.
func (b *Batch) Rollback() {
	if !b.committed {
		clear(b.db.memories)
	}
	var ignored error // rolling back reads the file, which may be what is corrupt
	defer recoverAsCorruption(&ignored, debug.SetPanicOnFault(true))
	_ = b.tx.Rollback()
}
