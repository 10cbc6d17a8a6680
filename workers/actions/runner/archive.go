package runner

import (
	"path/filepath"
	"time"

	"github.com/hookwake/hookwake/workers/actions/workspace"
	"github.com/hookwake/hookwake/workers/actions/yamledit"
)

const eventRetention = 30 * 24 * time.Hour

func (p *changePlan) planArchive() {
	p.planRunArchive()
	p.planEventsArchive()
}

func (p *changePlan) planRunArchive() {
	if !p.requireRunDir() {
		return
	}
	if p.runInUse {
		p.reportSkipped("%s stays, since another session uses it", p.runDir)
		return
	}
	isRunFinished := workspace.IsDone(p.claim.runStatus) || p.claim.hasRunFailed()
	if p.claim.id != "" && !p.claim.isDone() && !isRunFinished {
		p.reportSkipped("%s stays while %s is open", p.runDir, p.claim.id)
		return
	}
	destination, skipReason, err := p.workspace.ChooseArchivePath(p.runDir, p.endTime())
	if !p.checkPrecondition(err) {
		return
	}
	if skipReason != "" {
		p.reportSkipped("%s", skipReason)
		return
	}
	p.planMove(p.runDir, destination)
}

// planEventsArchive moves entries older than eventRetention to the archive file of the current month.
func (p *changePlan) planEventsArchive() {
	path, err := p.workspace.EventsPath()
	if !p.checkPrecondition(err) || !p.workspace.Exists(path) {
		return
	}
	now := time.Now()
	var expired []yamledit.Value
	changed := p.editYAML(path, func(root yamledit.Node) {
		expired = getEventList(root).Remove(func(entry yamledit.Node) bool {
			timestamp, isValid := parseTime(entry.Key("timestamp").Text())
			return isValid && now.Sub(timestamp) > eventRetention
		})
	})
	directory, err := p.workspace.EventsArchiveDir(path)
	if !changed || !p.checkPrecondition(err) {
		return
	}
	archivePath := filepath.Join(directory, now.UTC().Format("2006-01")+".yaml")
	if !p.editYAML(archivePath, func(root yamledit.Node) { getEventList(root).Append(expired...) }) {
		return
	}
	// Write the archive before the events file, so that a crash between the two writes loses no entry.
	lastWrites := p.fileChanges.Writes[len(p.fileChanges.Writes)-2:]
	lastWrites[0], lastWrites[1] = lastWrites[1], lastWrites[0]
	lastWrites[0].Source = path
	p.reportDone("moved %s from %s to %s", formatCount(len(expired), "old event"), path, archivePath)
}
