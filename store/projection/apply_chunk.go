package projection

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

// The most characters that a session's fields keep.
const (
	maxTitleLength  = 80
	maxNameLength   = 100
	maxPromptLength = 300
	maxReplyLength  = 1500
	maxPathLength   = 4096
)

const (
	maxRecentKeys   = 8
	maxEarlyResults = 32
)

func (b *Batch) applyChunk(s *session, parsed ParsedEvent) error {
	parsed = b.continueParser(s, parsed)
	if parsed.failure != nil {
		return parsed.failure
	}
	event, chunk := parsed.event, parsed.chunk
	generation := b.advanceCursor(s, event, chunk.Chunk)
	if chunk.Oversized {
		b.progress.OversizedLineCount++
	}
	s.applyChunkMetadata(parsed)
	for i, chunkThread := range chunk.Threads {
		t := s.getOrAddThread(chunkThread.Agent)
		if chunkThread.Agent == chunk.Agent {
			t.Type = cmp.Or(chunk.AgentType, t.Type)
			t.SpawnedBy = cmp.Or(chunk.SpawnedBy, t.SpawnedBy)
		}
		header, newEntries := b.applyEntries(s, t, chunkThread, generation)
		t.End = maxTime(t.End, chunkThread.Span.Last)
		if len(newEntries) > 0 {
			body := parsed.pages[i]
			if len(newEntries) < len(chunkThread.Entries) {
				body = encodePageBody(newEntries)
			}
			b.putPage(encodeUint(event.Seq)+encodeUint(uint64(i)), header, body, t.Entries)
			t.Entries += len(newEntries)
		}
		if s.Activity.LastHookID != "" {
			b.deleteSupersededEntries(s, t, chunkThread)
		}
		// A file with nothing but titles or snapshots is no session.
		if t.Entries+len(chunkThread.Usage) > 0 && (s.State == "" || s.State == store.Archived) {
			s.State = store.Imported
		}
	}
	for _, spawn := range chunk.Spawns {
		t := s.getOrAddThread(truncateText(spawn.Agent, maxCallIDLength))
		t.SpawnedBy = truncateText(spawn.CallID, maxCallIDLength)
		t.Type = cmp.Or(t.Type, truncateText(spawn.AgentType, maxNameLength))
	}
	if chunk.Agent == "" {
		b.replaceQueuedPrompts(s, chunk.Queued)
	}
	if _, hasNoHook := parsed.source.(source.FailureRecorder); hasNoHook && chunk.Agent == "" && len(chunk.Threads) > 0 {
		b.applyFinalFailure(s, chunk.Threads[0].Entries)
	}
	return nil
}

// continueParser parses a chunk again if the previous chunk of its file left parser state, and stores the new state.
func (b *Batch) continueParser(s *session, parsed ParsedEvent) ParsedEvent {
	key := s.key + hashKey(parsed.chunk.Agent)
	state := b.getValue(parsersBucket, key)
	if parsed.isDeferred || state != nil && parsed.chunk.Start > 0 {
		parsed = parseWithSource(parsed.event, parsed.source, state)
	}
	if state != nil || parsed.chunk.ParserState != nil {
		b.putValue(parsersBucket, key, parsed.chunk.ParserState)
	}
	return parsed
}

func (s *session) applyChunkMetadata(parsed ParsedEvent) {
	chunk := parsed.chunk
	s.includeTime(chunk.Span.First)
	s.includeTime(chunk.Span.Last)
	if s.Updated.IsZero() && len(chunk.Threads) > 0 && len(chunk.Threads[0].Entries) > 0 {
		s.includeTime(parsed.event.Time) // its lines have no timestamps
	}
	s.LastUnattendedAt = maxTime(s.LastUnattendedAt, chunk.LastUnattendedAt)
	if s.Activity.LastHookID == "" || s.Attendance == "" { // hooks take precedence
		s.Attendance = cmp.Or(chunk.Attendance, s.Attendance)
	}
	if s.Activity.LastHookID == "" {
		s.Host = parsed.event.Host
		s.Project = cmp.Or(s.Project, strings.Clone(chunk.Dir))
		s.Branch = cmp.Or(strings.Clone(chunk.Branch), s.Branch)
		s.Location.Dir = cmp.Or(s.Location.Dir, strings.Clone(chunk.Dir))
	}
	if chunk.Agent == "" {
		s.Transcript = chunk.Path
	}
	s.Activity.Teammate = s.Activity.Teammate || chunk.Teammate
	if chunk.Title != "" {
		s.Title = truncateText(chunk.Title, maxTitleLength)
	}
}

// applyEntries applies a chunk's entries and usage in file order, and returns the entries that are in no page yet.
func (b *Batch) applyEntries(s *session, t thread, chunkThread *source.ChunkThread, generation int) (pageHeader, []transcript.Entry) {
	header := pageHeader{sessionKey: s.key, agent: chunkThread.Agent, turn: t.Turns}
	callsInPage := map[string]bool{}
	newEntries := make([]transcript.Entry, 0, len(chunkThread.Entries))
	usage := chunkThread.Usage
	wasInPage := true // of the previous entry
	applyUsageBefore := func(entryIndex int) {
		for len(usage) > 0 && usage[0].EntryIndex == entryIndex {
			b.applyUsage(s, usage[0].UsageRecord, t.Turns, generation > 0 && !wasInPage)
			usage = usage[1:]
		}
	}
	for i, entry := range chunkThread.Entries {
		applyUsageBefore(i)
		var previousFlags byte
		previousFlags, wasInPage = b.markInPage(s, chunkThread.Keys[i], generation)
		if wasInPage {
			continue
		}
		newEntries = append(newEntries, entry)
		if chunkThread.Inherited[i] {
			t.Inherited = t.Entries + len(newEntries)
		}
		if previousFlags == 0 {
			s.countToolEntry(entry)
		}
		if previousFlags&flagInPage == 0 {
			s.countTranscriptEntry(entry)
		}
		switch entry.Kind {
		case transcript.ToolCall:
			callsInPage[entry.CallID] = true
		case transcript.ToolResult:
			if call, pending := t.PendingCalls[entry.CallID]; pending && !callsInPage[entry.CallID] {
				setMapValue(&header.toolsByCallID, entry.CallID, call.Tool)
			}
		}
		b.advanceThread(s, t, entry, chunkThread.Inherited[i])
	}
	applyUsageBefore(len(chunkThread.Entries))
	return header, newEntries
}

// countToolEntry adds a call or a result to the totals, whether a hook or the transcript reported it first.
func (s *session) countToolEntry(entry transcript.Entry) {
	switch {
	case entry.IsPart():
	case entry.Kind == transcript.ToolCall:
		s.Internal.CallCount++
		s.getOrAddThread(entry.Agent).ToolCalls++
		setMapValue(&s.Tools, truncateText(entry.Tool, maxNameLength), s.Tools[entry.Tool]+1)
		if entry.ToolClass == transcript.ToolSkill {
			s.Skills = append(s.Skills, truncateText(entry.Text, maxNameLength))
		}
		if entry.ToolClass.IsExternal() {
			s.Activity.UsedExternalTool = true
		}
	case entry.StopCause == transcript.CallRefused:
		s.RefusedCalls++
	case entry.StopCause == transcript.CallInterrupted:
		s.InterruptedCalls++
	case entry.Kind == transcript.ToolResult && entry.Failed:
		s.Failures++
		s.getOrAddThread(entry.Agent).Failures++
	}
}

// countTranscriptEntry adds an entry to the totals that only the transcript reports.
func (s *session) countTranscriptEntry(entry transcript.Entry) {
	switch entry.Kind {
	case transcript.Command:
		s.SlashCommands++
	case transcript.Shell:
		s.ShellEscapes++
	case transcript.Compaction:
		s.Compactions++
	case transcript.Interrupt:
		s.Interrupts++
	}
}

// advanceThread applies one new entry of a thread's transcript.
func (b *Batch) advanceThread(s *session, t thread, entry transcript.Entry, inherited bool) {
	if entry.StartsTurn() || entry.Kind == transcript.Delegation {
		t.Task = truncateText(entry.Text, maxPromptLength)
	}
	if entry.StartsTurn() {
		t.Turns++
		s.setFirstPrompt(entry)
	}
	if entry.StartsTurn() || entry.Kind == transcript.Reply || entry.Kind == transcript.Failure {
		t.RecentKeys = appendBounded(t.RecentKeys, source.ComputeDedupKey(entry), maxRecentKeys)
	}
	if entry.Kind == transcript.Reply || entry.Kind == transcript.Failure {
		s.recordTurnEnding(entry)
	}
	switch entry.Kind {
	case transcript.Prompt:
		t.Prompts++
	case transcript.Interrupt:
		b.applyInterrupt(s, entry.Time)
	case transcript.Reply:
		if entry.Agent == "" {
			s.LastReply = truncateText(entry.Text, maxReplyLength)
		}
	case transcript.ToolCall:
		call := store.Call{Tool: truncateText(entry.Tool, maxNameLength), Seq: uint64(s.Internal.CallCount), InputHash: b.linkHookCall(s, entry)}
		if entry.ToolClass == transcript.ToolFileWrite && !inherited {
			call.Text = truncateText(entry.Text, maxPathLength)
		}
		if mayCommit(entry) && !inherited {
			setMapValue(&t.CommitCallIDs, strings.Clone(entry.CallID), true)
		}
		setMapValue(&t.PendingCalls, strings.Clone(entry.CallID), call)
		if index := slices.IndexFunc(t.EarlyResults, func(result callResult) bool { return result.CallID == entry.CallID }); index >= 0 {
			b.applyResult(s, t, t.EarlyResults[index])
			t.EarlyResults = slices.Delete(t.EarlyResults, index, index+1)
		}
	case transcript.ToolResult:
		if t.CommitCallIDs[entry.CallID] {
			s.Commit = cmp.Or(findLastCommit(entry.Text), s.Commit)
			delete(t.CommitCallIDs, entry.CallID)
		}
		result := callResult{CallID: entry.CallID, Time: entry.Time, Failed: entry.Failed}
		if _, hasCall := t.PendingCalls[entry.CallID]; !hasCall {
			result.CallID = truncateText(entry.CallID, maxCallIDLength)
			t.EarlyResults = appendBounded(t.EarlyResults, result, maxEarlyResults)
		}
		b.applyResult(s, t, result)
	}
}

// applyResult ends a call of the transcript, and records the file that it changed.
func (b *Batch) applyResult(s *session, t thread, result callResult) {
	if path := t.PendingCalls[result.CallID].Text; path != "" && !result.Failed {
		if !filepath.IsAbs(path) && s.Location.Dir != "" {
			path = filepath.Join(s.Location.Dir, path)
		}
		b.recordFileChange(s, path, promptRef{Turn: s.getOrAddThread("").Turns, Time: result.Time, Prompt: t.Task})
	}
	delete(t.PendingCalls, result.CallID)
	if result.Failed { // a refused call has no hook; a successful one stays pending until its PostToolUse is applied
		s.endCall(result.CallID, store.RequestRefused)
	}
}

// setFirstPrompt keeps the first input as the first prompt and default title. Free text replaces a slash command.
func (s *session) setFirstPrompt(entry transcript.Entry) {
	replacesCommand := entry.Kind == transcript.Prompt && strings.HasPrefix(s.FirstPrompt, "/")
	if s.FirstPrompt != "" && !replacesCommand {
		return
	}
	hasDefaultTitle := s.Title == "" || s.Title == deriveTitle(s.FirstPrompt)
	s.FirstPrompt = truncateText(entry.TypedText(), maxPromptLength)
	if hasDefaultTitle {
		s.Title = deriveTitle(s.FirstPrompt)
	}
}

func deriveTitle(prompt string) string { return plain.TruncateLine(prompt, maxTitleLength) }

// deleteSupersededEntries deletes the provisional entries that the transcript now holds, or has passed.
func (b *Batch) deleteSupersededEntries(s *session, t thread, chunkThread *source.ChunkThread) {
	var dedupKeys []uint64
	b.deleteProvisionalEntries(s, func(entry transcript.Entry) bool {
		if dedupKeys == nil {
			for _, entry := range chunkThread.Entries {
				dedupKeys = append(dedupKeys, source.ComputeDedupKey(entry))
			}
			slices.Sort(dedupKeys)
		}
		_, inChunk := slices.BinarySearch(dedupKeys, source.ComputeDedupKey(entry))
		return inChunk || entry.Agent == chunkThread.Agent && entry.Time.Before(t.End)
	})
}

func (b *Batch) deleteProvisionalEntries(s *session, matches func(transcript.Entry) bool) {
	var keys []string
	for suffix, value := range b.scanPrefix(provisionalBucket, s.key) {
		if matches(decodeProvisionalEntry(value)) {
			keys = append(keys, s.key+string(suffix))
		}
	}
	for _, key := range keys {
		if err := b.getBucket(provisionalBucket).Delete([]byte(key)); err != nil {
			panic(err)
		}
	}
}
