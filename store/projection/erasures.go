package projection

import (
	"maps"
	"slices"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

// erasedKey, in the meta bucket, holds the sequences that erasures account for. It is apart from Progress because it
// can be large, and rarely changes.
const erasedKey = "erased"

// erasureRequest is a value of the erasures bucket.
type erasureRequest struct {
	Session   string        `json:"session"`
	Forgotten bool          `json:"forgotten,omitempty"`
	Ranges    events.Ranges `json:"ranges,omitempty"`
}

// accountForErasure records the sequences that an event says are removed on purpose, and returns them. A restored
// event accounts for none, because the stream may have assigned its sequences again.
func (b *Batch) accountForErasure(event events.Event, erasure events.Erasure) events.Ranges {
	if event.Historic || erasure.Stream != b.progress.Stream {
		return nil
	}
	var ranges events.Ranges
	for _, span := range erasure.Ranges {
		span.Last = min(span.Last, event.Seq-1)
		if span.First <= span.Last {
			ranges = append(ranges, span)
		}
	}
	b.newlyErased = append(b.newlyErased, ranges...)
	return ranges
}

// requestForget notes that a forgotten session has events to remove.
func (b *Batch) requestForget(event events.Event, ranges events.Ranges) {
	b.progress.Erasure.LastForgetSeq = event.Seq
	b.putValue(erasuresBucket, encodeUint(event.Seq), encodeJSON(erasureRequest{Session: event.Session, Forgotten: true, Ranges: ranges}))
}

// requestArchiveRemoval notes that a snapshot's events are to be removed.
func (b *Batch) requestArchiveRemoval(s *session, event events.Event, snapshot events.Snapshot) {
	ranges := b.accountForErasure(event, snapshot.Erasure)
	if len(ranges) == 0 {
		return
	}
	b.progress.Erasure.LastArchiveSeq = event.Seq
	b.putValue(erasuresBucket, encodeUint(event.Seq), encodeJSON(erasureRequest{Session: event.Session, Ranges: ranges}))
	b.putValue(archivedBucket, s.key+encodeUint(event.Seq), encodeJSON(ranges))
}

// completeErasure applies a LogErased event.
func (b *Batch) completeErasure(event events.Event, erasure events.Erasure) {
	b.accountForErasure(event, erasure)
	if event.Historic || erasure.Stream != b.progress.Stream {
		return
	}
	completedSeq := min(erasure.CompletedSeq, event.Seq)
	progress := &b.progress.Erasure
	progress.StreamSeq = max(progress.StreamSeq, completedSeq)
	if event.Seq <= b.progress.CreatedAtSeq {
		progress.ProjectionSeq = max(progress.ProjectionSeq, completedSeq)
	}
}

// saveErasures stores the erased sequences, and takes them out of the gaps.
func (b *Batch) saveErasures() {
	if len(b.newlyErased) > 0 {
		b.erased = b.erased.Union(b.newlyErased...)
		b.putValue(metaBucket, erasedKey, encodeJSON(b.erased))
	}
	b.progress.Gaps = b.progress.Gaps.Union().Subtract(b.erased)
}

func (v view) getErased(struct{}) (events.Ranges, error) {
	return decodeJSON[events.Ranges](v.getValue(metaBucket, erasedKey)), nil
}

func (v view) getPendingErasure(struct{}) (store.PendingErasure, error) {
	progress := v.loadProgress()
	pending := store.PendingErasure{Seq: progress.LastAppliedSeq}
	forgotten := map[string]bool{}
	for key, value := range v.scanBackward(erasuresBucket) {
		if decodeUint(key, 0) <= progress.Erasure.StreamSeq {
			break
		}
		request := decodeJSON[erasureRequest](value)
		if request.Forgotten {
			forgotten[request.Session] = true
			pending.Forgotten = append(pending.Forgotten, request.Ranges...)
		} else {
			pending.Archived = append(pending.Archived, request.Ranges...)
		}
	}
	pending.ForgottenSessions = slices.Sorted(maps.Keys(forgotten))
	for _, session := range pending.ForgottenSessions {
		pending.Forgotten = append(pending.Forgotten, v.listErasableRanges(session)...)
	}
	pending.Forgotten = pending.Forgotten.Union()
	pending.Archived = pending.Archived.Union().Subtract(pending.Forgotten)
	return pending, nil
}

// listErasableRanges returns a session's sequences, except its tombstones. It includes those that its snapshots
// account for, because the snapshots are removed too.
func (v view) listErasableRanges(session string) (ranges events.Ranges) {
	for key, value := range v.scanPrefix(logBucket, v.findSessionKey(session)) {
		seq := decodeUint(key, 0)
		if events.RetentionClass(value[0]) != events.RetentionTombstone {
			ranges = append(ranges, events.Range{First: seq, Last: seq})
		}
	}
	for _, value := range v.scanPrefix(archivedBucket, v.findSessionKey(session)) {
		ranges = append(ranges, decodeJSON[events.Ranges](value)...)
	}
	return ranges
}
