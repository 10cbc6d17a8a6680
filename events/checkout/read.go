package checkout

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// ReadRegularFile reads a regular file of at most limit bytes. It rejects a pipe or device, which could block.
func ReadRegularFile(path string, limit int64) ([]byte, error) {
	var info syscall.Stat_t
	if err := syscall.Stat(path, &info); err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	if info.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	if info.Size > limit {
		return nil, fmt.Errorf("%s is over the limit of %d bytes", path, limit)
	}
	// Unlike os.Open, this does not initialize the runtime's poller, which would add to the hook's latency.
	fd, err := syscall.Open(path, os.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	content := make([]byte, info.Size)
	_, err = io.ReadFull(file, content)
	return content, err
}

// ReadChangeTime returns when the inode at path last changed, or the zero time if it cannot be read.
func ReadChangeTime(path string) time.Time {
	var info syscall.Stat_t
	if syscall.Stat(path, &info) != nil {
		return time.Time{}
	}
	changeTime := getChangeTime(&info)
	return time.Unix(changeTime.Unix()).UTC()
}
