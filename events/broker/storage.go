package broker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events/disk"
)

// Files of this package in the broker's directory.
const (
	// cleanStopMarker exists while no server runs and the last one stopped in order.
	cleanStopMarker = "clean-stop"
	// verifiedMarker has the time at which every block was last verified.
	verifiedMarker = "verified"
	quarantineDir  = "corrupt"
	stagedSuffix   = ".staged"
)

// storage is the broker's directory.
type storage struct {
	dir              string
	logger           *slog.Logger
	beforeFileChange func() error
}

func (s storage) streamsDir() string { return filepath.Join(s.dir, "jetstream", "$G", "streams") }

func (s storage) blocksDir(stream string) string {
	return filepath.Join(s.streamsDir(), stream, "msgs")
}

func (s storage) listStreams() ([]string, error) {
	entries, err := readDirIfExists(s.streamsDir())
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// listBlocks returns a stream's blocks, the oldest first.
func (s storage) listBlocks(stream string) ([]block, error) {
	entries, err := readDirIfExists(s.blocksDir(stream))
	var blocks []block
	for _, entry := range entries {
		number, isBlock := strings.CutSuffix(entry.Name(), ".blk")
		index, parseErr := strconv.Atoi(number)
		if isBlock && parseErr == nil && !entry.IsDir() {
			blocks = append(blocks, block{path: filepath.Join(s.blocksDir(stream), entry.Name()), stream: stream, index: index})
		}
	}
	slices.SortFunc(blocks, func(a, b block) int { return cmp.Compare(a.index, b.index) })
	return blocks, err
}

func readDirIfExists(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// readMarker returns the time of a marker file, which is zero if it does not exist.
func (s storage) readMarker(name string) time.Time {
	info, err := os.Stat(filepath.Join(s.dir, name))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// touchMarker ignores errors, because a missing marker only costs a verification.
func (s storage) touchMarker(name string) { _ = os.WriteFile(filepath.Join(s.dir, name), nil, 0o600) }

// prepareForStart deletes temporary files and removes corrupt records, before the server can truncate a block at one.
// After a clean stop it reads only the blocks that were modified since, and the last, which the server loads at once.
func (s storage) prepareForStart(ctx context.Context) (verifiedAll bool, err error) {
	stoppedAt := s.readMarker(cleanStopMarker)
	if err := disk.RemoveIfExists(filepath.Join(s.dir, cleanStopMarker)); err != nil {
		return false, err
	}
	streams, err := s.listStreams()
	if err != nil {
		return false, err
	}
	for _, stream := range streams {
		if err := s.removeTempFiles(stream); err != nil {
			return false, err
		}
		if err := s.repairStream(ctx, stream, stoppedAt); err != nil {
			return false, err
		}
	}
	if stoppedAt.IsZero() && os.MkdirAll(s.dir, 0o700) == nil {
		s.touchMarker(verifiedMarker)
	}
	return stoppedAt.IsZero(), nil
}

// removeTempFiles deletes the copies of blocks that a killed rewrite has left, the server's own included.
func (s storage) removeTempFiles(stream string) error {
	entries, err := readDirIfExists(s.blocksDir(stream))
	for _, entry := range entries {
		if slices.Contains([]string{stagedSuffix, ".new", ".tmp"}, filepath.Ext(entry.Name())) {
			err = errors.Join(err, disk.RemoveIfExists(filepath.Join(s.blocksDir(stream), entry.Name())))
		}
	}
	return err
}

func (s storage) repairStream(ctx context.Context, stream string, modifiedSince time.Time) error {
	blocks, err := s.listBlocks(stream)
	if err != nil {
		return err
	}
	var selected []block
	for i, b := range blocks {
		info, err := os.Stat(b.path)
		if err != nil || !info.ModTime().Before(modifiedSince) || i == len(blocks)-1 {
			selected = append(selected, b)
		}
	}
	plan, err := s.planRewrite(ctx, stream, selected, rewriteOptions{})
	if err != nil {
		return err
	}
	return plan.commit(plan.blocks)
}

// quarantine keeps the bytes of a corrupt record, from which a person may still recover text.
func (s storage) quarantine(from block, corrupt record) error {
	dir := filepath.Join(s.dir, quarantineDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	path := filepath.Join(dir, fmt.Sprintf("%s-%d-%d", from.stream, from.index, time.Now().UnixNano()))
	s.logger.Error("removing a corrupt record from the stream", "block", from.path, "bytes", len(corrupt.bytes), "copy", path)
	return disk.WriteSynced(path, bytes.NewReader(corrupt.bytes), 0o600)
}

func (s storage) purgeQuarantine() error { return os.RemoveAll(filepath.Join(s.dir, quarantineDir)) }
