package projection

import (
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

// rereadState is a value of the rereads bucket, which has one only for a transcript that has had a gap.
type rereadState struct {
	// RequiredGeneration is above AppliedGeneration until the file is read again.
	RequiredGeneration int    `json:"required"`
	AppliedGeneration  int    `json:"applied"`
	FirstChunkSeq      uint64 `json:"first_chunk_seq"` // of AppliedGeneration
}

// advanceCursor records a chunk's position, and returns the generation of its transcript. The first chunk of a new
// generation discards the transcript's entries, so that those of the gap are listed in their order in the file.
func (b *Batch) advanceCursor(s *session, event events.Event, chunk events.Chunk) (generation int) {
	key := s.key + hashKey(chunk.Agent)
	before := decodeJSON[rereadState](b.getValue(rereadsBucket, key))
	state := before
	if chunk.Generation > state.AppliedGeneration {
		state = rereadState{RequiredGeneration: chunk.Generation, AppliedGeneration: chunk.Generation, FirstChunkSeq: event.Seq}
		b.discardEntries(s, chunk.Agent)
		delete(s.Internal.ReadOffsets, chunk.Agent)
	}
	if chunk.Generation == state.AppliedGeneration {
		if chunk.Start > s.Internal.ReadOffsets[chunk.Agent] {
			state.RequiredGeneration = state.AppliedGeneration + 1
			b.progress.TranscriptGapCount++
		}
		setMapValue(&s.Internal.ReadOffsets, strings.Clone(chunk.Agent), max(s.Internal.ReadOffsets[chunk.Agent], chunk.End))
		b.putValue(cursorsBucket, s.key+hashKey(chunk.Path), encodeJSON(store.Cursor{Chunk: chunk, Session: event.Session, Host: event.Host}))
	}
	if state != before {
		b.putValue(rereadsBucket, key, encodeJSON(state))
	}
	return state.AppliedGeneration
}

// discardEntries deletes the pages of the threads in one transcript file.
func (b *Batch) discardEntries(s *session, fileAgent string) {
	agents := []string{fileAgent}
	if fileAgent == "" {
		agents = append(agents, transcript.InlineAgent)
		if s.Title == deriveTitle(s.FirstPrompt) {
			s.Title = ""
		}
		s.FirstPrompt = ""
		s.Internal.Usage.ReportCount = 0
	}
	for _, agent := range agents {
		thread := s.Threads[agent]
		if thread == nil {
			continue
		}
		for _, key := range b.listKeys(threadsBucket, s.key+hashKey(agent)) {
			spanKey := string(b.getValue(threadsBucket, key))
			b.deleteValue(spansBucket, spanKey)
			b.deleteValue(pagesBucket, spanKey[keySize:])
			b.deleteValue(threadsBucket, key)
		}
		b.deleteSegments(s.key, agent)
		*s.Internal.Threads[agent] = threadInternal{}
		*thread = store.Thread{Type: thread.Type, SpawnedBy: thread.SpawnedBy, ToolCalls: thread.ToolCalls, Failures: thread.Failures, End: thread.End}
	}
}

func (v view) listCursors(session string) ([]byte, error) {
	prefix := ""
	if session != "" {
		prefix = v.findSessionKey(session)
	}
	hasReread := map[string]bool{}
	for key := range v.scanPrefix(rereadsBucket, prefix) {
		hasReread[(prefix + string(key))[:keySize]] = true
	}
	array := []byte{'['}
	for key, value := range v.scanPrefix(cursorsBucket, prefix) {
		if len(hasReread) > 0 && hasReread[(prefix + string(key))[:keySize]] {
			value = encodeJSON(v.markIncomplete(decodeJSON[store.Cursor](value)))
		}
		array = appendArrayElement(array, value)
	}
	return append(array, ']'), nil
}

func (v view) getRereadState(session, agent string) rereadState {
	return decodeJSON[rereadState](v.getValue(rereadsBucket, v.findSessionKey(session)+hashKey(agent)))
}

func (v view) markIncomplete(cursor store.Cursor) store.Cursor {
	required := v.getRereadState(cursor.Session, cursor.Agent).RequiredGeneration
	if cursor.Generation < required {
		cursor.Incomplete = true
		cursor.Generation = required
	}
	return cursor
}

// listTranscripts returns the files that a host has read, or that its hooks have named.
func (v view) listTranscripts(host string) ([]store.TranscriptRef, error) {
	var refs []store.TranscriptRef
	sourceBySession := map[string]string{}
	for _, value := range v.scanPrefix(detailsBucket, "") {
		detail := decodeJSON[store.Detail](value)
		sourceBySession[detail.ID] = detail.Source
		if detail.Host == host && detail.Transcript != "" {
			refs = append(refs, store.TranscriptRef{Session: detail.ID, Source: detail.Source, Path: detail.Transcript})
		}
	}
	for _, value := range v.scanPrefix(cursorsBucket, "") {
		if cursor := decodeJSON[store.Cursor](value); cursor.Host == host {
			refs = append(refs, store.TranscriptRef{Session: cursor.Session, Source: sourceBySession[cursor.Session], Path: cursor.Path})
		}
	}
	return refs, nil
}
