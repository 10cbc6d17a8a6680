package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/actions/workspace"
	"github.com/hookwake/hookwake/workers/actions/yamledit"
	"github.com/hookwake/hookwake/workers/internal/git"
	"github.com/hookwake/hookwake/workers/internal/journal"
)

// changePlan holds the changes of one run in memory, before anything is written. Its paths are relative to the work
// tree and precede any move.
type changePlan struct {
	Request
	workspace     *workspace.Workspace
	ledger        ledger // saved as the session's ledger if the run takes effect
	currentAction string // the prefix of report lines and errors

	fileCache   map[string]*cachedFile
	fileChanges journal.Plan
	runDir      string
	runInUse    bool // by another session
	claim       taskClaim

	repo           *git.Repo
	selection      git.Selection
	subject        string
	sessionFiles   []events.FileChange    // Files, with paths relative to the work tree
	adoptedChanges map[string]fileHistory // uncommitted changes of earlier sessions, copied into ledger

	result   Result
	failures []error
}

// cachedFile is read once, so that planning and the journal's comparison use the same content.
type cachedFile struct {
	content []byte
	missing bool
	err     error
	doc     *yamledit.Doc
}

// buildChangePlan plans every enabled action. Its error lists every failed precondition.
func buildChangePlan(ctx context.Context, stateDir string, request Request, w *workspace.Workspace, previous ledger, lockFile *os.File) (*changePlan, error) {
	p := &changePlan{Request: request, workspace: w, ledger: previous, fileCache: map[string]*cachedFile{}, fileChanges: journal.Plan{Top: w.Top}}
	p.result.Report = events.ActionRun{CauseID: request.ID, Project: request.Location.Project}
	p.currentAction = "run"
	p.findRun()
	p.detachReusedRun()
	p.currentAction = "task"
	p.findClaim()
	p.deferToOtherSessions()
	if !slices.ContainsFunc(request.Actions, func(action string) bool { return action != "commit" }) {
		// The commit action needs the workspace only for its subject, so workspace errors do not apply.
		p.failures = nil
		p.result.Report.Skipped = nil
	}
	// The order matches Actions.
	for i, planAction := range []func(){p.planTask, p.planLearnings, p.planSkills, p.planMetrics, p.planState, p.planArchive} {
		p.currentAction = ListActions()[i]
		if p.isEnabled(p.currentAction) {
			planAction()
		}
	}
	if p.runDir != "" {
		p.ledger.RunDir = journal.PathAfterMoves(p.fileChanges.Moves, p.runDir)
		p.result.Report.RunDir = filepath.Join(w.Top, p.ledger.RunDir)
	}
	p.failures = append(p.failures, p.fileChanges.CheckPreconditions(stateDir)...)
	p.currentAction = "commit"
	p.checkPrecondition(p.adoptUncommittedChanges(stateDir))
	p.checkPrecondition(p.planCommit(ctx, lockFile))
	return p, joinPlanErrors(p.failures)
}

// joinPlanErrors joins failures. The result is transient only if every failure is.
func joinPlanErrors(failures []error) error {
	joined := errors.Join(failures...)
	if joined != nil && slices.ContainsFunc(failures, func(err error) bool { return !isTransient(err) }) {
		return errors.New(joined.Error())
	}
	return joined
}

func (p *changePlan) isEnabled(action string) bool { return slices.Contains(p.Actions, action) }

func (p *changePlan) reportDone(format string, args ...any) {
	p.result.Report.Done = append(p.result.Report.Done, sanitizeLine(p.currentAction+": "+fmt.Sprintf(format, args...)))
}

func (p *changePlan) reportSkipped(format string, args ...any) {
	if line := sanitizeLine(p.currentAction + ": " + fmt.Sprintf(format, args...)); !slices.Contains(p.result.Report.Skipped, line) {
		p.result.Report.Skipped = append(p.result.Report.Skipped, line)
	}
}

// checkPrecondition reports whether err is nil, and otherwise records it once. Planning continues after a failure,
// so that the run reports every failed precondition.
func (p *changePlan) checkPrecondition(err error) bool {
	if err == nil {
		return true
	}
	isDuplicate := slices.ContainsFunc(p.failures, func(recorded error) bool {
		cause := errors.Unwrap(recorded)
		return cause != nil && cause.Error() == err.Error()
	})
	if !isDuplicate {
		p.failures = append(p.failures, fmt.Errorf("%s: %w", p.currentAction, err))
	}
	return false
}

// endTime is the timestamp that the actions write. It is the session's, so a preview and every run agree.
func (p *changePlan) endTime() time.Time { return cmp.Or(p.Ended, time.Now()).UTC() }

func (p *changePlan) endTimestamp() yamledit.Value {
	return yamledit.StringValue(p.endTime().Format(time.RFC3339))
}

func (p *changePlan) loadFile(path string) (string, *cachedFile) {
	path, err := p.workspace.ResolvePath(path)
	if err != nil {
		return path, &cachedFile{err: err}
	}
	if p.fileCache[path] == nil {
		file := &cachedFile{}
		file.content, file.err = p.workspace.ReadFile(path)
		if errors.Is(file.err, fs.ErrNotExist) {
			file.missing = true
			file.err = nil
		}
		p.fileCache[path] = file
	}
	return path, p.fileCache[path]
}

// loadYAML returns the root of the file at path, with the edits planned so far. A missing file has an empty root.
func (p *changePlan) loadYAML(path string) (yamledit.Node, error) {
	path, file := p.loadFile(path)
	if file.err == nil && file.doc == nil {
		var err error
		file.doc, err = yamledit.Parse(file.content)
		if err != nil {
			file.err = fmt.Errorf("%s does not parse: %w", path, err)
		}
	}
	if file.err != nil {
		empty, _ := yamledit.Parse(nil)
		return empty.Root(), file.err
	}
	return file.doc.Root(), nil
}

// editYAML plans the edits that change makes to the YAML file at path, and reports whether there were any.
func (p *changePlan) editYAML(path string, change func(root yamledit.Node)) bool {
	root, err := p.loadYAML(path)
	if !p.checkPrecondition(err) {
		return false
	}
	path, file := p.loadFile(path)
	before, _ := file.doc.Bytes()
	change(root)
	after, err := file.doc.Bytes()
	if err != nil {
		file.err = fmt.Errorf("%s: %w", path, err)
		return p.checkPrecondition(file.err)
	}
	return !bytes.Equal(before, after) && p.planWrite(path, after)
}

// planWrite plans to replace the content of path, and reports whether it differs from the file on disk. Files are
// written in the order of their last planWrite.
func (p *changePlan) planWrite(path string, content []byte) bool {
	path, file := p.loadFile(path)
	p.fileChanges.Writes = slices.DeleteFunc(p.fileChanges.Writes, func(w journal.Write) bool { return w.Path == path })
	if bytes.Equal(file.content, content) {
		return false
	}
	p.fileChanges.Writes = append(p.fileChanges.Writes, journal.Write{Path: path, Created: file.missing, Before: file.content, After: content})
	return true
}

func (p *changePlan) planMove(from, to string) {
	for _, other := range p.fileChanges.Moves {
		if journal.PathAfterMoves([]journal.Move{other}, from) != from || journal.PathAfterMoves([]journal.Move{{From: from}}, other.From) != other.From {
			p.checkPrecondition(fmt.Errorf("%s and %s cannot both move, since one contains the other", from, other.From))
		}
	}
	p.fileChanges.Moves = append(p.fileChanges.Moves, journal.Move{From: from, To: to})
	p.reportDone("moved %s to %s", from, to)
}

// findRun sets runDir. It prefers the path in the ledger, because the directory may have been archived and its original
// name reused.
func (p *changePlan) findRun() {
	name := p.Location.RunDir() + "\x00" + p.Location.RunID()
	if p.ledger.RunDir != "" && p.ledger.RunName == name {
		runDir, err := p.workspace.ResolvePath(p.ledger.RunDir)
		if p.checkPrecondition(err) && p.workspace.IsDir(runDir) {
			p.runDir = runDir
		}
		return
	}
	runDir, err := p.workspace.FindRun(p.Location)
	if _, inProject := workspace.RelativeInside(p.Location.Project, p.Location.RunDir()); inProject && errors.Is(err, workspace.ErrOutside) && p.workspace.Top != p.projectDir() {
		p.reportSkipped("%s is in another work tree", p.Location.RunDir())
	} else if p.checkPrecondition(err) && runDir != "" {
		p.runDir = runDir
		p.ledger.RunName = name
		p.ledger.RunID = cmp.Or(p.Location.RunID(), filepath.Base(runDir))
	}
}

// runID is the name under which this session's work is recorded.
func (p *changePlan) runID() string { return cmp.Or(p.Location.RunID(), p.ledger.RunID) }

// requireRunDir reports whether the session has a run directory, and otherwise reports the action as skipped.
func (p *changePlan) requireRunDir() bool {
	if p.runDir == "" && !p.runInUse {
		p.reportSkipped("the session has no run directory")
	}
	return p.runDir != ""
}

// findFirstExisting returns the first of the nodes that exists, or else the first.
func findFirstExisting(nodes ...yamledit.Node) yamledit.Node {
	return nodes[max(slices.IndexFunc(nodes, yamledit.Node.Exists), 0)]
}
