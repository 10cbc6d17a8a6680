package projection

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/cespare/xxhash/v2"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/store"
)

// A value of the seen bucket is one byte: these flags, and above them the generation of the entry's page.
const (
	flagCounted     = 1 << iota // the event or entry is in the session's counts
	flagInPage                  // the entry is in a page
	generationShift = iota
)

func (b *Batch) getSeenFlags(key string) byte {
	if value := b.getValue(seenBucket, key); value != nil {
		return value[0]
	}
	return 0
}

// markCounted marks an event or an entry of a session as counted, and reports whether it was seen before.
func (b *Batch) markCounted(s *session, hash uint64) (seenBefore bool) {
	key := s.key + encodeUint(hash)
	if b.getSeenFlags(key) != 0 {
		return true
	}
	b.putValue(seenBucket, key, []byte{flagCounted})
	return false
}

// markInPage marks an entry as counted and as in a page of a generation. It returns the flags that the entry had, and
// whether it already was in a page of that generation.
func (b *Batch) markInPage(s *session, entryKey uint64, generation int) (previousFlags byte, inPage bool) {
	key := s.key + encodeUint(entryKey)
	flags := flagCounted | flagInPage | byte(generation)<<generationShift
	previousFlags = b.getSeenFlags(key)
	if previousFlags != flags {
		b.putValue(seenBucket, key, []byte{flags})
	}
	return previousFlags, previousFlags == flags
}

func hashEventID(id string) uint64 { return xxhash.Sum64String("event " + id) }

// classifyEvent returns the event's retention class, which depends on whether the log already holds it.
func (b *Batch) classifyEvent(s *session, parsed ParsedEvent) events.RetentionClass {
	if parsed.corrupt || parsed.failure != nil {
		return events.RetentionSkipped
	}
	class := parsed.event.RetentionClass()
	if class == events.RetentionRedundant {
		return class
	}
	isDuplicate := b.markCounted(s, hashEventID(parsed.event.ID))
	if isDuplicate && class != events.RetentionTombstone {
		return events.RetentionRedundant
	}
	return class
}

func (b *Batch) applyToSession(parsed ParsedEvent) {
	event := parsed.event
	s := b.loadSession(event)
	class := b.classifyEvent(s, parsed)
	b.putValue(logBucket, s.key+encodeUint(event.Seq), append([]byte{byte(class)}, parsed.chunk.Agent...))
	err := parsed.failure
	switch {
	case s.Forgotten && class != events.RetentionTombstone:
		b.requestForget(event, b.findSnapshotRanges(event))
	case class != events.RetentionRedundant && class != events.RetentionSkipped:
		err = b.applyPayload(s, parsed, class)
		s.updateTotals()
	}
	if err != nil {
		b.recordSkipped(event, err)
	}
}

// findSnapshotRanges returns the sequences that event replaces, if it is a snapshot.
func (b *Batch) findSnapshotRanges(event events.Event) events.Ranges {
	if event.Kind != events.SessionArchived {
		return nil
	}
	snapshot, _ := events.DecodePayload[events.Snapshot](event)
	return b.accountForErasure(event, snapshot.Erasure)
}

func (b *Batch) applyPayload(s *session, parsed ParsedEvent, class events.RetentionClass) error {
	event := parsed.event
	if class == events.RetentionHook || class == events.RetentionTranscript {
		s.Source = cmp.Or(s.Source, parsed.source.Name())
	}
	if class == events.RetentionHook {
		b.applyHook(s, event, parsed.hook)
		return nil
	}
	switch event.Kind {
	case events.TranscriptChunk:
		return b.applyChunk(s, parsed)
	case events.TurnSettled, events.SessionClosed, events.SessionImported:
		return decodeAndApply(event, func(marker events.Marker) { b.applyMarker(s, event, marker) })
	case events.DialogClosed:
		s.applyDialogClosed(event.Time)
	case events.RemoteAnswered:
		return decodeAndApply(event, func(answer events.Answer) { b.applyAnswer(s, event, answer) })
	case events.SessionArchived:
		return decodeAndApply(event, func(snapshot events.Snapshot) { b.applySnapshot(s, event, snapshot) })
	case events.SessionForgotten:
		return b.applyTombstone(s, event)
	case events.LogErasing:
		return decodeAndApply(event, func(erasure events.Erasure) { b.accountForErasure(event, erasure) })
	case events.LogErased:
		return decodeAndApply(event, func(erasure events.Erasure) { b.completeErasure(event, erasure) })
	case events.MemoryNoted:
		return decodeAndApply(event, func(memory events.Memory) { b.applyMemory(event, memory) })
	case events.MemoryKept:
		return decodeAndApply(event, func(choice events.MemoryChoice) { b.applyChoice(event, choice.IDs, store.Kept) })
	case events.MemoryDropped:
		return decodeAndApply(event, func(choice events.MemoryChoice) { b.applyChoice(event, choice.IDs, store.Dropped) })
	case events.CheckpointRecorded, events.CheckpointRestored:
		return decodeAndApply(event, func(checkpoint events.Checkpoint) { b.applyCheckpoint(s, event, checkpoint) })
	case events.ActionsRan:
		return decodeAndApply(event, func(run events.ActionRun) {
			s.Commit = cmp.Or(run.Commit, s.Commit)
			b.putValue(runsBucket, encodeUint(event.Seq), encodeJSON(store.Run{ActionRun: run, Session: event.Session, Host: event.Host, Time: event.Time}))
		})
	}
	return nil
}

func decodeAndApply[P events.Payload](event events.Event, apply func(P)) error {
	payload, err := events.DecodePayload[P](event)
	if err == nil {
		apply(payload)
	}
	return err
}

func (b *Batch) applyTombstone(s *session, event events.Event) error {
	if event.Session == "" {
		return errors.New("the tombstone names no session")
	}
	s.Forgotten = true
	erasure, err := events.DecodePayload[events.Erasure](event)
	b.requestForget(event, b.accountForErasure(event, erasure))
	return err
}

func (b *Batch) applyMarker(s *session, event events.Event, marker events.Marker) {
	s.Reasoning = cmp.Or(marker.Reasoning, s.Reasoning)
	switch {
	case event.Kind == events.SessionImported && s.Activity.LastHookID == "":
		marker.Location.Dir = cmp.Or(s.Location.Dir, marker.Location.Dir) // a later marker describes the project's root
		s.Location = marker.Location
		s.Project = cmp.Or(marker.Location.Project, s.Project)
		s.Hostname = marker.Location.Hostname
	case event.Kind == events.TurnSettled:
		b.resolveStop(s, marker.CauseID)
	case event.Kind == events.SessionClosed && marker.CauseID == "":
		// No SessionEnd came, so the session ended when it was last known to be alive.
		b.closeSession(s, event.ID, s.Lifecycle().Close(marker.Reason), maxTime(marker.LastAliveAt, s.Updated))
	}
}

func (b *Batch) applySnapshot(s *session, event events.Event, snapshot events.Snapshot) {
	b.requestArchiveRemoval(s, event, snapshot)
	var summary store.Session
	if json.Unmarshal(snapshot.Summary, &summary) != nil {
		return
	}
	// Another log's snapshot is obsolete where this log has the session's own events.
	if event.Historic && s.getOrAddThread("").Entries > 0 {
		return
	}
	if !s.State.Live() { // it may have been resumed while its archive was being written
		summary.ID = s.ID
		summary.Source = registry.Get(summary.Source).Name() // format 1 has none
		summary.Tokens = s.Tokens
		summary.FilesChanged = s.FilesChanged // the snapshot's files are counted below
		summary.Models = s.Models
		summary.State = store.Archived
		s.Session = summary
	}
	s.Archive = snapshot.Archive
	s.Internal.ArchivedPromptCount = summary.Prompts
	s.Internal.ArchivedCallCount = summary.ToolCalls
	for _, record := range snapshot.Usage {
		b.applyUsage(s, record, 0, false)
	}
	for _, file := range snapshot.Files {
		b.recordFileChange(s, file.Path, promptRef{Time: summary.Updated, Prompt: summary.Title})
	}
	for _, chunk := range snapshot.LastChunks {
		b.putValue(cursorsBucket, s.key+hashKey(chunk.Path), encodeJSON(store.Cursor{Chunk: chunk, Session: s.ID, Host: summary.Host, Archived: true}))
	}
}
