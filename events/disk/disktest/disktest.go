// Package disktest searches files for text that should have been erased.
package disktest

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

var (
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
	gzipMagic = []byte{0x1f, 0x8b, 0x08}
)

// FindText returns the files under dir that contain any of the texts, either as it is or in a zstd or gzip frame at any offset.
// It knows no file format, so it also finds deleted records and partial files.
func FindText(dir string, texts ...string) (paths []string) {
	matches := func(content []byte) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(content, []byte(text)) })
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		if content, _ := os.ReadFile(path); matches(content) || compressedFramesMatch(content, matches) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// FindOffset returns the offset in content of text, else of the first zstd frame that contains it, else -1.
func FindOffset(content []byte, text string) int {
	if offset := bytes.Index(content, []byte(text)); offset >= 0 {
		return offset
	}
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	defer decoder.Close()
	for offset := range content {
		if bytes.HasPrefix(content[offset:], zstdMagic) && decoder.Reset(bytes.NewReader(content[offset:])) == nil {
			if decoded, _ := io.ReadAll(decoder); bytes.Contains(decoded, []byte(text)) {
				return offset
			}
		}
	}
	return -1
}

func compressedFramesMatch(content []byte, matches func([]byte) bool) bool {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	defer decoder.Close()
	return framesMatch(content, zstdMagic, matches, func(frame io.Reader) (io.Reader, error) { return decoder, decoder.Reset(frame) }) ||
		framesMatch(content, gzipMagic, matches, func(frame io.Reader) (io.Reader, error) { return gzip.NewReader(frame) })
}

func framesMatch(content, magic []byte, matches func([]byte) bool, openFrame func(io.Reader) (io.Reader, error)) bool {
	for {
		start := bytes.Index(content, magic)
		if start < 0 {
			return false
		}
		if reader, err := openFrame(bytes.NewReader(content[start:])); err == nil {
			// The error is that of the bytes after the frame, or of a frame that was cut short.
			if decoded, _ := io.ReadAll(reader); matches(decoded) {
				return true
			}
		}
		content = content[start+1:]
	}
}

// MeasureSize returns the size of a file, or of all files under a directory.
func MeasureSize(path string) (size int64) {
	_ = filepath.WalkDir(path, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return nil
	})
	return size
}
