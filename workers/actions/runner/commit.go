package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/internal/git"
	"github.com/hookwake/hookwake/workers/internal/journal"
)

const trailerKey = "Hookwake-Session"

func (p *changePlan) changesFiles() bool {
	return len(p.fileChanges.Writes)+len(p.fileChanges.Moves) > 0
}

// planCommit checks the repository's state and, if the commit action is enabled, selects the files to commit.
func (p *changePlan) planCommit(ctx context.Context, lockFile *os.File) error {
	p.trackChanges()
	inGit := p.workspace.Exists(".git")
	switch {
	case !inGit && p.isEnabled("commit"):
		p.reportSkipped("%s is not a git repository", p.workspace.Top)
		return nil
	case !inGit || !p.isEnabled("commit") && !p.changesFiles():
		return nil
	}
	repo, err := git.Open(ctx, p.workspace.Top, lockFile)
	if err != nil {
		return err
	}
	p.repo = repo
	operation := p.repo.OperationInProgress()
	if operation != "" && p.changesFiles() {
		// Continuing the operation would conflict with the planned changes, and aborting it would discard them.
		p.failures = append(p.failures, fmt.Errorf("a git %s is in progress; run the actions again once it is over", operation))
		return nil
	}
	if !p.isEnabled("commit") {
		return nil
	}
	head, err := p.repo.ReadHead(ctx)
	if err != nil {
		return err
	}
	index, err := p.repo.ReadIndex(ctx)
	if err != nil {
		return err
	}
	branch := strings.TrimPrefix(head.Ref, "refs/heads/")
	switch {
	case operation != "":
		p.reportSkipped("a %s is in progress", operation)
	case index.HasConflicts:
		p.reportSkipped("the index has unresolved conflicts")
	case head.Ref == "":
		p.reportSkipped("HEAD is detached")
	case !p.mayCommitOn(branch):
		p.reportSkipped("the branch changed from %s to %s", cmp.Or(p.Location.Branch, "none"), branch)
	case !p.ledger.HasWork && !p.HasUnobservedShellCalls:
		p.reportSkipped("the session changed nothing")
	default:
		return p.selectFiles(ctx, head, index)
	}
	return nil
}

// mayCommitOn reports whether the commit may go to branch. An automatic run requires the branch that the session
// started on. A manual run also accepts the branch of all its edits, or any branch if it started on none.
func (p *changePlan) mayCommitOn(branch string) bool {
	if branch == p.Location.Branch {
		return true
	}
	isOnOtherBranch := func(change events.FileChange) bool { return change.Location.Branch != branch }
	hasAllEdits := len(p.Files) > 0 && !slices.ContainsFunc(p.Files, isOnOtherBranch)
	return p.IsManual && (p.Location.Branch == "" || hasAllEdits)
}

func (p *changePlan) selectFiles(ctx context.Context, head git.Head, index git.Index) error {
	tree, err := p.repo.ReadTree(ctx, head.Commit)
	if err != nil {
		return err
	}
	p.selection = git.Selection{Head: head, Tree: tree, Staged: index.Entries}
	if err := p.filterChangedFiles(ctx, index); err != nil {
		return err
	}
	switch {
	case p.result.Report.Blockers != nil:
		return nil
	case !p.ledger.HasWork:
		p.reportSkipped("the session changed nothing")
		p.selection.Files = nil
		return nil
	case len(p.selection.Files) == 0:
		p.reportSkipped("there is nothing to commit")
		return nil
	}
	for _, path := range slices.Sorted(maps.Keys(p.selection.Files)) {
		if editedOn := p.ledger.Files[path].Branch; !p.IsManual && editedOn != "" && editedOn != p.Location.Branch {
			p.reportSkipped("the branch changed from %s to %s", editedOn, p.Location.Branch)
			p.selection.Files = nil
			return nil
		}
	}
	p.subject = p.commitSubject()
	p.checkPrecondition(p.repo.CheckIdentity(ctx))
	return p.repo.CheckUnlocked(ctx)
}

func (p *changePlan) commitTrailer() string { return trailerKey + ": " + sanitizeLine(p.Session) }

// buildCommit creates the commit object from the applied plan, and records it in the result and the ledger. It returns
// nil if there is nothing to commit.
func (p *changePlan) buildCommit(ctx context.Context, scratchDir string) (*git.PendingCommit, error) {
	if len(p.selection.Files) == 0 {
		return nil, nil
	}
	stage, errStage := p.repo.StageFiles(ctx, scratchDir, p.selection)
	journal.ReachCrashPoint(ctx, journal.AfterFilesStaged)
	for path := range p.selection.Files {
		if p.hashFile(path) != cmp.Or(p.ledger.Files[path].Hash, events.AbsentHash) {
			return nil, fmt.Errorf("%s %w", path, journal.ErrChanged)
		}
	}
	if errStage != nil {
		return nil, errStage
	}
	built, err := stage.BuildCommit(ctx, p.subject, p.commitTrailer())
	if err != nil {
		// A hook that compares the index with HEAD can fail only because of a concurrent commit, so allow a retry.
		if head, errHead := p.repo.ReadHead(ctx); errHead == nil && head != p.selection.Head {
			err = errors.Join(git.ErrConcurrentUpdate, err)
		}
		return nil, err
	}
	if built == nil {
		p.reportSkipped("there is nothing to commit")
		return nil, nil
	}
	if err := p.trackRewrites(ctx, built); err != nil {
		return nil, err
	}
	for path, entry := range built.NewEntries {
		after := cmp.Or(p.ledger.Files[path].Hash, events.AbsentHash)
		p.ledger.Files[path] = fileHistory{BaseHashes: []string{after}, Hash: after, CommittedBlob: entry.ID}
	}
	for _, path := range built.ExcludedPaths[:min(len(built.ExcludedPaths), maxReportedFiles)] {
		p.reportSkipped("left out %s: the pre-commit hook staged it, but it is not the session's", path)
	}
	p.ledger.CommittedTurn = slices.Max(append(p.listSelectedTurns(), p.ledger.CommittedTurn))
	p.result.Report.Commit = built.Commit
	p.reportDone("%.10s with %s: %s", built.Commit, formatCount(len(built.NewEntries), "file"), p.subject)
	return &built.PendingCommit, nil
}

// trackRewrites records the files that the pre-commit hook changed and staged, except those modified again since.
func (p *changePlan) trackRewrites(ctx context.Context, built *git.BuiltCommit) error {
	if len(built.RewrittenPaths) == 0 {
		return nil
	}
	blobs, err := p.repo.LoadBlobs(ctx, built.RewrittenPaths, built.NewEntries)
	if err != nil {
		return err
	}
	for _, path := range built.RewrittenPaths {
		hashes, err := blobs.ComputeHashes(ctx, path, built.NewEntries[path])
		if err != nil {
			return err
		}
		if currentHash := p.hashFile(path); slices.Contains(hashes, currentHash) {
			p.ledger.Files[path] = fileHistory{Hash: currentHash}
		}
	}
	return nil
}
