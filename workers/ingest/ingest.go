// Package ingest reads transcript files and exports into the log. The relay uses it for live sessions and to repair
// the log, and the import and restore commands for history.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/parallel"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
)

const (
	// Appending several chunks at once saves syncs.
	maxBatchChunks = 48
	maxBatchBytes  = 2 << 20
	bufferedChunks = 12
	maxWorkerCount = 8
)

// Ingester appends one host's files to the log.
type Ingester struct {
	Log *stream.Log
	// Describe returns a marker that holds what workers on other hosts need to know of a location.
	Describe func(events.SessionLocation) events.Marker
	// CheckDiskSpace returns an error while the disk is too full for intake.
	CheckDiskSpace func() error

	maxLineSize int64 // replaces defaultMaxLineSize in tests
}

// ReadResult says what AppendFiles has appended. All of it is acknowledged.
type ReadResult struct {
	// Cursors has one element for each file that had new lines.
	Cursors  []store.Cursor
	Bytes    int64
	Problems []*FileError
}

// FileError is a fault of one file, which does not stop the others.
type FileError struct {
	Path string
	Err  error
}

func (e *FileError) Error() string { return e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }

// ReadOptions configure AppendFiles.
type ReadOptions struct {
	Historic bool
	// Progress, if set, receives the offset in the current file after each chunk.
	Progress func(offset int64)
}

// AppendFiles appends the lines that the log lacks of each file. It masks and compresses chunks in parallel, and
// appends them in order. After an error the result is empty, and the projection's cursors say what was stored.
func (in Ingester) AppendFiles(ctx context.Context, files iter.Seq[File], options ReadOptions) (ReadResult, error) {
	var result ReadResult
	pipeline := parallel.NewOrdered[stream.PackedEvent](min(runtime.GOMAXPROCS(0), maxWorkerCount)+1, bufferedChunks)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer pipeline.Close()
		for file := range files {
			if err := in.readFile(ctx, file, options, pipeline, &result); err != nil {
				return err
			}
		}
		return nil
	})
	group.Go(func() error { return in.publishChunks(ctx, pipeline.Results()) })
	if err := group.Wait(); err != nil {
		return ReadResult{}, err
	}
	return result, nil
}

func (in Ingester) readFile(ctx context.Context, file File, options ReadOptions, pipeline *parallel.Ordered[stream.PackedEvent], result *ReadResult) error {
	var last events.Chunk
	maxLineSize := cmp.Or(in.maxLineSize, defaultMaxLineSize)
	err := file.readChunks(maxLineSize, func(chunk rawChunk) error {
		last = chunk.Chunk
		result.Bytes += chunk.End - chunk.Start
		if chunk.Oversized {
			result.Problems = append(result.Problems, file.oversizedLineError(chunk.Start, maxLineSize))
		}
		if options.Progress != nil {
			options.Progress(chunk.End)
		}
		return pipeline.Go(ctx, func() stream.PackedEvent {
			defer releaseBuffer(chunk.lines)
			return in.Log.Pack(chunk.toEvent(options.Historic))
		})
	})
	if last.End > 0 {
		result.Cursors = append(result.Cursors, store.Cursor{Chunk: last, Session: file.Session, Host: in.Log.Host})
	}
	if problem, ok := errors.AsType[*FileError](err); ok {
		result.Problems = append(result.Problems, problem)
		return nil
	}
	return err
}

func (in Ingester) publishChunks(ctx context.Context, results <-chan chan stream.PackedEvent) error {
	var batch []stream.PackedEvent
	size := 0
	for result := range results {
		chunk := <-result
		batch = append(batch, chunk)
		size += chunk.Size()
		if size < maxBatchBytes && len(batch) < maxBatchChunks {
			continue
		}
		if err := in.appendBatch(ctx, batch); err != nil {
			return err
		}
		batch = nil
		size = 0
	}
	return in.appendBatch(ctx, batch)
}

// appendBatch omits the sessions that were forgotten since reading began. The cleanup worker erases any event that
// still arrives after its session's tombstone.
func (in Ingester) appendBatch(ctx context.Context, batch []stream.PackedEvent) error {
	if len(batch) == 0 {
		return nil
	}
	if err := in.CheckDiskSpace(); err != nil {
		return err
	}
	if err := in.Log.RefreshTombstones(ctx); err != nil {
		return err
	}
	batch = slices.DeleteFunc(batch, func(event stream.PackedEvent) bool { return in.Log.IsForgotten(event.Session()) })
	_, err := in.Log.AppendPacked(ctx, batch)
	return err
}
