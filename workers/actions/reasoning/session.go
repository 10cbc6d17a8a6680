package reasoning

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/actions/workspace"
)

// FindRunDir returns the absolute path of a session's run directory, or "" if it has none.
// It is the directory that the environment names by path or id, or the one that the session started in.
func FindRunDir(location events.SessionLocation, paths workspace.Paths) string {
	w, err := workspace.Find(workspace.FindWorkTree(location), location, paths)
	if err != nil {
		return ""
	}
	run, err := w.FindRun(location)
	if err != nil || run == "" {
		return ""
	}
	return filepath.Join(w.Top, run)
}

// DetectAgentType returns the agent type that the session's environment names, or else infers it from the session's
// directories, marker files or branch. It returns "" if there is no evidence.
func DetectAgentType(location events.SessionLocation) string {
	if configured := location.AgentType(); configured != "" {
		return configured
	}
	// Directories above the project are not evidence of the agent type.
	splitPath := func(path string) []string {
		return strings.Split(strings.TrimPrefix(path, location.Project), string(filepath.Separator))
	}
	agentTypes := []string{"planner", "executor", "architect", "scout", "verifier"}
	for _, segment := range slices.Concat(splitPath(location.RunDir()), splitPath(location.Dir)) {
		if slices.Contains(agentTypes[:3], segment) {
			return segment
		}
	}
	if markerType := detectTypeFromMarkerFiles(location.Dir); markerType != "" {
		return markerType
	}
	if _, rest, ok := strings.Cut(location.Dir, "/.autonomous/agents/"); ok {
		if name, _, _ := strings.Cut(rest, "/"); name != "communications" {
			return name
		}
	}
	for word := range strings.FieldsFuncSeq(strings.ToLower(location.Branch), func(r rune) bool { return r < 'a' || r > 'z' }) {
		if slices.Contains(agentTypes, word) {
			return word
		}
	}
	return ""
}

func detectTypeFromMarkerFiles(dir string) string {
	names := workspace.ListNames(dir)
	for _, marker := range [][2]string{
		{"queue.yaml", "planner"}, {"loop-metadata-template.yaml", "planner"},
		{".task-claimed", "executor"}, {"task-*-spec.md", "executor"},
		{"architecture-review.md", "architect"}, {"system-designs", "architect"},
		{"scout-report.md", "scout"}, {"verification-report.md", "verifier"},
	} {
		// In the flat layout, queue.yaml is next to the tasks directory, where every agent type starts.
		if marker[0] == "queue.yaml" && slices.Contains(names, "tasks") {
			continue
		}
		for _, name := range names {
			if ok, _ := filepath.Match(marker[0], name); ok {
				return marker[1]
			}
		}
	}
	return ""
}
