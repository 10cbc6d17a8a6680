package ingest

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/source"
)

const (
	// maxOutputSize is how much of a saved tool output is stored. A longer one loses its middle.
	maxOutputSize = 2 << 20
	// maskingMargin is how much is masked beyond a cut, so that a secret which spans the cut is recognized.
	maskingMargin = 64 << 10
	// maxOutputsPerChunk bounds a chunk's memory.
	maxOutputsPerChunk = 4
)

// findSavedOutputs returns the existing output files that lines refer to. It shortens lines if they refer to many.
func (f File) findSavedOutputs(lines []byte) (outputs []source.SavedOutput, keptLines []byte) {
	saver, saves := f.Source.(source.OutputSaver)
	if !saves {
		return nil, lines
	}
	for _, output := range saver.FindSavedOutputs(f.Session, f.Path, lines) {
		if info, err := os.Lstat(output.Path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if len(outputs) >= maxOutputsPerChunk && output.LineOffset > outputs[len(outputs)-1].LineOffset {
			return outputs, lines[:output.LineOffset]
		}
		outputs = append(outputs, output)
	}
	return outputs, lines
}

// insertSavedOutputs returns the chunk's lines with a line for each output. If a file cannot be read, its result keeps
// the preview that the transcript has.
func (c rawChunk) insertSavedOutputs() []byte {
	if len(c.outputs) == 0 {
		return c.lines
	}
	saver := c.source.(source.OutputSaver)
	var parts [][]byte
	offset := 0
	for _, output := range c.outputs {
		if text, err := readSavedOutput(output.Path); err == nil {
			parts = append(parts, c.lines[offset:output.LineOffset], saver.EncodeSavedOutput(output, text))
			offset = output.LineOffset
		}
	}
	return slices.Concat(append(parts, c.lines[offset:])...)
}

func readSavedOutput(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return "", err
	}
	if size <= maxOutputSize {
		return readText(file, 0, size)
	}
	const partSize = maxOutputSize/2 + maskingMargin
	head, err := readText(file, 0, partSize)
	if err != nil {
		return "", err
	}
	tail, err := readText(file, size-partSize, partSize)
	if err != nil {
		return "", err
	}
	head = redact.Text(head)
	head = head[:max(0, len(head)-maskingMargin)]
	tail = redact.Text(tail)
	tail = tail[min(len(tail), maskingMargin):]
	notice := fmt.Sprintf("\n[hookwake omitted about %d of %d bytes here]\n", size-maxOutputSize, size)
	return strings.ToValidUTF8(head+notice+tail, ""), nil
}

func readText(file *os.File, offset, length int64) (string, error) {
	content, err := readRange(file, offset, length)
	defer releaseBuffer(content)
	return strings.ToValidUTF8(string(content), "\ufffd"), err
}
