package ingest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/store"
)

// WriteBackReport says what WriteBack has done.
type WriteBackReport struct {
	Path       string // of the transcript; empty if nothing was written
	Incomplete bool   // the log lacks some of its lines
}

type storedChunk struct {
	events.Chunk
	lines []byte
}

// WriteBack writes a session's transcript from the log, with those of its subagents and its saved outputs, unless the
// coding agent still has it. It never replaces a file.
func (in Ingester) WriteBack(ctx context.Context, client store.Client, session store.Detail) (WriteBackReport, error) {
	writer, supported := registry.Get(session.Source).(source.TranscriptWriter)
	if !supported {
		return WriteBackReport{}, nil
	}
	path, exists, err := writer.LocateTranscript(session.ID, session.Location, session.Transcript)
	if err != nil || exists {
		return WriteBackReport{}, err
	}
	if session.Archive != "" && session.State == store.Archived {
		return WriteBackReport{}, fmt.Errorf("its transcript is deleted and the session is archived; run `hookwake restore %s` first", plain.ShellQuote(session.Archive))
	}
	chunksByAgent, err := in.fetchChunks(ctx, client, session.ID)
	if err != nil {
		return WriteBackReport{}, err
	}
	if len(chunksByAgent[""]) == 0 {
		return WriteBackReport{}, fmt.Errorf("%s does not exist, and the log has no copy of it", path)
	}
	report := WriteBackReport{Path: path}
	// The main transcript comes last, so that an attempt which was interrupted is repeated.
	for _, agent := range slices.Backward(slices.Sorted(maps.Keys(chunksByAgent))) {
		chunks := chunksByAgent[agent]
		lines, complete := joinChunks(chunks)
		report.Incomplete = report.Incomplete || !complete
		for _, file := range writer.BuildFiles(path, chunks[len(chunks)-1].Chunk, lines) {
			if err := createFile(file); err != nil {
				return WriteBackReport{}, err
			}
		}
	}
	return report, nil
}

func (in Ingester) fetchChunks(ctx context.Context, client store.Client, session string) (map[string][]storedChunk, error) {
	seqs, err := client.ListSequences(ctx, store.SequenceRequest{Session: session, Classes: []events.RetentionClass{events.RetentionTranscript}})
	if err != nil {
		return nil, err
	}
	chunksByAgent := map[string][]storedChunk{}
	err = in.Log.FetchEvents(ctx, seqs, func(event events.Event) error {
		chunk, err := events.DecodePayload[events.Chunk](event)
		chunksByAgent[chunk.Agent] = append(chunksByAgent[chunk.Agent], storedChunk{chunk, bytes.Clone(event.Lines)})
		return err
	}, nil)
	return chunksByAgent, err
}

// joinChunks returns a file's lines in order. Chunks overlap if the file was read again, and then repeat lines.
func joinChunks(chunks []storedChunk) (lines []byte, complete bool) {
	slices.SortStableFunc(chunks, func(a, b storedChunk) int { return cmp.Compare(a.Start, b.Start) })
	complete = true
	hasOverlap := false
	var end int64
	seen := map[string]bool{}
	for _, chunk := range chunks {
		complete = complete && chunk.Start <= end && !chunk.Oversized
		hasOverlap = hasOverlap || chunk.Start < end
		for line := range bytes.Lines(chunk.lines) {
			if !hasOverlap || !seen[string(line)] {
				lines = append(lines, line...)
			}
			seen[string(line)] = true
		}
		end = max(end, chunk.End)
	}
	return lines, complete
}

// createFile creates a complete file or none. It leaves a file that exists.
func createFile(file source.File) error {
	dir := filepath.Dir(file.Path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(dir, ".hookwake-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(file.Content)
	if err := errors.Join(err, temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	if err := os.Link(temporary.Name(), file.Path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
