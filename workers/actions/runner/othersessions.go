package runner

import (
	"iter"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/actions/workspace"
)

// OtherSession is a session of the same project that is still open, or ended after this one.
type OtherSession struct {
	Location     events.SessionLocation
	StartedLater bool // it started once this one had ended
}

// sessionsInWorkspace yields each other session in this workspace, and whether it has the same run directory.
func (p *changePlan) sessionsInWorkspace() iter.Seq2[OtherSession, bool] {
	return func(yield func(OtherSession, bool) bool) {
		for _, other := range p.OtherSessions {
			w, err := workspace.Find(workspace.FindWorkTree(other.Location), other.Location, p.Paths)
			if err != nil || w.Top != p.workspace.Top || w.Dir != p.workspace.Dir {
				continue
			}
			runDir, _ := w.FindRun(other.Location)
			if !yield(other, runDir != "" && runDir == p.runDir) {
				return
			}
		}
	}
}

// detachReusedRun prevents a manual run from using a run directory, and so a task, that a later session has reused.
func (p *changePlan) detachReusedRun() {
	for other, sameRun := range p.sessionsInWorkspace() {
		if sameRun && other.StartedLater && p.IsManual {
			p.reportSkipped("a later session has used %s", p.runDir)
			p.runDir = ""
			p.runInUse = true
			p.ledger.RunID = ""
			p.Location = p.Location.WithoutRun()
		}
	}
}

// deferToOtherSessions leaves a shared task or run directory to the session that closes last, such as the parent of a
// nested session that inherited its variables. A session that started later only prevents archiving the directory.
func (p *changePlan) deferToOtherSessions() {
	for other, sameRun := range p.sessionsInWorkspace() {
		p.runInUse = p.runInUse || sameRun
		switch {
		case other.StartedLater:
		case sameRun:
			p.claim.incompleteReason = "another session still works in " + p.runDir
			p.runDir = ""
			p.currentAction = "run"
			p.reportSkipped("%s", p.claim.incompleteReason)
		case p.claim.id != "" && other.Location.Task() == p.claim.id:
			p.claim.incompleteReason = "another session still works on " + p.claim.id
		}
	}
}
