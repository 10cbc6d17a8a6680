package checkpoints

import (
	"cmp"
	"slices"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

const (
	// maxCallOverhead covers the hooks and the process start that a call's reported duration leaves out.
	maxCallOverhead = time.Second
	// While the transcript does not say when a call's hooks ended, they are assumed to write the call's own file for
	// at most ownFileHookTimeout, and other files for at most anyFileHookTimeout.
	ownFileHookTimeout = 10 * time.Second
	anyFileHookTimeout = 2 * time.Second
)

// period is the time from start to end, inclusive.
type period struct{ start, end time.Time }

func (p period) overlaps(other period) bool {
	return !p.start.After(other.end) && !other.start.After(p.end)
}

func (p period) covers(other period) bool {
	return !p.start.After(other.start) && !p.end.Before(other.end)
}

// hookStep is what attribution uses of a hook event.
type hookStep struct {
	kind          events.Kind
	time          time.Time
	top           string // the work tree that the session was in
	agent, callID string
	tool          string
	signature     uint64 // see source.ComputeCallSignature
	class         transcript.ToolClass
	duration      time.Duration
	file          events.FileState
	resolvedPath  string        // file.Path without symbolic links
	otherFiles    []writtenFile // of a call that writes several
	isDenied      bool          // by the guard
	isUnconfirmed bool          // the transcript may have no result under callID
	originalHash  string        // what an edit read, if that differs from the file at PreToolUse
	needsInput    bool
	hasBackground bool
}

// writtenFile is a file of a call, with its path without symbolic links.
type writtenFile struct {
	events.FileState
	resolvedPath string
}

// splitByFile returns a step for each file of a call, by a key that tells them apart.
func (s hookStep) splitByFile(yield func(key string, step hookStep) bool) {
	if !yield(s.callID, s) || s.class != transcript.ToolFileWrite {
		return
	}
	for _, file := range s.otherFiles {
		s.file = file.FileState
		s.resolvedPath = file.resolvedPath
		if !yield(s.callID+" "+file.Path, s) {
			return
		}
	}
}

// toolCall is a call of a tool that can write files.
type toolCall struct {
	pre, post  hookStep // post is zero if no hook reported the end
	running    period
	hooksEnd   time.Time // the latest time at which its PostToolUse hooks can have ended
	hasResult  bool      // hooksEnd is the time of the result in the transcript
	promptedAt time.Time // when a permission prompt was reported during the call
}

func (c *toolCall) hasEnded() bool { return c.post.kind != "" }

func (c *toolCall) isIn(top string) bool { return c.pre.top == top || c.post.top == top }

// getHookPeriod returns when the call's PostToolUse hooks can have written path.
func (c *toolCall) getHookPeriod(path string) period {
	hooks := period{c.post.time, c.hooksEnd}
	if c.hasResult {
		return hooks
	}
	timeout := anyFileHookTimeout
	if c.pre.resolvedPath == path {
		timeout = ownFileHookTimeout
	}
	hooks.end = minTime(hooks.end, hooks.start.Add(timeout))
	return hooks
}

// activity is when one session could write files.
type activity struct {
	session string
	turns   []period
	calls   []*toolCall
	entries []store.Entry // the end of the main thread
}

// buildActivity combines a session's hook events with its transcript. What is still running at end is taken to end then.
func buildActivity(session string, steps []hookStep, entries []store.Entry, end time.Time) *activity {
	a := &activity{session: session}
	resultTimes := map[string]time.Time{}
	steps = slices.Clone(steps)
	for _, entry := range entries {
		if entry.Agent == "" {
			a.entries = append(a.entries, entry)
		}
		switch {
		case entry.Kind == transcript.ToolResult:
			resultTimes[entry.CallID] = entry.Time
		case (entry.Kind == transcript.Interrupt || entry.Kind == transcript.Failure) && entry.Agent == "":
			steps = append(steps, hookStep{kind: events.Stop, time: entry.Time}) // a hook may not report it
		}
	}
	slices.SortStableFunc(steps, func(a, b hookStep) int { return a.time.Compare(b.time) })
	assignCallIDs(steps, entries, resultTimes)
	a.turns = findTurns(steps, end)
	a.calls = pairCalls(steps)
	for _, call := range a.calls {
		call.setPeriods(steps, resultTimes[call.pre.callID], end)
	}
	return a
}

// findTurns extends a turn that left a background task running until the next turn ends.
func findTurns(steps []hookStep, end time.Time) (turns []period) {
	isOpen := false
	for _, step := range steps {
		switch {
		case step.agent != "":
		case !isOpen && (step.kind == events.UserPromptSubmit || step.kind == events.PreToolUse):
			turns = append(turns, period{step.time, end})
			isOpen = true
		case isOpen && step.endsTurn() && !step.hasBackground:
			turns[len(turns)-1].end = step.time
			isOpen = false
		}
	}
	return turns
}

func (s hookStep) endsTurn() bool {
	return s.agent == "" && (s.kind == events.Stop || s.kind == events.StopFailure || s.kind == events.SessionEnd)
}

func mayWrite(class transcript.ToolClass) bool {
	return class == transcript.ToolShell || class == transcript.ToolFileWrite || class == transcript.ToolMCP || class == transcript.ToolOther
}

func pairCalls(steps []hookStep) (calls []*toolCall) {
	openCalls := map[string]*toolCall{}
	for _, step := range steps {
		switch step.kind {
		case events.Notification:
			for _, call := range openCalls {
				if step.needsInput {
					call.promptedAt = step.time
				}
			}
		case events.PreToolUse:
			for key, step := range step.splitByFile {
				isRepeated := openCalls[key] != nil && step.callID != ""
				if mayWrite(step.class) && !isRepeated && (!step.isDenied || !step.isUnconfirmed) {
					openCalls[key] = &toolCall{pre: step}
					calls = append(calls, openCalls[key])
				}
			}
		case events.PostToolUse, events.PostToolUseFailure:
			for key, step := range step.splitByFile {
				call := openCalls[key]
				if call == nil && mayWrite(step.class) {
					call = &toolCall{pre: step}
					call.pre.time = step.time.Add(-step.duration)
					call.pre.file = events.FileState{}
					calls = append(calls, call)
				}
				if call != nil {
					call.post = step
					if step.originalHash == call.pre.file.Hash {
						call.post.originalHash = ""
					}
				}
				delete(openCalls, key)
			}
		}
	}
	return calls
}

func (c *toolCall) setPeriods(steps []hookStep, resultTime, end time.Time) {
	findNextTime := func(after time.Time, matches func(hookStep) bool) time.Time {
		first, _ := slices.BinarySearchFunc(steps, after.Add(time.Nanosecond), func(step hookStep, at time.Time) int { return step.time.Compare(at) })
		if i := slices.IndexFunc(steps[first:], matches); i >= 0 {
			return steps[first+i].time
		}
		return end
	}
	if !c.hasEnded() {
		// It was denied or interrupted, or is still running.
		turnEnd := findNextTime(c.pre.time, func(step hookStep) bool {
			// An edit that did not apply may have no result, but has ended when its thread makes another call.
			followsEdit := c.pre.isUnconfirmed && c.pre.class == transcript.ToolFileWrite && step.kind == events.PreToolUse &&
				step.agent == c.pre.agent && step.callID != c.pre.callID
			return followsEdit || step.endsTurn() && !step.hasBackground
		})
		c.running = period{c.pre.time, cmp.Or(resultTime, turnEnd)}
		return
	}
	c.running = period{c.pre.time, c.post.time}
	if c.post.duration > 0 {
		// The rest of the time since PreToolUse was spent at a permission prompt.
		c.running.start = maxTime(c.pre.time, c.post.time.Add(-c.post.duration-maxCallOverhead))
	}
	// The coding agent writes the result once the hooks have ended. A provisional result has the hook's own time.
	c.hasResult = resultTime.UnixMilli() > c.post.time.UnixMilli()
	c.hooksEnd = resultTime
	if !c.hasResult {
		c.hooksEnd = findNextTime(c.post.time, func(step hookStep) bool { return step.agent == c.pre.agent && step.kind != events.Notification })
	}
}

// isInOneTurn reports whether a single turn covers all of span.
func (a *activity) isInOneTurn(span period) bool {
	return slices.ContainsFunc(a.turns, func(turn period) bool { return turn.covers(span) })
}

// findTurnNumber returns the number that `show` gives the turn at a time.
func (a *activity) findTurnNumber(at time.Time) int {
	number := 1
	for i, entry := range a.entries {
		if i == 0 || !entry.Time.After(at) {
			number = max(number, entry.Turn)
		}
	}
	return number
}

func minTime(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func maxTime(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
