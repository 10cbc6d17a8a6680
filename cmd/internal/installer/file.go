package installer

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/hookwake/hookwake/events/checkout"
)

const (
	maxSettingsBytes = 16 << 20
	byteOrderMark    = "\ufeff"
)

// file is a coding agent's file as it was read.
type file struct {
	Path     string
	original []byte // nil if there is no file
}

func readFile(path string) (file, error) {
	original, err := checkout.ReadRegularFile(path, maxSettingsBytes)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return file{Path: path, original: original}, err
}

// write replaces the content with text if that differs, after copying the file into backupDir unless that is "". It
// preserves the file mode and follows a symlink.
func (f file) write(text, backupDir string) (backup string, changed bool, err error) {
	if text == string(f.original) {
		return "", false, nil
	}
	target := checkout.ResolvePath(f.Path)
	if link, err := os.Readlink(target); err == nil {
		return "", false, fmt.Errorf("%s is a link to %s, which does not exist", f.Path, link)
	}
	if info, err := os.Stat(target); err == nil && info.Mode().Perm()&0o200 == 0 {
		return "", false, fmt.Errorf("%s is read-only and was not changed; make it writable and try again", target)
	}
	if current, _ := os.ReadFile(target); !bytes.Equal(current, f.original) {
		return "", false, fmt.Errorf("%s was modified concurrently and was not changed; try again", f.Path)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return "", false, err
	}
	if f.original != nil && backupDir != "" {
		if err := os.MkdirAll(backupDir, 0o700); err != nil {
			return "", false, err
		}
		backup = filepath.Join(backupDir, filepath.Base(f.Path)+".hookwake-backup-"+time.Now().Format("20060102-150405.000"))
		if err := renameio.WriteFile(backup, f.original, 0o600, renameio.WithTempDir(backupDir)); err != nil {
			return "", false, fmt.Errorf("backing up %s: %w", f.Path, err)
		}
	}
	return backup, true, renameio.WriteFile(target, []byte(text), 0o600, renameio.WithTempDir(filepath.Dir(target)))
}
