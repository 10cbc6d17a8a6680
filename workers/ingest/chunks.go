package ingest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/store"
)

const (
	chunkSize          = 1 << 20
	defaultMaxLineSize = 256 << 20
	tailChecksumSize   = 256
)

// File is a transcript file of one session.
type File struct {
	Path, Session string
	Source        source.Source // nil until the session is detected
	Size          int64
	ModTime       time.Time
	// Cursors say how far the log has the session's files.
	Cursors []store.Cursor
}

// statFile returns the file at path, and whether that is a regular file.
func statFile(adapter source.Source, path, session string) (file File, regular bool, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, false, err
	}
	file = File{Path: path, Session: session, Source: adapter, Size: info.Size(), ModTime: info.ModTime()}
	if isCompressed(path) && info.Mode().IsRegular() {
		file.Size = cmp.Or(readContentSize(path), file.Size)
	}
	return file, info.Mode().IsRegular(), nil
}

// IsIngested reports whether the log holds the whole file, judging by its size alone.
func (f File) IsIngested() bool {
	return f.Size == 0 || slices.ContainsFunc(f.Cursors, func(cursor store.Cursor) bool {
		return cursor.Path == f.Path && cursor.End == f.Size && !cursor.Incomplete
	})
}

// findResumePosition returns an empty chunk that ends where reading continues. A cursor counts if the file still has
// the same bytes before it, so a file that was moved continues and one that was rewritten starts again.
func (f File) findResumePosition(file io.ReaderAt) events.Chunk {
	position := f.Source.DescribeFile(f.Path)
	if reader, hasHeader := f.Source.(source.HeaderReader); hasHeader {
		head := make([]byte, source.HeadSize)
		size, _ := file.ReadAt(head, 0) // reading the lines reports an error
		header := reader.ReadHeader(head[:size])
		position.Agent = header.Agent
		position.AgentType = header.AgentType
	}
	for _, cursor := range f.Cursors {
		if cursor.Agent != position.Agent {
			continue
		}
		position.Generation = max(position.Generation, cursor.Generation)
		usable := !cursor.Incomplete && cursor.End <= f.Size && (!cursor.Archived || cursor.End == f.Size)
		if usable && cursor.End > position.End && computeTailChecksum(file, cursor.End) == cursor.TailChecksum {
			position.End = cursor.End
		}
	}
	return position
}

func computeTailChecksum(file io.ReaderAt, end int64) uint32 {
	tail := make([]byte, min(end, tailChecksumSize))
	count, _ := file.ReadAt(tail, end-int64(len(tail)))
	return crc32.ChecksumIEEE(tail[:count])
}

// rawChunk is whole lines that are not yet masked.
type rawChunk struct {
	events.Chunk
	session string
	source  source.Source
	lines   []byte
	outputs []source.SavedOutput
}

// readChunks passes the chunks that the log lacks to handleChunk. It leaves a last line that is still being written.
func (f File) readChunks(maxLineSize int64, handleChunk func(rawChunk) error) error {
	file, closeFile, err := f.openContent()
	if err != nil {
		return &FileError{f.Path, err}
	}
	defer closeFile()
	position := f.findResumePosition(file)
	if converter, isDocument := f.asDocument(); isDocument {
		return f.readDocument(file, converter, position, maxLineSize, handleChunk)
	}
	for position.End < f.Size {
		lines, length, err := f.readLines(file, position.End, maxLineSize)
		if err != nil {
			return &FileError{f.Path, err}
		}
		if length == 0 {
			return nil
		}
		outputs, keptLines := f.findSavedOutputs(lines)
		position.Start = position.End
		position.End += length - int64(len(lines)-len(keptLines))
		position.Oversized = len(lines) == 0
		position.TailChecksum = computeTailChecksum(file, position.End)
		if err := handleChunk(rawChunk{position, f.Session, f.Source, keptLines, outputs}); err != nil {
			return err
		}
	}
	return nil
}

// bufferPool holds the buffers of chunks that have been packed. New memory costs more than reading a file does.
var bufferPool = sync.Pool{New: func() any { return new(make([]byte, 0, chunkSize)) }}

func releaseBuffer(buffer []byte) {
	if cap(buffer) == chunkSize {
		bufferPool.Put(&buffer)
	}
}

func readRange(file io.ReaderAt, offset, length int64) ([]byte, error) {
	buffer := slices.Grow((*bufferPool.Get().(*[]byte))[:0], int(length))[:length]
	count, err := file.ReadAt(buffer, offset)
	if errors.Is(err, io.EOF) {
		err = nil // the file was truncated since its size was read
	}
	return buffer[:count], err
}

// readLines returns about a chunk of whole lines, and their length in the file. For a line over maxLineSize it
// returns only the length.
func (f File) readLines(file io.ReaderAt, offset, maxLineSize int64) (lines []byte, length int64, err error) {
	lines, err = readRange(file, offset, min(chunkSize, f.Size-offset))
	if err != nil {
		return nil, 0, err
	}
	if len(lines) == chunkSize && bytes.IndexByte(lines, '\n') < 0 {
		releaseBuffer(lines)
		length, terminated, err := f.measureLine(file, offset)
		switch {
		case err != nil:
			return nil, 0, err
		case length > maxLineSize && terminated:
			return nil, length, nil
		case length > maxLineSize:
			return nil, 0, f.oversizedLineError(offset, maxLineSize).Err
		}
		lines, err = readRange(file, offset, length)
		if err != nil {
			return nil, 0, err
		}
	}
	end := bytes.LastIndexByte(lines, '\n') + 1
	lastLine := bytes.TrimSpace(lines[end:])
	if offset+int64(len(lines)) == f.Size && bytes.HasSuffix(lastLine, []byte("}")) && json.Valid(lastLine) {
		end = len(lines)
	}
	return lines[:end], int64(end), nil
}

// measureLine returns the length of the line at offset, and whether it ends in a newline, without holding it in memory.
func (f File) measureLine(file io.ReaderAt, offset int64) (length int64, terminated bool, err error) {
	for offset+length < f.Size {
		buffer, err := readRange(file, offset+length, min(chunkSize, f.Size-offset-length))
		if err != nil || len(buffer) == 0 {
			return length, false, err
		}
		newline := bytes.IndexByte(buffer, '\n')
		releaseBuffer(buffer)
		if newline >= 0 {
			return length + int64(newline) + 1, true, nil
		}
		length += int64(len(buffer))
	}
	return length, false, nil
}

// ErrOversizedLine occurs for a transcript line that is not stored because of its size.
var ErrOversizedLine = errors.New("line is over the size limit")

func (f File) oversizedLineError(offset, maxLineSize int64) *FileError {
	return &FileError{f.Path, fmt.Errorf("%s, byte %d: %w of %d MB, and is skipped", f.Path, offset, ErrOversizedLine, maxLineSize>>20)}
}

// toEvent masks the chunk.
func (c rawChunk) toEvent(historic bool) events.Event {
	lines := c.insertSavedOutputs()
	if !utf8.Valid(lines) {
		lines = bytes.ToValidUTF8(lines, []byte("\ufffd"))
	}
	if sanitizer, ok := c.source.(source.Sanitizer); ok {
		lines = sanitizer.SanitizeLines(lines)
	}
	lines = redact.JSON(lines)
	if len(lines) > 0 && !bytes.HasSuffix(lines, []byte("\n")) {
		lines = append(lines, '\n')
	}
	causes := []string{c.session, c.Path, strconv.FormatInt(c.Start, 10), strconv.FormatInt(c.End, 10), strconv.FormatUint(uint64(crc32.ChecksumIEEE(lines)), 10)}
	if c.Generation > 0 {
		causes = append(causes, strconv.Itoa(c.Generation))
	}
	event := events.New(events.TranscriptChunk, events.DeriveID(causes...), c.session, c.Chunk)
	event.Source = registry.FormatEventSource(c.source)
	event.Lines = lines
	event.Historic = historic
	return event
}
