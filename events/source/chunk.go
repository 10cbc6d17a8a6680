package source

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
)

// A timestamp outside these years is corrupt, and counts as unknown.
const minYear, maxYear = 1971, 2200

// ParsedChunk is the content of an events.TranscriptChunk event. Its strings may share memory with the event.
type ParsedChunk struct {
	events.Chunk
	Threads            []*ChunkThread
	Dir, Branch, Title string
	Teammate           bool               // of any record
	Attendance         events.Attendance  // of the last record that states it
	Span               transcript.Span    // of the session's own records
	LastUnattendedAt   time.Time          // of the last record that an unattended process wrote
	ParserState        []byte             // for the next chunk
	Queued             []transcript.Entry // see QueueParser
	Spawns             []transcript.Spawn
}

// ChunkThread is what a chunk holds of one thread.
type ChunkThread struct {
	Agent   string
	Entries []transcript.Entry
	// Keys and Inherited have an element for each entry. A key is unique in the session. An inherited entry is a copy
	// from the session that this one was forked from.
	Keys      []uint64
	Inherited []bool
	Usage     []IndexedUsage
	Span      transcript.Span
}

// ParseChunk parses the lines of an events.TranscriptChunk event.
func ParseChunk(event events.Event, parser Parser) (ParsedChunk, error) {
	chunk, err := events.DecodePayload[events.Chunk](event)
	if err != nil {
		return ParsedChunk{}, err
	}
	parsed := ParsedChunk{Chunk: chunk, Dir: chunk.ProjectDir}
	offset := uint64(chunk.Start)
	for line := range bytes.Lines(event.Lines) {
		record := parser.ParseLine(line)
		record.Agent = cmp.Or(chunk.Agent, record.Agent)
		record.Time = validateTime(record.Time)
		inherited := cmp.Or(record.Origin, record.Session, event.Session) != event.Session
		thread := parsed.getOrAddThread(record.Agent, event.Lines)
		parsed.addMetadata(record)
		if !inherited {
			parsed.Span = parsed.Span.Include(record.Time)
			thread.Span = thread.Span.Include(record.Time)
		}
		thread.addEntries(record, line, offset, inherited)
		thread.addUsage(record, line, inherited)
		offset += uint64(len(line))
	}
	parsed.ParserState = parser.State()
	if queue, hasQueue := parser.(QueueParser); hasQueue {
		parsed.Queued = queue.ListQueued()
	}
	return parsed, nil
}

// validateTime returns the zero time for one that is corrupt.
func validateTime(timestamp time.Time) time.Time {
	if timestamp.Year() < minYear || timestamp.Year() > maxYear {
		return time.Time{}
	}
	return timestamp
}

func (c *ParsedChunk) addMetadata(record transcript.Record) {
	c.Dir = cmp.Or(c.Dir, record.Dir)
	c.Teammate = c.Teammate || record.Teammate
	c.Attendance = cmp.Or(record.Attendance, c.Attendance)
	if record.Attendance == events.Unattended && record.Time.After(c.LastUnattendedAt) {
		c.LastUnattendedAt = record.Time
	}
	if c.Agent == "" {
		c.Title = cmp.Or(record.Title, c.Title)
	}
	if record.Spawn.Agent != "" {
		c.Spawns = append(append(c.Spawns, record.Spawn), record.OtherSpawns...)
	}
	if record.Branch != "" && record.Branch != "HEAD" {
		c.Branch = record.Branch
	}
}

func (c *ParsedChunk) getOrAddThread(agent string, lines []byte) *ChunkThread {
	for _, thread := range c.Threads {
		if thread.Agent == agent {
			return thread
		}
	}
	thread := &ChunkThread{Agent: strings.Clone(agent)}
	if len(c.Threads) == 0 { // usually the only one, with about an entry a line
		thread.Entries = make([]transcript.Entry, 0, bytes.Count(lines, []byte("\n")))
	}
	c.Threads = append(c.Threads, thread)
	return thread
}

func (t *ChunkThread) addEntries(record transcript.Record, line []byte, lineOffset uint64, inherited bool) {
	for _, entry := range record.Queued {
		entry.Time = validateTime(entry.Time)
		t.addEntry(entry, ComputeDedupKey(entry)+uint64(entry.Time.UnixMilli()), inherited)
	}
	for i, entry := range record.Entries {
		var key uint64
		switch {
		case entry.CallID != "":
			key = ComputeDedupKey(entry)
		case record.UUID != "":
			key = xxhash.Sum64String(record.UUID) + uint64(i)
		default:
			key = xxhash.Sum64(line) + lineOffset + uint64(i)
		}
		entry.Time = cmp.Or(validateTime(entry.Time), record.Time)
		t.addEntry(entry, key, inherited)
	}
}

func (t *ChunkThread) addEntry(entry transcript.Entry, key uint64, inherited bool) {
	entry.Agent = t.Agent
	if entry.Agent != "" && entry.Kind == transcript.Prompt {
		entry.Kind = transcript.Delegation
	}
	t.Entries = append(t.Entries, entry)
	t.Keys = append(t.Keys, key)
	t.Inherited = append(t.Inherited, inherited)
}

// ComputeDedupKey returns the same number for an entry whether a hook or the transcript reported it.
func ComputeDedupKey(entry transcript.Entry) uint64 {
	identity := entry.CallID
	if identity == "" {
		identity = strings.TrimSpace(entry.Text)
	}
	return xxhash.Sum64String(identity) ^ xxhash.Sum64String(string(entry.Kind))
}
