package ingest

import (
	"fmt"
	"io"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
)

// asDocument returns the converter of a file that is one document, and not lines.
func (f File) asDocument() (converter source.DocumentConverter, isDocument bool) {
	converter, converts := f.Source.(source.DocumentConverter)
	return converter, converts && converter.IsDocument(f.Path)
}

// readDocument passes what the log lacks of a document to handleChunk, as one chunk that covers the whole file.
func (f File) readDocument(file io.ReaderAt, converter source.DocumentConverter, position events.Chunk, maxSize int64, handleChunk func(rawChunk) error) error {
	if position.End == f.Size {
		return nil
	}
	if f.Size > maxSize {
		return f.oversizedLineError(0, maxSize)
	}
	content, err := readRange(file, 0, f.Size)
	if err != nil {
		return &FileError{f.Path, err}
	}
	defer releaseBuffer(content)
	resumeKey := ""
	for _, cursor := range f.Cursors {
		if cursor.Path == f.Path && !cursor.Incomplete && !cursor.Archived {
			resumeKey = cursor.ResumeKey
		}
	}
	lines, nextKey, err := converter.ConvertDocument(content, resumeKey)
	if err != nil {
		return &FileError{f.Path, fmt.Errorf("reading %s: %w", f.Path, err)}
	}
	position.End = f.Size
	position.ResumeKey = nextKey
	position.TailChecksum = computeTailChecksum(file, position.End)
	return handleChunk(rawChunk{Chunk: position, session: f.Session, source: f.Source, lines: lines})
}
