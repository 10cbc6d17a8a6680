package checkpoints

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
)

// Reasons why a change is ambiguous.
const (
	ambiguousConcurrent = "it changed while another session was writing in the work tree"
	ambiguousNoCall     = "it changed during a turn, but not during a shell call or tool hook"
	ambiguousUndated    = "it changed during or after a shell call, and no checkpoint separates the two"
)

// attributor decides which session made each change of one observation.
type attributor struct {
	observation
	top        string
	activities []*activity
	bySession  map[string][]change
}

// attributeChanges returns the changes that each session made or may have made. The user's changes are dropped.
func attributeChanges(top string, observed observation, activities []*activity) map[string][]change {
	a := &attributor{observation: observed, top: top, activities: activities, bySession: map[string][]change{}}
	for _, c := range observed.Changes {
		a.splitAtFileEdits(c)
	}
	return a.bySession
}

// fileEdit is a finished call of a file tool.
type fileEdit struct {
	*toolCall
	owner *activity
}

// listFileEdits returns the file tools' edits that c includes, in order.
func (a *attributor) listFileEdits(c change) (edits []fileEdit) {
	path := filepath.Join(a.top, c.Path)
	for _, owner := range a.activities {
		for _, call := range owner.calls {
			written := call.post.file
			if call.post.kind != events.PostToolUse || call.post.resolvedPath != path || written.Hash == "" || !call.running.overlaps(period{a.Since, a.Ended}) {
				continue
			}
			writtenAt := cmp.Or(written.ChangedAt, call.pre.time)
			if writtenAt.After(c.Before.ChangedAt) && !writtenAt.After(c.Time) {
				edits = append(edits, fileEdit{call, owner})
			}
		}
	}
	slices.SortFunc(edits, func(a, b fileEdit) int { return a.post.time.Compare(b.post.time) })
	return edits
}

// splitAtFileEdits divides a change into the edits of file tools, which their hashes identify, and what is between them.
func (a *attributor) splitAtFileEdits(c change) {
	current := c.Before
	since := a.Since
	if c.isIgnored() {
		a.attributeByTime(c, since)
		return
	}
	for _, edit := range a.listFileEdits(c) {
		beforeHash := cmp.Or(edit.post.originalHash, edit.pre.file.Hash)
		if before := c.findVersion(beforeHash); beforeHash != "" && edit.pre.time.After(c.Before.ChangedAt) && before.Hash != current.Hash {
			gap := change{Path: c.Path, HeadBlob: c.HeadBlob, Before: current, After: before, Time: edit.pre.file.ChangedAt}
			if gap.Time.IsZero() || edit.post.originalHash != "" {
				gap.Time = edit.pre.time
				gap.IsTimeUpperBound = true
			}
			a.attributeByTime(gap, since)
			current = before
		}
		after := c.findVersion(edit.post.file.Hash)
		if !after.equal(current) {
			a.addChange(edit.owner, change{Path: c.Path, HeadBlob: c.HeadBlob, Before: current, After: after, Time: edit.post.time, ToolPath: edit.post.file.Path})
		}
		current = after
		since = edit.running.start
	}
	if !current.equal(c.After) {
		c.Before = current
		a.attributeByTime(c, since)
	}
}

// findVersion returns the version with a hash that a hook reported during c. A file tool does not change the mode.
func (c change) findVersion(hash string) version {
	found := version{Exists: true, Hash: hash, Omitted: omittedUnobserved, Mode: 0o644}
	switch hash {
	case events.AbsentHash:
		return version{}
	case c.Before.Hash:
		return c.Before
	case c.After.Hash:
		found = c.After
	}
	for _, known := range []version{c.After, c.Before} {
		if known.Exists && known.Mode.IsRegular() {
			found.Mode = known.Mode
		}
	}
	return found
}

// attributeByTime attributes a change that happened after since to the session that was writing at its time.
func (a *attributor) attributeByTime(c change, since time.Time) {
	c.Time = maxTime(c.Time, since)
	span := period{since, c.Time}
	instant := period{c.Time, c.Time}
	var writers, earlierWriters, inTurn []*activity
	for _, session := range a.activities {
		isInTurn := session.isInOneTurn(instant)
		ranShell := a.hasShellCall(session, span, true)
		switch {
		case c.IsTimeUpperBound && isInTurn && a.hasShellCall(session, span, false), !c.IsTimeUpperBound && a.wasWriting(session, c):
			writers = append(writers, session)
		case ranShell:
			earlierWriters = append(earlierWriters, session)
		case isInTurn && (!c.IsTimeUpperBound || session.isInOneTurn(span)):
			inTurn = append(inTurn, session)
		}
	}
	candidates := slices.Concat(writers, earlierWriters)
	switch {
	case len(candidates) > 1:
		c.Ambiguous = ambiguousConcurrent
	case len(writers) == 1:
		c.Inexact = !writers[0].isInOneTurn(span)
	case len(earlierWriters) == 1:
		c.Ambiguous = ambiguousUndated
	default:
		c.Ambiguous = ambiguousNoCall
		candidates = inTurn
	}
	if c.Ambiguous != "" && c.isIgnored() {
		return // editors and servers write ignored files all the time
	}
	for _, session := range candidates {
		a.addChange(session, c)
	}
}

// hasShellCall reports whether a shell call of session overlaps span. A call is uncertain if it may have been waiting
// for permission.
func (a *attributor) hasShellCall(session *activity, span period, includeUncertain bool) bool {
	return slices.ContainsFunc(session.calls, func(call *toolCall) bool {
		isCertain := call.promptedAt.IsZero() || call.post.duration > 0
		return call.pre.class == transcript.ToolShell && call.isIn(a.top) && call.running.overlaps(span) && (isCertain || includeUncertain)
	})
}

// wasWriting reports whether a shell call, a tool hook, or a file tool on the same path was running at the time of c.
func (a *attributor) wasWriting(session *activity, c change) bool {
	instant := period{c.Time, c.Time}
	path := filepath.Join(a.top, c.Path)
	return a.hasShellCall(session, instant, false) || slices.ContainsFunc(session.calls, func(call *toolCall) bool {
		if !call.hasEnded() {
			return false
		}
		isOwnFile := call.pre.resolvedPath == path
		if isOwnFile && call.post.kind == events.PostToolUse && call.running.covers(instant) && call.post.time.Sub(c.Time) < maxCallOverhead {
			return true
		}
		return (isOwnFile || call.isIn(a.top)) && call.getHookPeriod(path).covers(instant)
	})
}

func (a *attributor) addChange(session *activity, c change) {
	c.Turn = session.findTurnNumber(c.Time)
	a.bySession[session.session] = append(a.bySession[session.session], c)
}

// markMovedUserWork marks the files that a shell call created while it removed someone else's uncommitted file, which it
// may have renamed. earlier holds the session's previous changes.
func markMovedUserWork(changes, earlier []change) {
	lastSeries := map[string]change{}
	for _, series := range mergeChanges(slices.Concat(earlier, changes)) {
		lastSeries[series.Path] = series
	}
	for _, removal := range changes {
		if removal.After.isFile() || !removal.replacesUncommittedContent() {
			continue
		}
		if series := lastSeries[removal.Path]; !series.replacesUncommittedContent() && series.Ambiguous == "" && !series.HoldsUserWork {
			continue // all of its uncommitted content was the session's
		}
		for i, c := range changes {
			if c.After.isFile() && c.ToolPath == "" && (!c.Before.isFile() || c.After.Hash == removal.Before.Hash) {
				changes[i].HoldsUserWork = true
			}
		}
	}
}
