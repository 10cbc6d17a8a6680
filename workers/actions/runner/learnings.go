package runner

import (
	"path/filepath"
	"slices"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/actions/learnings"
)

func (p *changePlan) planLearnings() {
	if !p.requireRunDir() {
		return
	}
	for _, name := range learnings.FileNames() {
		path := filepath.Join(p.runDir, name)
		_, err := p.workspace.ResolvePath(path)
		if !p.checkPrecondition(err) {
			continue
		}
		_, file := p.loadFile(path)
		findings, err := learnings.Extract(name, file.content)
		if file.err != nil {
			err = file.err
		}
		if err != nil {
			p.reportSkipped("%s was not read: %v", path, err)
		}
		for _, finding := range findings {
			id := events.DeriveID(finding.Text)
			if !slices.Contains(p.ledger.LearningIDs, id) {
				p.ledger.LearningIDs = append(p.ledger.LearningIDs, id)
				p.result.Learnings = append(p.result.Learnings, finding)
			}
		}
	}
	if len(p.result.Learnings) == 0 {
		p.reportSkipped("nothing new in %s", p.runDir)
	} else {
		p.reportDone("took %s from %s", formatCount(len(p.result.Learnings), "note"), p.runDir)
	}
}
