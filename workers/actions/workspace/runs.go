package workspace

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
)

func getConfiguredRunDir(location events.SessionLocation) string {
	if run := location.RunDir(); run == "" || filepath.IsAbs(run) {
		return run
	}
	return filepath.Join(location.Dir, location.RunDir())
}

// FindRun returns the run directory that the environment names or that the session started in, or "" if there is none.
func (w *Workspace) FindRun(location events.SessionLocation) (string, error) {
	if location.RunDir() != "" {
		for _, path := range []string{getConfiguredRunDir(location), location.RunDir(), filepath.Join(w.Dir, location.RunDir())} {
			run, err := w.ResolvePath(path)
			if err != nil {
				return "", fmt.Errorf("the run directory %w", err)
			}
			if w.IsDir(run) {
				return run, nil
			}
		}
		return "", nil
	}
	runs, err := w.RunsDir()
	if err != nil {
		return "", err
	}
	if location.RunID() != "" {
		return w.findRunByID(runs, location)
	}
	dir, err := w.ResolvePath(location.Dir)
	for ; err == nil && dir != "."; dir = filepath.Dir(dir) {
		if _, inside := RelativeInside(runs, dir); inside && strings.HasPrefix(filepath.Base(dir), "run-") {
			return dir, nil
		}
	}
	return "", nil
}

func (w *Workspace) findRunByID(runs string, location events.SessionLocation) (string, error) {
	if err := ValidateID(location.RunID()); err != nil {
		return "", fmt.Errorf("the run id %w", err)
	}
	var matches []string
	for _, agent := range append([]string{""}, ListNames(w.absolutePath(runs))...) {
		// Each agent type numbers its own runs, so the same id under another type is a different run.
		if agent == "archived" || agent != "" && location.AgentType() != "" && agent != location.AgentType() {
			continue
		}
		if run := filepath.Join(runs, agent, location.RunID()); w.IsDir(run) {
			matches = append(matches, run)
		}
	}
	if len(matches) != 1 {
		return "", nil
	}
	return w.ResolvePath(matches[0])
}

// ChooseArchivePath returns an unused archive path for a run that ended at the given time, or else a reason not to
// archive it.
func (w *Workspace) ChooseArchivePath(run string, ended time.Time) (path, skipReason string, err error) {
	runs, err := w.RunsDir()
	if err != nil {
		return "", "", err
	}
	rel, inside := RelativeInside(runs, run)
	parents := strings.Split(filepath.Dir(rel), "/")
	name := filepath.Base(run)
	if parents[0] == "." || parents[0] == "completed" {
		parents[0] = ""
		if w.paths.RunsArchive == "" {
			name = ended.UTC().Format(time.DateOnly) + "-" + name
		}
	}
	archive, err := w.locatePath(w.paths.RunsArchive, filepath.Join(w.Top, runs, parents[0], "archived"))
	_, archived := RelativeInside(archive, run)
	switch {
	case err != nil:
		return "", "", err
	case archived || slices.Contains(parents, "archived"):
		return "", run + " is already archived", nil
	case !inside:
		return "", run + " is not inside " + runs, nil
	case archive == run || w.containsRuns(run):
		return "", run + " holds other runs", nil
	}
	path = filepath.Join(archive, name)
	for suffix := 2; w.Exists(path); suffix++ {
		path = filepath.Join(archive, fmt.Sprint(name, "-", suffix))
	}
	return path, "", nil
}

func (w *Workspace) containsRuns(dir string) bool {
	return slices.ContainsFunc(ListNames(w.absolutePath(dir)), func(name string) bool {
		child := filepath.Join(dir, name)
		return w.IsDir(child) && (name == "archived" || strings.HasPrefix(name, "run-") || w.Exists(filepath.Join(child, "THOUGHTS.md")))
	})
}
