package ingest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/hookwake/hookwake/events/source"
)

// maxDecompressedSize bounds the memory for a compressed transcript. A temporary file would hold unmasked text.
const maxDecompressedSize = 1 << 30

func isCompressed(path string) bool { return strings.HasSuffix(path, source.CompressedSuffix) }

// decompress returns at most limit bytes of a compressed file's content.
func decompress(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoder, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	content, err := io.ReadAll(io.LimitReader(decoder, limit))
	if err != nil {
		return nil, fmt.Errorf("decompressing %s: %w", path, err)
	}
	return content, nil
}

// readHead is source.ReadHead for a file that may be compressed.
func readHead(path string) ([]byte, error) {
	if isCompressed(path) {
		return decompress(path, source.HeadSize)
	}
	return source.ReadHead(path)
}

// readContentSize returns the size that a compressed file states for its content, or 0. Cursors refer to the
// content, so with that size an unchanged file is not decompressed again.
func readContentSize(path string) int64 {
	var header zstd.Header
	head, err := source.ReadHead(path)
	if err != nil || header.Decode(head) != nil || !header.HasFCS {
		return 0
	}
	return int64(min(header.FrameContentSize, maxDecompressedSize+1))
}

// openContent opens the file's content, and sets Size to its length.
func (f *File) openContent() (content io.ReaderAt, closeContent func(), err error) {
	if !isCompressed(f.Path) {
		file, err := os.Open(f.Path)
		return file, func() { _ = file.Close() }, err
	}
	lines, err := decompress(f.Path, maxDecompressedSize+1)
	if len(lines) > maxDecompressedSize {
		err = fmt.Errorf("%s has more than %d MB of content: decompress it with zstd first", f.Path, maxDecompressedSize>>20)
	}
	f.Size = int64(len(lines))
	return bytes.NewReader(lines), func() {}, err
}
