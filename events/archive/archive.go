// Package archive reads and writes exports: gzip-compressed JSON Lines, with a line that names the format and then
// one event a line.
package archive

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/klauspost/compress/gzip"

	"github.com/hookwake/hookwake/events"
)

const (
	formatName   = "hookwake-export"
	maxLineBytes = 512 << 20
	// formatHeaderEnd begins the second gzip member, so that a file which ends after the first is not a valid export.
	formatHeaderEnd = "}\n"
)

type formatHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// Write atomically replaces path with an export of the events that produce emits. The file has mode 0600.
func Write(path string, produce func(emit func(events.Event) error) error) error {
	file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o600), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := file.Write(encodeFormatHeader(events.BaseVersion)); err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<20)
	compressed, err := gzip.NewWriterLevel(buffered, 2)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(compressed, formatHeaderEnd); err != nil {
		return err
	}
	encoder := json.NewEncoder(compressed)
	encoder.SetEscapeHTML(false)
	version := events.BaseVersion
	err = produce(func(e events.Event) error {
		version = max(version, e.RequiredVersion())
		return encoder.Encode(e)
	})
	if err != nil {
		return err
	}
	if err := errors.Join(compressed.Close(), buffered.Flush()); err != nil {
		return err
	}
	if _, err := file.WriteAt(encodeFormatHeader(version), 0); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// encodeFormatHeader returns the first line, up to formatHeaderEnd, as a gzip member. It is not compressed, so its size
// is the same for each version and it can be replaced once the events are known.
func encodeFormatHeader(version int) []byte {
	var member bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&member, gzip.NoCompression) // the level is valid, and a buffer accepts every write
	_, _ = fmt.Fprintf(writer, `{"format":%q,"version":%d`, formatName, version)
	_ = writer.Close()
	return member.Bytes()
}

// ReadFile is Read on a file.
func ReadFile(path string, handleEvent func(events.Event) error) error {
	return withFile(path, func(file io.Reader) error { return Read(file, handleEvent) })
}

// VerifyFile returns an error unless path is a complete export that this release can read.
func VerifyFile(path string) error {
	return withFile(path, func(file io.Reader) error { return forEachLine(file, func([]byte) error { return nil }) })
}

func withFile(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := read(file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Read passes an export's events to handleEvent in order. It stops at the first error, such as a truncated file. The
// gzip checksum is verified only if Read returns nil.
func Read(reader io.Reader, handleEvent func(events.Event) error) error {
	lineNumber := 1
	return forEachLine(reader, func(line []byte) error {
		lineNumber++
		var e events.Event
		err := json.Unmarshal(line, &e)
		if err == nil && (e.ID == "" || e.Kind == "" || e.Kind == events.LogPart) {
			err = errors.New("the event has no id or no valid kind")
		}
		if err != nil {
			return fmt.Errorf("line %d is cut short or corrupt: %w", lineNumber, err)
		}
		return handleEvent(e)
	})
}

// forEachLine checks the format header and passes each following line to handleLine.
func forEachLine(reader io.Reader, handleLine func([]byte) error) error {
	decompressed, err := gzip.NewReader(reader)
	if err != nil {
		return fmt.Errorf("not a hookwake export, which is gzip-compressed: %w", err)
	}
	lines := bufio.NewScanner(decompressed)
	lines.Buffer(make([]byte, 0, 64<<10), maxLineBytes)
	var header formatHeader
	if !lines.Scan() || json.Unmarshal(lines.Bytes(), &header) != nil || header.Format != formatName {
		return errors.Join(errors.New("not a hookwake export"), lines.Err())
	}
	if header.Version > events.Version {
		return fmt.Errorf("format %d: %w", header.Version, events.ErrNewerFormat)
	}
	for lines.Scan() {
		if err := handleLine(lines.Bytes()); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("the export is cut short or corrupt: %w", err)
	}
	return nil
}

// IsExport reports whether path starts with a header and first event that this release can read.
func IsExport(path string) bool {
	errStop := errors.New("stop reading")
	err := ReadFile(path, func(events.Event) error { return errStop })
	return err == nil || errors.Is(err, errStop)
}
