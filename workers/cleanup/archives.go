package cleanup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/disk"
	"github.com/hookwake/hookwake/events/stream"
)

// An archive is named SESSION-HASH.jsonl.gz. While it is being written, a dot comes before that and digits after.
const (
	archiveSuffix     = ".jsonl.gz"
	archiveHashLength = 8
)

func buildArchiveName(log *stream.Log, session string, lastSeq uint64) string {
	return stream.EscapeToken(session) + "-" + events.DeriveID(log.ID, strconv.FormatUint(lastSeq, 10))[:archiveHashLength] + archiveSuffix
}

// ListArchives returns the paths of the sessions' archives in dir.
func ListArchives(dir string, sessions ...string) ([]string, error) {
	tokens := map[string]bool{}
	for _, session := range sessions {
		tokens[stream.EscapeToken(session)] = true
	}
	return listFiles(dir, func(name string) bool {
		stem, isArchive := strings.CutSuffix(name, archiveSuffix)
		separator := len(stem) - archiveHashLength - 1
		return isArchive && separator > 0 && stem[separator] == '-' && tokens[stem[:separator]]
	})
}

func listFiles(dir string, matches func(name string) bool) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if matches(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

// DeleteArchives deletes the archives of forgotten sessions in dir, and every partial archive. It waits for those
// that are being written.
func DeleteArchives(ctx context.Context, dir string, sessions ...string) error {
	if _, err := os.Stat(dir); len(sessions) == 0 || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	unlock, err := disk.LockDirectory(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	archives, err := ListArchives(dir, sessions...)
	return errors.Join(err, disk.RemoveIfExists(archives...), deletePartialArchives(dir))
}

// deletePartialArchives deletes what a killed process has left. The caller holds the directory's lock.
func deletePartialArchives(dir string) error {
	paths, err := listFiles(dir, func(name string) bool { return strings.HasPrefix(name, ".") && strings.Contains(name, archiveSuffix) })
	return errors.Join(err, disk.RemoveIfExists(paths...))
}
