package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/actions/workspace"
	"github.com/hookwake/hookwake/workers/internal/journal"
)

// maxAttempts limits the immediate attempts of a run whose files or branch are changed concurrently.
const maxAttempts = 3

// Run runs the actions, after recovering any interrupted run in the same repository.
//
// An error that matches ErrBusy is transient. Any other error lists every failed precondition, and every file is
// unchanged except those that it names as edited since. Cancelling ctx rolls the run back, unless its commit is already
// on the branch.
func Run(ctx context.Context, stateDir string, request Request) (Result, error) {
	result, err := runWithLock(ctx, stateDir, request)
	return result, redactError(err)
}

func runWithLock(ctx context.Context, stateDir string, request Request) (Result, error) {
	stateDir, err := request.validate(stateDir)
	if err != nil {
		return Result{}, err
	}
	request.Location = request.effectiveLocation()
	project := request.projectDir()
	locks, err := acquireLocks(ctx, project, ".")
	if err != nil {
		return Result{}, err
	}
	defer locks.release()
	repository := lockedRepository{stateDir, project, locks.firstFile()}
	if err := repository.recoverPendingRun(ctx); err != nil {
		return Result{}, err
	}
	for attempt := 1; ; attempt++ {
		result, err := repository.attemptRun(ctx, request)
		if !isConcurrentChange(err) || attempt == maxAttempts || repository.hasPendingRun() {
			return result, err
		}
	}
}

// validate checks the request and returns stateDir as an absolute path, because git receives paths inside it.
func (r Request) validate(stateDir string) (string, error) {
	if r.Session == "" || !filepath.IsAbs(r.Location.Dir) {
		return "", errors.New("the session's id or directory is not known")
	}
	if err := ValidateActions(r.Actions); err != nil {
		return "", err
	}
	return filepath.Abs(stateDir)
}

// projectDir identifies the repository. It is the same for each of the repository's work trees.
func (r Request) projectDir() string {
	return workspace.ResolveSymlinks(cmp.Or(r.Location.Project, workspace.FindWorkTree(r.Location)))
}

// effectiveLocation is where the session started, unless it entered another work tree of the project and edited only
// there.
func (r Request) effectiveLocation() events.SessionLocation {
	location := r.Location
	startTop := workspace.FindWorkTree(r.Location)
	for _, change := range r.Files {
		top := workspace.FindWorkTree(events.SessionLocation{Project: r.Location.Project, Dir: filepath.Dir(change.Path)})
		switch {
		case top == startTop:
			return r.Location
		case change.Location.Project == r.Location.Project && top == workspace.FindWorkTree(change.Location) && !isMissing(change.Location.Dir):
			location.Dir = top
			location.Branch = change.Location.Branch
		}
	}
	return location
}

// findWorkspace returns nil if the session's directory no longer exists, as after the removal of a work tree.
func (r Request) findWorkspace(previous *ledger) (*workspace.Workspace, error) {
	top := workspace.FindWorkTree(r.Location)
	if isMissing(r.Location.Dir) {
		// The nearest repository may be a different one. Use the ledger's, in case an action moved the directory.
		top = previous.Top
		if top == "" || isMissing(top) {
			return nil, nil
		}
	}
	w, err := workspace.Find(top, r.Location, r.Paths)
	if err != nil {
		return nil, fmt.Errorf("the workspace %w", err)
	}
	if previous.Top != w.Top {
		// A session can be resumed in another work tree, where the same paths are other files.
		previous.Top = w.Top
		previous.RunDir = ""
		previous.Files = map[string]fileHistory{}
		previous.ToolEdits = map[string]toolEditState{}
	}
	return w, nil
}

func (r Request) describeMissingDirectory() []string {
	return []string{sanitizeLine("all: the session's directory " + r.Location.Dir + " no longer exists")}
}

// lockedRepository is a repository whose lock is held.
type lockedRepository struct {
	stateDir, project string
	lockFile          *os.File
}

func (r lockedRepository) attemptRun(ctx context.Context, request Request) (Result, error) {
	previous, err := readLedger(r.stateDir, request.Session)
	if result, done := previous.Results[request.ID]; done || err != nil {
		return result, err
	}
	w, err := request.findWorkspace(&previous)
	if err != nil {
		return Result{}, err
	}
	if w == nil {
		return Result{Report: events.ActionRun{CauseID: request.ID, Project: request.Location.Project, Skipped: request.describeMissingDirectory()}}, nil
	}
	pending := pendingRun{Job: request.ID, Session: request.Session, Project: r.project, Top: w.Top, Locks: w.ListLockFiles()}
	locks, err := acquireLocks(ctx, pending.Top, pending.Locks...)
	if err != nil {
		return Result{}, err
	}
	defer locks.release()
	plan, err := buildChangePlan(ctx, r.stateDir, request, w, previous, r.lockFile)
	err = cmp.Or(ctx.Err(), err)
	if err != nil {
		return Result{}, err
	}
	errApply := r.applyPlan(ctx, plan, &pending)
	tookEffect, errResolve := r.resolvePendingRun(context.WithoutCancel(ctx))
	locks.release()
	if !tookEffect || errResolve != nil {
		return Result{}, cmp.Or(errors.Join(errApply, errResolve), errors.New("the commit did not reach its branch"))
	}
	if pending.PendingCommit != nil {
		_ = plan.repo.RunPostCommitHook(ctx) // as in git, this hook cannot change the outcome
	}
	return plan.result, nil
}

// applyPlan applies the plan up to the point where the run takes effect. The caller must then call resolvePendingRun,
// even after an error.
func (r lockedRepository) applyPlan(ctx context.Context, plan *changePlan, pending *pendingRun) error {
	if err := r.savePendingRun(ctx, *pending); err != nil {
		return err
	}
	runJournal, err := journal.Begin(r.journalDir(), plan.fileChanges)
	if err != nil {
		return err
	}
	journal.ReachCrashPoint(ctx, journal.AfterBackupsWritten)
	if err := runJournal.Apply(ctx); err != nil {
		return err
	}
	pending.PendingCommit, err = plan.buildCommit(ctx, r.journalDir())
	if err != nil {
		return err
	}
	plan.ledger.Results[plan.ID] = plan.result
	pending.Ledger = &plan.ledger
	pending.UncommittedChanges = plan.collectUncommittedChanges()
	if err := r.savePendingRun(ctx, *pending); err != nil {
		return err
	}
	if pending.PendingCommit == nil {
		return nil
	}
	return plan.repo.UpdateBranch(ctx, *pending.PendingCommit)
}
