package runner

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/hooks/guard"
	"github.com/hookwake/hookwake/workers/internal/git"
)

// maxReportedBlockers limits events.ActionRun.Blockers, which an alert quotes.
const maxReportedBlockers = 20

// isSessionChange is false for a file that only the actions changed.
func (p *changePlan) isSessionChange(path string) bool {
	_, isEdited := p.ledger.ToolEdits[path]
	_, isEditedBeforeMove := p.ledger.ToolEdits[p.ledger.Files[path].MovedFrom]
	return isEdited || isEditedBeforeMove
}

// requireWholeCommit cancels the commit if it would lack one of the session's changes. reasons has each excluded file.
func (p *changePlan) requireWholeCommit(reasons map[string]string) {
	var blockers []string
	for _, path := range slices.Sorted(maps.Keys(reasons)) {
		switch reasons[path] {
		case reasonIgnored, reasonSecretFile, reasonOtherRepository:
		default:
			if p.isSessionChange(path) || reasons[path] == reasonUnobserved {
				blockers = append(blockers, sanitizeLine(path+": "+reasons[path]))
			}
		}
	}
	if len(blockers) == 0 || p.IsPartial {
		return
	}
	if len(blockers) > maxReportedBlockers {
		blockers = append(blockers[:maxReportedBlockers], formatCount(len(blockers)-maxReportedBlockers, "more file"))
	}
	p.result.Report.Blockers = blockers
	p.selection.Files = nil
}

// addUnobservedChanges adds to reasons the files that a shell command may have changed while no checkpoint was taken.
func (p *changePlan) addUnobservedChanges(ctx context.Context, reasons map[string]string) error {
	if !p.HasUnobservedShellCalls {
		return nil
	}
	paths, err := p.repo.ListModified(ctx)
	for _, path := range paths {
		history, isTracked := p.ledger.Files[path]
		if isTracked && !history.isCommitted() || p.isInNestedRepository(filepath.Clean(path)) || p.isSecretFile(path) {
			continue
		}
		if changedAt := checkout.ReadChangeTime(filepath.Join(p.workspace.Top, path)); changedAt.IsZero() || changedAt.After(p.Started) {
			reasons[path] = reasonUnobserved
		}
	}
	return err
}

// withoutDeletions returns entries without the files that the session deleted.
func (p *changePlan) withoutDeletions(entries git.Entries) git.Entries {
	remaining := maps.Clone(entries)
	for path, history := range p.ledger.Files {
		if history.Hash == events.AbsentHash {
			delete(remaining, path)
		}
	}
	return remaining
}

func (p *changePlan) isSecretFile(path string) bool {
	return guard.IsSecretFile(path, p.workspace.Top, os.Getenv("HOME"))
}
