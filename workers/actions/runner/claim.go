package runner

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/workers/actions/workspace"
	"github.com/hookwake/hookwake/workers/actions/yamledit"
)

// taskClaim is the task that the session claimed.
type taskClaim struct {
	id, title        string
	runStatus        string
	task             *workspace.Task
	isActive         bool   // task is in the directory of active tasks
	incompleteReason string // why the task must not be marked completed
	failures         []error
}

func (c *taskClaim) recordError(err error) bool {
	if err != nil {
		c.failures = append(c.failures, err)
	}
	return err == nil
}

func (c taskClaim) isDone() bool { return c.id != "" && c.incompleteReason == "" }

func (c taskClaim) hasRunFailed() bool {
	return slices.Contains([]string{"failed", "failure", "error", "cancelled"}, strings.ToLower(c.runStatus))
}

func getEntryID(entry yamledit.Node) string {
	return cmp.Or(entry.Key("id").Text(), entry.Key("task_id").Text(), entry.Text())
}

// listQueueEntries returns the task entries of a queue in any supported format.
func listQueueEntries(queue yamledit.Node) []yamledit.Node {
	entries := slices.Concat(queue.Items(), queue.Key("tasks").Items(), queue.Key("queue").Items(), []yamledit.Node{queue.Key("active_execution")})
	return slices.DeleteFunc(entries, func(entry yamledit.Node) bool { return !entry.IsMap() || getEntryID(entry) == "" })
}

func (p *changePlan) findClaim() {
	claim := &p.claim
	runTask, runStatus := p.readRunMetadata()
	path, err := p.workspace.QueuePath()
	queue, errParse := p.loadYAML(path)
	entries := listQueueEntries(queue)
	claim.id = cmp.Or(p.Location.Task(), runTask, p.findClaimInQueue(entries), p.ledger.LastTask)
	err = cmp.Or(err, errParse)
	if claim.id == "" && p.runID()+p.Location.AgentID() == "" && err != nil {
		claim.incompleteReason = fmt.Sprint("the session names no task, and ", err)
		return
	}
	claim.recordError(err)
	if claim.id == "" {
		claim.incompleteReason = "the session claimed no task"
		return
	}
	if err := workspace.ValidateID(claim.id); err != nil {
		claim.incompleteReason = "the task id is not valid"
		claim.recordError(fmt.Errorf("the task id %w", err))
		return
	}
	// The run's status applies to the task that the run names or, if it names none, only to the session's first task.
	if runTask == claim.id || runTask == "" && cmp.Or(p.ledger.LastTask, claim.id) == claim.id {
		claim.runStatus = runStatus
	}
	p.findTaskEntry()
	taskFile := &workspace.TaskFile{}
	if claim.task != nil {
		taskFile = claim.task.Parsed
	}
	claim.title = taskFile.Title
	switch {
	case claim.hasRunFailed():
		claim.incompleteReason = fmt.Sprintf("%s is not shown done: the run's status is %s", claim.id, claim.runStatus)
	case workspace.IsDone(claim.runStatus) || taskFile.CheckedCount > 0 && taskFile.UncheckedCount == 0:
	case taskFile.UncheckedCount > 0:
		claim.incompleteReason = fmt.Sprintf("%s is not shown done: %d of its %d criteria are open", claim.id, taskFile.UncheckedCount, taskFile.UncheckedCount+taskFile.CheckedCount)
	default:
		claim.incompleteReason = claim.id + " is not shown done, by the run's status or by ticked criteria"
	}
	statuses := []string{taskFile.Status}
	for _, entry := range entries {
		if getEntryID(entry) != claim.id {
			continue
		}
		claim.title = cmp.Or(claim.title, entry.Key("title").Text())
		statuses = append(statuses, entry.Key("status").Text())
		// Only a run name identifies another claimant. A login name or an agent id could be this session's.
		if claimant := entry.Key("claimed_by").Text(); strings.HasPrefix(claimant, "run-") && p.runID() != "" && !p.isOwnClaimant(claimant) {
			claim.incompleteReason = fmt.Sprintf("%s is now claimed by %s", claim.id, claimant)
		}
	}
	if slices.ContainsFunc(statuses, func(status string) bool { return strings.HasPrefix(strings.ToLower(status), "cancel") }) {
		claim.incompleteReason = claim.id + " was cancelled"
	}
}

func (p *changePlan) isOwnClaimant(claimant string) bool {
	return claimant != "" && (claimant == p.Session || claimant == p.runID() || p.runDir != "" && claimant == filepath.Base(p.runDir))
}

// findClaimInQueue returns the id of the only task that the queue assigns to this session, or "".
func (p *changePlan) findClaimInQueue(entries []yamledit.Node) string {
	var byRun, byAgent []string
	for _, entry := range entries {
		claimant := entry.Key("claimed_by").Text()
		claimedAt, hasTimestamp := parseTime(entry.Key("claimed_at").Text())
		switch {
		case workspace.IsDone(entry.Key("status").Text()) && !p.isOwnClaimant(claimant):
		case p.isOwnClaimant(claimant):
			byRun = append(byRun, getEntryID(entry))
		// Sessions reuse an agent id, so a claim made after this session ended belongs to a later session.
		case claimant != "" && claimant == p.Location.AgentID() && (hasTimestamp && !claimedAt.After(p.endTime()) || !hasTimestamp && p.ledger.LastTask == ""):
			byAgent = append(byAgent, getEntryID(entry))
		}
	}
	if len(byRun) > 1 {
		byRun = slices.DeleteFunc(byRun, func(id string) bool {
			return slices.ContainsFunc(entries, func(e yamledit.Node) bool { return getEntryID(e) == id && workspace.IsDone(e.Key("status").Text()) })
		})
	}
	for _, ids := range [][]string{byRun, byAgent} {
		if len(ids) == 1 {
			return ids[0]
		}
		if len(ids) > 1 {
			p.reportSkipped("the queue shows several claims (%s); set HOOKWAKE_TASK_ID", strings.Join(ids, ", "))
			break
		}
	}
	return ""
}

// readRunMetadata returns the task and the status that the run's own files record.
func (p *changePlan) readRunMetadata() (task, status string) {
	if p.runDir == "" {
		return "", ""
	}
	metadata, err := p.loadYAML(filepath.Join(p.runDir, metadataFile))
	if err != nil {
		p.reportSkipped("%v", err)
	}
	_, state := p.loadFile(filepath.Join(p.runDir, "task_state.json"))
	task = cmp.Or(metadata.Key("state", "task_claimed").Text(), metadata.Key("task_id").Text(), gjson.GetBytes(state.content, "task.task_id").String())
	if slices.Contains([]string{"none", "null", "unknown", "false", "true"}, strings.ToLower(task)) {
		task = ""
	}
	return task, cmp.Or(metadata.Key("state", "task_status").Text(), metadata.Key("results", "status").Text(), metadata.Key("status").Text(), metadata.Key("run", "status").Text())
}

func (p *changePlan) findTaskEntry() {
	claim := &p.claim
	for i, locate := range []func() (string, error){p.workspace.ActiveDir, p.workspace.CompletedDir} {
		dir, err := locate()
		if !claim.recordError(err) {
			return
		}
		matches := workspace.MatchTasks(p.workspace.ListTasks(dir), claim.id)
		if len(matches) > 1 {
			claim.recordError(fmt.Errorf("both %s and %s match the task id %s", matches[0].Path, matches[1].Path, claim.id))
		}
		if len(matches) > 0 {
			claim.task = &matches[0]
			claim.isActive = i == 0
			return
		}
	}
}

// parseTime parses the timestamp formats that workspace scripts write. A timestamp without a zone is local time.
func parseTime(text string) (time.Time, bool) {
	text = strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateOnly} {
		if parsed, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return parsed, true
		}
	}
	return time.Time{}, false
}
