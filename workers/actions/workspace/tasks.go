package workspace

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// Task is a task's directory, or its standalone Markdown file.
type Task struct {
	Path   string    // not resolved, so that a link is still seen as one
	File   string    // empty in a directory without a task file
	Parsed *TaskFile // empty if there is no file, or Err is set
	Err    error
}

// Name is the name of the directory, or of the file without its extension.
func (t Task) Name() string { return strings.TrimSuffix(filepath.Base(t.Path), ".md") }

// ID is the id in the file if the name begins with it, and else the name.
func (t Task) ID() string {
	if t.Parsed.ID != "" && hasIDPrefix(t.Name(), t.Parsed.ID) {
		return t.Parsed.ID
	}
	return t.Name()
}

// MatchesID reports whether id identifies this task.
func (t Task) MatchesID(id string) bool { return t.scoreMatch(id) > 0 }

// scoreMatch ranks how well id identifies the task: 0 for no match, and higher for a more exact one.
func (t Task) scoreMatch(id string) int {
	slug := strings.TrimLeft(strings.TrimPrefix(t.Name(), id), "-_ ")
	switch {
	case id == "":
	case t.Name() == id:
		return 4
	case t.ID() == id:
		return 3
	// What follows the id must be words: TASK-1-2 and TASK-1-B are other tasks than TASK-1.
	case hasIDPrefix(t.Name(), id) && !strings.HasPrefix(t.Parsed.ID, id) && len(slug) > 1 && slug[0] >= 'a' && slug[0] <= 'z':
		return 2
	case t.Parsed.ID == id:
		return 1
	}
	return 0
}

func hasIDPrefix(name, id string) bool {
	rest, ok := strings.CutPrefix(name, id)
	return ok && rest != "" && strings.ContainsAny(rest[:1], "-_ ")
}

// MatchTasks returns the tasks that match id best. More than one means that id is ambiguous.
func MatchTasks(tasks []Task, id string) []Task {
	bestScore := 1
	for _, task := range tasks {
		bestScore = max(bestScore, task.scoreMatch(id))
	}
	return slices.DeleteFunc(slices.Clone(tasks), func(t Task) bool { return t.scoreMatch(id) != bestScore })
}

// ListTasks returns the tasks in dir.
func (w *Workspace) ListTasks(dir string) []Task {
	var tasks []Task
	for _, name := range ListNames(w.absolutePath(dir)) {
		task := Task{Path: filepath.Join(dir, name), Parsed: &TaskFile{}}
		switch {
		case strings.HasPrefix(name, "."):
			continue
		case w.IsDir(task.Path):
			names := ListNames(w.absolutePath(task.Path))
			if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, "task.md") || n == name+".md" }); i >= 0 {
				task.File = filepath.Join(task.Path, names[i])
			}
		case strings.HasSuffix(name, ".md"):
			task.File = task.Path
		default:
			continue
		}
		if task.File != "" {
			var content []byte
			content, task.Err = w.ReadFile(task.File)
			if task.Err == nil {
				var parsed *TaskFile
				parsed, task.Err = ParseTask(content)
				task.Parsed = cmp.Or(parsed, task.Parsed)
			}
		}
		tasks = append(tasks, task)
	}
	return tasks
}

// IsListable reports whether the task belongs in a task list. A README or a directory of notes does not.
func (t Task) IsListable() bool {
	return strings.HasPrefix(t.Name(), "TASK-") || t.File != "" && (t.File != t.Path || t.Parsed.ID != "" && t.ID() == t.Parsed.ID)
}
