package store

import (
	"cmp"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
)

// Lifecycle says whether a session is open, and in which process. The relay and the projection both advance it with
// ApplyHook. The projection also tracks the turn, which divides an open session into Idle, Working and Waiting.
type Lifecycle struct {
	Open        bool
	CloseReason string
	Process     events.Process
	Location    events.SessionLocation
}

// Transition says what a hook event did to a Lifecycle. One event can both open and close a session.
type Transition struct {
	Opened bool
	// Restarted is set with Opened if the coding agent reported a start or a resume.
	Restarted bool
	Closed    bool
}

// ApplyHook returns the state after a hook event.
func (l Lifecycle) ApplyHook(event events.Event, hook source.HookEvent) (Lifecycle, Transition) {
	capture := cmp.Or(event.Capture, &events.Capture{})
	var transition Transition
	transition.Restarted = event.Kind == events.SessionStart && hook.StartReason != source.StartCompacted
	transition.Opened = transition.Restarted || !l.Open && l.isReopenedBy(event.Kind, capture.AgentProcess)
	if transition.Opened {
		l = Lifecycle{Open: true, Location: capture.Location}
	}
	if capture.AgentProcess.PID != 0 {
		l.Process = capture.AgentProcess
	}
	if event.Kind == events.SessionEnd && l.Open {
		transition.Closed = true
		l = l.Close(hook.EndReason)
	}
	return l, transition
}

// Close returns the state after the session has ended, or has been abandoned.
func (l Lifecycle) Close(reason string) Lifecycle {
	l.Open = false
	l.CloseReason = cmp.Or(reason, events.ReasonOther)
	return l
}

// isReopenedBy reports whether an event opens a session that is not open. A late event after SessionEnd does not,
// unless it comes from another process, which has the session open too.
func (l Lifecycle) isReopenedBy(kind events.Kind, sender events.Process) bool {
	if kind == events.SessionStart || kind == events.UserPromptSubmit {
		return true
	}
	if sender.PID != 0 && l.Process.PID != 0 && sender.PID != l.Process.PID {
		return true
	}
	return l.CloseReason == "" || l.CloseReason == events.ReasonProcessExited || l.CloseReason == events.ReasonInactive
}
