package runner

import (
	"maps"

	"github.com/hookwake/hookwake/events"
)

// A session that changed nothing gets no commit, although its actions may have changed files. A ledger for the work
// tree records those changes for its next commit, which would otherwise exclude them as the user's edits.

func workTreeLedgerKey(top string) string { return "work tree " + top }

func (p *changePlan) adoptUncommittedChanges(stateDir string) error {
	if !p.isEnabled("commit") {
		return nil
	}
	uncommitted, err := readLedger(stateDir, workTreeLedgerKey(p.workspace.Top))
	maps.Copy(p.ledger.Files, uncommitted.Files)
	p.adoptedChanges = uncommitted.Files
	return err
}

// isAdoptedChange reports whether an ambiguous change was made by another session's actions during this one's turn.
func (p *changePlan) isAdoptedChange(change events.FileChange) bool {
	if change.Ambiguous == "" || change.After == "" {
		return false
	}
	for path, history := range p.adoptedChanges {
		if path == change.Path && history.Hash == change.After || history.MovedFrom == change.Path && change.After == events.AbsentHash {
			return true
		}
	}
	return false
}

// collectUncommittedChanges returns the work tree's new ledger, or nil if the stored one needs no update.
func (p *changePlan) collectUncommittedChanges() *ledger {
	uncommitted := &ledger{Version: events.BaseVersion, Files: map[string]fileHistory{}}
	for path, history := range p.ledger.Files {
		_, adopted := p.adoptedChanges[path]
		_, touched := p.ledger.ToolEdits[path]
		isStillPending := adopted && !touched && p.result.Report.Commit == ""
		if p.isEnabled("commit") && !history.isCommitted() && (!p.ledger.HasWork || isStillPending) {
			uncommitted.Files[path] = history
		}
	}
	if len(uncommitted.Files) == 0 && len(p.adoptedChanges) == 0 {
		return nil
	}
	return uncommitted
}
