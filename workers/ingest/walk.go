package ingest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hookwake/hookwake/events/source/registry"
)

// transcriptFinder collects the transcripts under some paths.
type transcriptFinder struct {
	report      *ImportReport
	files       []File
	visitedDirs map[string]bool // without symbolic links
}

// findTranscripts follows symbolic links, and visits each directory once.
func findTranscripts(roots []string, report *ImportReport) ([]File, error) {
	finder := transcriptFinder{report: report, visitedDirs: map[string]bool{}}
	for _, root := range roots {
		root, err := filepath.Abs(root)
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(root)
		if err != nil {
			return nil, err
		}
		switch {
		case info.IsDir():
			finder.walkLink(root)
		case registry.IsTranscriptPath(root):
			finder.addFile(root)
		default:
			report.Unrecognized = append(report.Unrecognized, root)
		}
	}
	report.FileCount = len(finder.files)
	sortByAge(finder.files)
	return finder.files, nil
}

// walkLink walks a directory whose path may contain symbolic links.
func (f *transcriptFinder) walkLink(dir string) {
	resolvedDir, err := filepath.EvalSymlinks(dir)
	f.addProblem(err)
	if err != nil {
		return
	}
	// Links come last, so that a directory with several paths is found at its own.
	for _, link := range f.walkDir(dir, resolvedDir) {
		f.walkLink(link)
	}
}

// walkDir returns the links to directories that it has not followed.
func (f *transcriptFinder) walkDir(dir, resolvedDir string) (links []string) {
	if f.visitedDirs[resolvedDir] {
		return nil
	}
	f.visitedDirs[resolvedDir] = true
	entries, err := os.ReadDir(dir)
	f.addProblem(err)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case entry.IsDir():
			links = append(links, f.walkDir(path, filepath.Join(resolvedDir, entry.Name()))...)
		case registry.IsTranscriptPath(path):
			f.addFile(path)
		case registry.IsTranscriptPath(strings.TrimSuffix(path, filepath.Ext(path))): // compressed, or a backup
			f.report.Unrecognized = append(f.report.Unrecognized, path)
		case entry.Type() == fs.ModeSymlink:
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				links = append(links, path)
			}
		}
	}
	return links
}

func (f *transcriptFinder) addFile(path string) {
	file, regular, err := statFile(nil, path, "")
	f.addProblem(err)
	if regular {
		f.files = append(f.files, file)
	} else if _, err := os.Lstat(path); err == nil { // a pipe, or a link to nothing
		f.report.Unrecognized = append(f.report.Unrecognized, path)
	}
}

// addProblem ignores a file that was deleted meanwhile.
func (f *transcriptFinder) addProblem(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.report.Problems = append(f.report.Problems, err)
	}
}
