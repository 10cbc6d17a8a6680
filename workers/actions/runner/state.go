package runner

import (
	"cmp"
	"slices"

	"github.com/hookwake/hookwake/workers/actions/workspace"
	"github.com/hookwake/hookwake/workers/actions/yamledit"
	"github.com/hookwake/hookwake/workers/internal/journal"
)

func (p *changePlan) planState() {
	path, errState := p.workspace.StatePath()
	activeDir, errActive := p.workspace.ActiveDir()
	completedDir, errCompleted := p.workspace.CompletedDir()
	switch {
	case !p.checkPrecondition(cmp.Or(errState, errActive, errCompleted)):
		return
	case !p.workspace.Exists(path):
		p.reportSkipped("there is no %s", path)
		return
	case !p.workspace.IsDir(activeDir) && !p.workspace.IsDir(completedDir):
		p.reportSkipped("there are no task directories")
		return
	}
	var open []workspace.Task
	finished := p.workspace.ListTasks(completedDir)
	for _, task := range p.workspace.ListTasks(activeDir) {
		if journal.PathAfterMoves(p.fileChanges.Moves, task.Path) == task.Path {
			open = append(open, task)
		} else {
			finished = append(finished, task)
		}
	}
	reason := "is up to date"
	changed := p.editYAML(path, func(root yamledit.Node) {
		active := findFirstExisting(root.Key("tasks", "active"), root.Key("active_tasks"))
		completed := findFirstExisting(root.Key("tasks", "completed"), root.Key("completed_tasks"))
		if !isTaskList(active) && !isTaskList(completed) {
			reason = "has no task lists"
			return
		}
		p.syncTaskLists(active, completed, open, finished)
	})
	if changed {
		p.reportDone("updated the task lists in %s", path)
	} else {
		p.reportSkipped("%s %s", path, reason)
	}
}

// isTaskList reports whether node is a list or null, rather than a cached count under the same key.
func isTaskList(node yamledit.Node) bool { return node.Exists() && !node.IsMap() && node.Text() == "" }

func (p *changePlan) syncTaskLists(active, completed yamledit.Node, open, finished []workspace.Task) {
	containsTask := func(tasks []workspace.Task, entry yamledit.Node) bool {
		id := getEntryID(entry)
		return slices.ContainsFunc(tasks, func(task workspace.Task) bool { return task.MatchesID(id) })
	}
	// New entries use the format of the first existing entry.
	idKey := "id"
	if entries := slices.Concat(active.Items(), completed.Items()); len(entries) > 0 && !entries[0].IsMap() {
		idKey = ""
	} else if len(entries) > 0 && entries[0].Key("task_id").Exists() {
		idKey = "task_id"
	}
	// A moved entry keeps its fields. A completed entry without a directory is kept.
	moveEntries := func(from, to yamledit.Node, shouldMove func(yamledit.Node) bool) {
		if existingIDs := listEntryIDs(to); isTaskList(to) {
			to.Append(from.Remove(func(entry yamledit.Node) bool {
				return shouldMove(entry) && !slices.Contains(existingIDs, getEntryID(entry))
			})...)
		}
		from.Remove(shouldMove)
	}
	moveEntries(active, completed, func(entry yamledit.Node) bool { return containsTask(finished, entry) && !containsTask(open, entry) })
	moveEntries(completed, active, func(entry yamledit.Node) bool { return containsTask(open, entry) && !containsTask(finished, entry) })
	active.Remove(func(entry yamledit.Node) bool { return getEntryID(entry) != "" && !containsTask(open, entry) })
	appendMissingTasks(active, open, idKey)
	appendMissingTasks(completed, finished, idKey)
	for _, entry := range completed.Items() {
		if id := p.result.Report.Task; id == "" || getEntryID(entry) != id || !entry.IsMap() {
			continue
		}
		if entry.Key("status").Exists() {
			entry.Key("status").Set(yamledit.StringValue(workspace.StatusCompleted))
		}
		entry.Key("completed_at").Set(p.endTimestamp())
		entry.Key("completed_by").Set(yamledit.StringValue(cmp.Or(p.runID(), p.Session)))
	}
}

func listEntryIDs(list yamledit.Node) []string {
	var ids []string
	for _, entry := range list.Items() {
		ids = append(ids, getEntryID(entry))
	}
	return ids
}

func appendMissingTasks(list yamledit.Node, tasks []workspace.Task, idKey string) {
	ids := listEntryIDs(list)
	var missing []yamledit.Value
	for _, task := range tasks {
		switch {
		case !isTaskList(list) || !task.IsListable() || slices.ContainsFunc(ids, task.MatchesID):
		case idKey == "":
			missing = append(missing, yamledit.StringValue(task.ID()))
		default:
			missing = append(missing, yamledit.MapValue(buildTextFields(idKey, task.ID(), "title", sanitizeLine(task.Parsed.Title))...))
		}
	}
	list.Append(missing...)
}
