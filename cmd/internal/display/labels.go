package display

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

// FormatTime returns t to the minute in the local time zone, or "" for the zero time.
func FormatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04")
}

// FormatState returns a session's state, or its outcome if it closed with one other than done.
func FormatState(s store.Session) string {
	if s.State == store.Closed && s.Outcome != events.Done {
		return string(s.Outcome)
	}
	return string(s.State)
}

// HookNote is one hook's decision and remarks on a tool call.
type HookNote struct {
	Hook    string
	Action  string // continue, ask or deny
	Remarks []string
}

// Stopped reports whether the guard denied the call or asked about it.
func (n HookNote) Stopped() bool { return n.Action == "deny" || n.Action == "ask" }

func (n HookNote) String() string {
	return strings.Join(append([]string{n.Hook + ": " + n.Action}, n.Remarks...), ", ")
}

// ParseHookNotes returns the hooks' outputs for a tool call, in the order in which the hooks ran.
func ParseHookNotes(e store.Entry) []HookNote {
	var notes []HookNote
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(e.Outputs))) {
		output := gjson.ParseBytes(e.Outputs[name])
		note := HookNote{Hook: name, Action: output.Get("action").Str}
		for _, violation := range output.Get("safety_check.violations").Array() {
			note.Remarks = append(note.Remarks, violation.Get("rule").Str+" ("+violation.Get("reason").Str+")")
		}
		for _, list := range []string{"recommendations", "warnings", "follow_ups"} {
			for _, remark := range output.Get(list).Array() {
				note.Remarks = append(note.Remarks, remark.String())
			}
		}
		notes = append(notes, note)
	}
	return notes
}

// FormatRunResult returns a short label for the result of an auto-actions run.
func FormatRunResult(run store.Run) string {
	switch {
	case run.Error != "":
		return "failed"
	case run.HoldReason != "":
		return "held"
	case len(run.Blockers) > 0:
		return "not committed"
	case len(run.Done) == 0:
		return "nothing to do"
	}
	return "done"
}
