package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// ReadTail returns the lines that begin within the last limit bytes of a file.
func ReadTail(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	start := max(0, info.Size()-limit-1)
	tail := make([]byte, info.Size()-start)
	n, err := file.ReadAt(tail, start)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	tail = tail[:n]
	if info.Size() > limit {
		_, tail, _ = bytes.Cut(tail, []byte("\n"))
	}
	return tail, nil
}
