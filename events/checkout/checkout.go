// Package checkout finds the git project that a directory belongs to. It reads git's files directly, since starting
// git would take longer than the rest of a hook.
package checkout

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/hookwake/hookwake/events"
)

// maxPathLength is the longest path that Linux resolves; macOS has a lower limit.
const maxPathLength = 4096

// LocateProject returns the project and branch of a session that started in dir, which may no longer exist.
func LocateProject(dir string) events.SessionLocation {
	if len(dir) > maxPathLength {
		return events.SessionLocation{}
	}
	if !filepath.IsAbs(dir) {
		return events.SessionLocation{Project: dir, Dir: dir}
	}
	resolved := ResolvePath(dir)
	location := events.SessionLocation{Project: resolved, Dir: dir}
	if repository, found := findRepository(resolved); found {
		location.Project = repository.getProject()
		location.Branch = repository.readBranch()
	}
	return location
}

// FindWorkTree returns the top of the git work tree that contains dir, with symbolic links resolved, or "".
func FindWorkTree(dir string) string {
	if !filepath.IsAbs(dir) || len(dir) > maxPathLength {
		return ""
	}
	repository, _ := findRepository(ResolveExistingPrefix(dir))
	return repository.top
}

// repository is a directory that has a .git directory or file.
type repository struct {
	top, gitDir string
	commonDir   string // differs from gitDir in a linked work tree
	head        string // the content of the HEAD file
}

func findRepository(dir string) (repository, bool) {
	for ; ; dir = filepath.Dir(dir) {
		if found, isRepository := openRepository(dir); isRepository || dir == filepath.Dir(dir) {
			return found, isRepository
		}
	}
}

func openRepository(top string) (repository, bool) {
	r := repository{top: top, gitDir: filepath.Join(top, ".git")}
	info, err := os.Stat(r.gitDir)
	if err != nil {
		return repository{}, false
	}
	r.commonDir = r.gitDir
	if !info.IsDir() {
		r.gitDir = readGitFile(top)
		r.commonDir = r.gitDir
		// A submodule has no commondir file, and is a separate project.
		if common := readTrimmedFile(filepath.Join(r.gitDir, "commondir")); common != "" {
			r.commonDir = ResolvePath(resolveRelative(r.gitDir, common))
		}
	}
	r.head = readTrimmedFile(filepath.Join(r.gitDir, "HEAD"))
	if r.head == "" {
		return repository{}, false
	}
	return r, true
}

// readGitFile returns the directory that the .git file in dir points to.
func readGitFile(dir string) string {
	return resolveRelative(dir, strings.TrimPrefix(readTrimmedFile(filepath.Join(dir, ".git")), "gitdir: "))
}

// getProject returns the main work tree. A bare repository has none: it is represented by the directory that holds it,
// if that is its purpose, and otherwise by itself.
func (r repository) getProject() string {
	parent, name := filepath.Dir(r.commonDir), filepath.Base(r.commonDir)
	switch {
	case r.commonDir == r.gitDir:
		return r.top
	case name == ".git", name == ".bare", readGitFile(parent) == r.commonDir:
		return parent
	}
	return r.commonDir
}

// readBranch returns "" on a detached HEAD.
func (r repository) readBranch() string {
	target := strings.TrimPrefix(r.head, "ref: ")
	if target == "refs/heads/.invalid" { // a placeholder for programs that cannot read reftable
		target, _ = ReadRootRef(r.gitDir, "HEAD")
	}
	if branch, isBranch := strings.CutPrefix(target, "refs/heads/"); isBranch {
		return branch
	}
	return ""
}

// ResolveExistingPrefix is ResolvePath for a path whose last elements may not exist.
func ResolveExistingPrefix(path string) string {
	path = filepath.Clean(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if path == filepath.Dir(path) {
		return path
	}
	return filepath.Join(ResolveExistingPrefix(filepath.Dir(path)), filepath.Base(path))
}

// ResolvePath returns the canonical form of path: cleaned and, if it exists, with symbolic links resolved.
func ResolvePath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}

func resolveRelative(base, target string) string {
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(base, target)
}

func readTrimmedFile(path string) string {
	content, _ := ReadRegularFile(path, 4096)
	return strings.TrimSpace(string(content))
}
