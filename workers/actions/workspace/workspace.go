// Package workspace finds an agent workspace's queue, tasks and runs inside a work tree. It only reads.
//
// Every path that it returns is relative to the top of the work tree, has its links resolved, and stays inside.
package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/hookwake/hookwake/events"
)

// ErrOutside means that a setting, an id or a symlink resolves outside the work tree or into .git.
var ErrOutside = errors.New("leads outside the project")

const (
	projectsDir       = "5-project-memory"
	communicationsDir = ".autonomous/agents/communications/"
)

// Paths are the settings for the locations of a workspace's files. An empty setting is detected automatically.
type Paths struct {
	Workspace     string `toml:"workspace"` // relative to the work tree; all others are relative to this
	Queue         string `toml:"queue"`
	Events        string `toml:"events"`
	EventsArchive string `toml:"events_archive"` // a directory
	Active        string `toml:"active"`
	Completed     string `toml:"completed"`
	Runs          string `toml:"runs"`
	RunsArchive   string `toml:"runs_archive"`
	SkillUsage    string `toml:"skill_usage"`
	State         string `toml:"state"`
}

// Workspace is a directory for a queue, tasks and runs. None of them has to exist.
type Workspace struct {
	Top   string // the work tree: absolute, with links resolved
	Dir   string
	paths Paths
}

// FindWorkTree returns the top of the work tree that contains location.Dir or, outside git, the project directory.
func FindWorkTree(location events.SessionLocation) string {
	project := ResolveSymlinks(location.Project)
	for dir := ResolveSymlinks(location.Dir); filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if pathExists(filepath.Join(dir, ".git")) || dir == project {
			return dir
		}
	}
	return cmp.Or(location.Dir, location.Project)
}

// ResolveSymlinks returns path with its symlinks resolved, or unchanged if it does not exist.
func ResolveSymlinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return resolved
	}
	return path
}

// Find returns the workspace of a session that ran in the work tree at top.
func Find(top string, location events.SessionLocation, paths Paths) (*Workspace, error) {
	if !filepath.IsAbs(top) {
		return nil, fmt.Errorf("the session's directory %q is not an absolute path", top)
	}
	top, err := filepath.EvalSymlinks(top)
	if err != nil {
		return nil, err
	}
	w := &Workspace{Top: top, paths: paths}
	w.Dir, err = w.ResolvePath(cmp.Or(paths.Workspace, w.detectDir(location)))
	return w, err
}

func (w *Workspace) detectDir(location events.SessionLocation) string {
	if dir := w.findWorkspaceByName(location.Workspace()); dir != "" {
		return dir
	}
	for _, start := range []string{getConfiguredRunDir(location), location.Dir} {
		dir, err := w.ResolvePath(start)
		for ; err == nil && start != "" && dir != "."; dir = filepath.Dir(dir) {
			if found := w.findWorkspaceAt(dir); found != "" {
				return found
			}
		}
	}
	// If the environment names a workspace that does not exist, do not fall back to another project.
	if found := w.findWorkspaceAt("."); found != "" || location.Workspace() != "" {
		return cmp.Or(found, ".")
	}
	var projects []string
	for _, name := range ListNames(w.absolutePath(projectsDir)) {
		if dir := filepath.Join(projectsDir, name); w.isWorkspace(dir) {
			projects = append(projects, dir)
		}
	}
	if len(projects) == 1 {
		return projects[0]
	}
	return cmp.Or(w.findWorkspaceByName("blackbox5"), ".")
}

// findWorkspaceAt returns dir if it is a workspace, the workspace that its .bb5-project file names, or "".
func (w *Workspace) findWorkspaceAt(dir string) string {
	if name, err := w.ReadFile(filepath.Join(dir, ".bb5-project")); err == nil {
		if found := w.findWorkspaceByName(strings.TrimSpace(strings.TrimPrefix(string(name), "\ufeff"))); found != "" {
			return found
		}
	}
	if w.isWorkspace(dir) {
		return dir
	}
	return ""
}

func (w *Workspace) findWorkspaceByName(name string) string {
	for _, dir := range []string{filepath.Join(projectsDir, name), name} {
		if name != "" && pathExists(w.absolutePath(dir)) {
			return dir
		}
	}
	return ""
}

func (w *Workspace) isWorkspace(dir string) bool {
	if strings.Contains(dir, ".autonomous") {
		return false // the directory of the queue, which is below the workspace
	}
	markers := []string{cmp.Or(w.paths.Active, "tasks/active"), cmp.Or(w.paths.Queue, "queue.yaml"), communicationsDir + "queue.yaml"}
	return slices.ContainsFunc(markers, func(marker string) bool { return pathExists(filepath.Join(w.Top, dir, marker)) })
}

// QueuePath is the path of queue.yaml. Like the other files, it may not exist.
func (w *Workspace) QueuePath() (string, error) {
	return w.locatePath(w.paths.Queue, communicationsDir+"queue.yaml", "queue.yaml")
}

// EventsPath is the path of events.yaml.
func (w *Workspace) EventsPath() (string, error) {
	return w.locatePath(w.paths.Events, communicationsDir+"events.yaml", "events.yaml")
}

// EventsArchiveDir is the directory for old entries of the events file at eventsPath.
func (w *Workspace) EventsArchiveDir(eventsPath string) (string, error) {
	return w.locatePath(w.paths.EventsArchive, filepath.Join(w.Top, filepath.Dir(eventsPath), "events-archive"))
}

// ActiveDir is the directory of open tasks.
func (w *Workspace) ActiveDir() (string, error) { return w.locatePath(w.paths.Active, "tasks/active") }

// CompletedDir is the directory of finished tasks.
func (w *Workspace) CompletedDir() (string, error) {
	return w.locatePath(w.paths.Completed, "tasks/completed")
}

// RunsDir is the directory of runs.
func (w *Workspace) RunsDir() (string, error) { return w.locatePath(w.paths.Runs, "runs") }

// SkillUsagePath is the path of the skill-usage file.
func (w *Workspace) SkillUsagePath() (string, error) {
	return w.locatePath(w.paths.SkillUsage, ".autonomous/operations/skill-usage.yaml", "operations/skill-usage.yaml",
		"operations/skill-registry.yaml", "skill-usage.yaml")
}

// StatePath is the path of STATE.yaml.
func (w *Workspace) StatePath() (string, error) { return w.locatePath(w.paths.State, "STATE.yaml") }

// ListLockFiles returns the existing lock files of the workspace's own scripts.
func (w *Workspace) ListLockFiles() []string {
	queue, _ := w.QueuePath()
	eventsPath, _ := w.EventsPath()
	var locks []string
	for _, lock := range []string{
		filepath.Join(filepath.Dir(queue), ".queue.lock"), filepath.Join(filepath.Dir(eventsPath), ".events.lock"), filepath.Join(w.Dir, ".timeline.lock"),
		filepath.Join(w.Dir, communicationsDir, ".queue.lock"), filepath.Join(w.Dir, communicationsDir, ".events.lock"),
	} {
		if lock, err := w.ResolvePath(lock); err == nil && w.Exists(lock) && !slices.Contains(locks, lock) {
			locks = append(locks, lock)
		}
	}
	return locks
}

// locatePath resolves setting or, if that is empty, the first of defaults that exists, or else the last.
func (w *Workspace) locatePath(setting string, defaults ...string) (string, error) {
	if setting != "" {
		defaults = []string{setting}
	}
	var path string
	for _, path = range defaults {
		if !filepath.IsAbs(path) {
			path = filepath.Join(w.Dir, path)
		}
		if pathExists(w.absolutePath(path)) {
			break
		}
	}
	return w.ResolvePath(path)
}

// ResolvePath follows the links in a path, which is absolute or relative to Top and need not exist.
func (w *Workspace) ResolvePath(path string) (string, error) {
	existing := w.absolutePath(path)
	rest := ""
	for !pathExists(existing) && existing != filepath.Dir(existing) {
		rest = filepath.Join(filepath.Base(existing), rest)
		existing = filepath.Dir(existing)
	}
	resolved, err := filepath.EvalSymlinks(existing)
	if err != nil {
		return "", fmt.Errorf("following the link in %s: %w", path, err)
	}
	rel, err := filepath.Rel(w.Top, filepath.Join(resolved, rest))
	if err != nil || !filepath.IsLocal(rel) || slices.Contains(strings.Split(strings.ToLower(rel), "/"), ".git") {
		return "", fmt.Errorf("%s %w", path, ErrOutside)
	}
	return rel, nil
}

// MaxFileSize is the size of the largest file that Read reads.
const MaxFileSize = 32 << 20

// ReadFile returns the content of a regular file.
func (w *Workspace) ReadFile(path string) ([]byte, error) {
	path, err := w.ResolvePath(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(w.absolutePath(path))
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > MaxFileSize:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, MaxFileSize>>20)
	}
	return os.ReadFile(w.absolutePath(path))
}

// Exists reports whether anything has that path.
func (w *Workspace) Exists(path string) bool { return pathExists(w.absolutePath(path)) }

// IsDir reports whether the path leads to a directory.
func (w *Workspace) IsDir(path string) bool {
	info, err := os.Stat(w.absolutePath(path))
	return err == nil && info.IsDir()
}

func (w *Workspace) absolutePath(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(w.Top, path)
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// ListNames returns the sorted entry names of dir, or none if it cannot be read.
func ListNames(dir string) []string {
	entries, _ := fs.ReadDir(os.DirFS(dir), ".")
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// ValidateID returns an error unless id is usable as a single path element.
func ValidateID(id string) error {
	if id == "." || id == ".." || len(id) > 200 || strings.ContainsAny(id, `/\`) || strings.ContainsFunc(id, unicode.IsControl) {
		return fmt.Errorf("%q is not a plain name", id)
	}
	return nil
}

// RelativeInside returns path relative to dir, and whether it is strictly inside dir.
func RelativeInside(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && rel != "." && filepath.IsLocal(rel)
}
