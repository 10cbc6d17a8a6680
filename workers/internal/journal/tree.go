package journal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// rootedTree changes files below one directory. A symlink created after planning cannot redirect it outside.
type rootedTree struct {
	*os.Root
	tempName string
}

type fileState struct {
	data   []byte
	exists bool
	mode   fs.FileMode // 0 for a regular file with any permissions
}

func (c fileState) equal(other fileState) bool {
	hasSameMode := c.mode == other.mode || c.mode.Type() == other.mode.Type() && (c.mode == 0 || other.mode == 0)
	return c.exists == other.exists && hasSameMode && bytes.Equal(c.data, other.data)
}

func (j *Journal) openTree() (rootedTree, error) {
	root, err := os.OpenRoot(j.Top)
	return rootedTree{root, j.TempName}, err
}

func (t rootedTree) hasPath(path string) bool {
	_, err := t.Lstat(path)
	return err == nil
}

func (t rootedTree) readState(path string) (fileState, error) {
	info, err := t.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fileState{}, nil
	}
	switch {
	case err != nil && !isPathRedirected(err):
		return fileState{}, err
	case err != nil:
	case info.IsDir():
		return fileState{nil, true, fs.ModeDir | info.Mode().Perm()}, nil
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := t.Readlink(path)
		return fileState{[]byte(target), true, fs.ModeSymlink}, err
	case info.Mode().IsRegular():
		data, err := t.ReadFile(path)
		return fileState{data, true, info.Mode().Perm()}, err
	}
	return fileState{}, fmt.Errorf("%s %w", path, ErrChanged)
}

// isPathRedirected reports whether err means that a parent directory has become a file, or a symlink out of the tree.
// os.Root rejects the latter itself, without an errno.
func isPathRedirected(err error) bool {
	errno, hasErrno := errors.AsType[syscall.Errno](err)
	return err != nil && (!hasErrno || errno == syscall.ENOTDIR)
}

func (t rootedTree) checkState(path string, expected fileState) error {
	actual, err := t.readState(path)
	if err == nil && !actual.equal(expected) {
		return fmt.Errorf("%s %w", path, ErrChanged)
	}
	return err
}

func (t rootedTree) tempPath(path string) string {
	return filepath.Join(filepath.Dir(path), t.tempName)
}

// replaceFile changes path from the state old to next. It compares immediately before the rename, to minimize the
// window for a concurrent write.
func (t rootedTree) replaceFile(ctx context.Context, path string, old, next fileState) error {
	applyChange := func() error { return t.Remove(path) }
	if next.mode.IsDir() {
		applyChange = func() error { return t.makeDirectory(path, next.mode.Perm()) }
	} else if next.exists {
		tempPath := t.tempPath(path)
		defer func() { _ = t.Remove(tempPath) }()
		err := t.writeTempFile(tempPath, path, next)
		if errors.Is(err, fs.ErrNotExist) || isPathRedirected(err) {
			return fmt.Errorf("%s %w", path, ErrChanged)
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w", path, err)
		}
		ReachCrashPoint(ctx, AfterTempFileWritten)
		applyChange = func() error { return t.Rename(tempPath, path) }
	}
	if err := t.checkState(path, old); err != nil {
		return err
	}
	if err := applyChange(); err != nil {
		return err
	}
	ReachCrashPoint(ctx, AfterFileReplaced)
	return t.syncParent(path)
}

// makeDirectory gives the directory at path its permissions whatever the umask, after creating it if necessary.
func (t rootedTree) makeDirectory(path string, permissions fs.FileMode) error {
	if err := t.Mkdir(path, permissions); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return t.Chmod(path, permissions)
}

// writeTempFile writes next to tempPath. The owner, and by default the mode, are those of targetPath if that exists.
func (t rootedTree) writeTempFile(tempPath, targetPath string, next fileState) error {
	if next.mode.Type() == fs.ModeSymlink {
		return t.Symlink(string(next.data), tempPath)
	}
	mode := fs.FileMode(0o666)
	info, errStat := t.Stat(targetPath)
	if errStat == nil {
		mode = info.Mode().Perm()
	}
	mode = cmp.Or(next.mode, mode)
	file, err := t.OpenFile(tempPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if errStat == nil {
		// Best effort: not every user or file system can set the owner and mode.
		if owner, ok := info.Sys().(*syscall.Stat_t); ok {
			_ = file.Chown(int(owner.Uid), int(owner.Gid))
		}
	}
	if errStat == nil || next.mode != 0 {
		_ = file.Chmod(mode)
	}
	_, err = file.Write(next.data)
	return errors.Join(err, file.Sync(), file.Close())
}

func (t rootedTree) applyMove(ctx context.Context, applyMove Move) error {
	if t.hasPath(applyMove.To) || !t.hasPath(applyMove.From) {
		return fmt.Errorf("%s or %s %w", applyMove.From, applyMove.To, ErrChanged)
	}
	if err := t.Rename(applyMove.From, applyMove.To); err != nil {
		return fmt.Errorf("moving %s: %w", applyMove.From, err)
	}
	ReachCrashPoint(ctx, AfterPathMoved)
	return errors.Join(t.syncParent(applyMove.To), t.syncParent(applyMove.From))
}

func (t rootedTree) syncParent(path string) error {
	return SyncDirectory(filepath.Join(t.Name(), filepath.Dir(path)))
}
