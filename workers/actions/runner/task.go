package runner

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hookwake/hookwake/workers/actions/workspace"
	"github.com/hookwake/hookwake/workers/actions/yamledit"
)

const completionEventType = "task_completed"

func (p *changePlan) planTask() {
	claim := p.claim
	for _, failure := range claim.failures {
		p.checkPrecondition(failure)
	}
	if claim.task != nil && claim.task.Err != nil {
		p.checkPrecondition(fmt.Errorf("%s: %w", claim.task.File, claim.task.Err))
	}
	switch {
	case !claim.isDone():
		p.reportSkipped("%s", claim.incompleteReason)
		return
	case slices.Contains(p.ledger.CompletedTasks, claim.id):
		// This also applies to a reopened task, which was reopened after this session's work.
		p.reportSkipped("%s was completed by this session before", claim.id)
		return
	}
	doneCount := len(p.result.Report.Done)
	isInQueue := p.completeInQueue()
	activeDir, err := p.workspace.ActiveDir()
	if claim.task != nil {
		p.completeTaskEntry()
	} else if err == nil && (p.workspace.IsDir(activeDir) || !isInQueue) {
		p.checkPrecondition(fmt.Errorf("%s has no directory in %s", claim.id, activeDir))
	}
	p.appendCompletionEvent()
	if len(p.result.Report.Done) == doneCount {
		p.reportSkipped("%s is already completed", claim.id)
		return
	}
	p.result.Report.Task = claim.id
	p.ledger.LastTask = claim.id
	p.ledger.CompletedTasks = append(p.ledger.CompletedTasks, claim.id)
	p.ledger.HasWork = true
}

// completeInQueue marks the task completed in the queue, and reports whether the queue contains it.
func (p *changePlan) completeInQueue() (found bool) {
	id := p.claim.id
	path, err := p.workspace.QueuePath()
	if !p.checkPrecondition(err) || !p.workspace.Exists(path) {
		return false
	}
	changed := p.editYAML(path, func(queue yamledit.Node) {
		found = clearControlRecord(queue, id)
		entries := slices.DeleteFunc(listQueueEntries(queue), func(entry yamledit.Node) bool { return getEntryID(entry) != id })
		if len(entries) > 1 {
			p.checkPrecondition(fmt.Errorf("%s lists %s twice, on lines %d and %d", path, id, entries[0].Line(), entries[1].Line()))
		}
		for _, entry := range entries {
			found = true
			if !workspace.IsDone(entry.Key("status").Text()) {
				entry.Key("status").Set(yamledit.StringValue(workspace.StatusCompleted))
				entry.Key("completed_at").Set(p.endTimestamp())
				entry.Key("completed_by").Set(yamledit.StringValue(cmp.Or(p.runID(), p.Session)))
			}
		}
		if !found {
			p.reportSkipped("%s has no entry for %s", path, id)
		}
	})
	if changed {
		p.reportDone("marked %s completed in %s", id, path)
	}
	return found
}

// clearControlRecord removes id from a queue that names only the running and the next task, and reports whether it was
// either.
func clearControlRecord(queue yamledit.Node, id string) bool {
	running := queue.Key("active_execution")
	next := queue.Key("next_task")
	isRunning := running.Key("task_id").Text() == id
	isNext := next.Text() == id
	if isNext {
		next.Set(yamledit.NullValue())
	}
	for _, key := range []string{"task_id", "claimed_at", "claimed_by", "estimated_completion"} {
		if isRunning && running.Key(key).Text() != "" {
			running.Key(key).Set(yamledit.NullValue())
		}
	}
	status := queue.Key("status")
	if (isRunning || isNext) && running.Key("task_id").Text() == "" && (status.Text() == "executing" || status.Text() == "ready") {
		if next.Text() == "" {
			status.Set(yamledit.StringValue("waiting"))
		} else {
			status.Set(yamledit.StringValue("ready"))
		}
	}
	return isRunning || isNext
}

func (p *changePlan) completeTaskEntry() {
	task := p.claim.task
	resolved, err := p.workspace.ResolvePath(task.Path)
	if !p.checkPrecondition(err) {
		return
	}
	if resolved != task.Path {
		p.checkPrecondition(fmt.Errorf("%s is a link, which a move would break", task.Path))
		return
	}
	if task.File != "" && task.Err == nil {
		p.checkPrecondition(p.completeTaskFile(task.File))
	}
	completed, err := p.workspace.CompletedDir()
	if p.checkPrecondition(err) && p.claim.isActive {
		p.planMove(task.Path, filepath.Join(completed, filepath.Base(task.Path)))
	}
}

func (p *changePlan) completeTaskFile(path string) error {
	path, file := p.loadFile(path)
	if file.err != nil || file.missing {
		return file.err
	}
	text, err := workspace.ParseTask(file.content)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	content, err := text.MarkCompleted()
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if p.planWrite(path, content) {
		p.reportDone("marked %s completed in %s", p.claim.id, path)
	}
	return nil
}

// getEventList returns the list in an events file, which is the root or the value of the key "events".
func getEventList(root yamledit.Node) yamledit.Node {
	if root.IsMap() {
		return root.Key("events")
	}
	return root
}

func (p *changePlan) appendCompletionEvent() {
	path, err := p.workspace.EventsPath()
	if !p.checkPrecondition(err) || !p.workspace.Exists(path) {
		return
	}
	isOwnCompletion := func(entry yamledit.Node) bool {
		kind := entry.Key("type").Text()
		return (kind == completionEventType || kind == workspace.StatusCompleted) && entry.Key("task_id").Text() == p.claim.id &&
			(p.isOwnClaimant(entry.Key("session_id").Text()) || p.isOwnClaimant(entry.Key("run_id").Text()))
	}
	changed := p.editYAML(path, func(root yamledit.Node) {
		if list := getEventList(root); !slices.ContainsFunc(list.Items(), isOwnCompletion) {
			list.Append(yamledit.MapValue(slices.Concat(
				[]yamledit.Field{yamledit.NewField("timestamp", p.endTimestamp())},
				buildTextFields("type", completionEventType, "task_id", p.claim.id, "agent", p.Location.AgentType(), "run_id", p.runID(), "session_id", p.Session),
			)...))
		}
	})
	if changed {
		p.reportDone("recorded the completion in %s", path)
	}
}

// buildTextFields converts alternating keys and values into fields, and omits empty values.
func buildTextFields(keysAndValues ...string) []yamledit.Field {
	var fields []yamledit.Field
	for pair := range slices.Chunk(keysAndValues, 2) {
		if pair[1] != "" {
			fields = append(fields, yamledit.NewField(pair[0], yamledit.StringValue(pair[1])))
		}
	}
	return fields
}
