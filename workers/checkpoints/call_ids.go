package checkpoints

import (
	"slices"
	"strconv"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

// assignCallIDs sets the callID of the tool events whose coding agent gives none. steps are sorted by time. A call gets
// the id of the first call of the transcript that was waiting for that tool, so that its result is found, and the end
// of a call gets the id of the oldest equal one.
func assignCallIDs(steps []hookStep, entries []store.Entry, resultTimes map[string]time.Time) {
	unassigned := slices.DeleteFunc(slices.Clone(entries), func(entry store.Entry) bool { return entry.Kind != transcript.ToolCall })
	var open []hookStep
	for i := range steps {
		step := &steps[i]
		if step.tool == "" || step.callID != "" {
			continue
		}
		hasEnded := func(callID string) bool {
			resultTime, hasResult := resultTimes[callID]
			return hasResult && resultTime.UnixMilli() < step.time.UnixMilli()
		}
		step.callID = "step-" + strconv.Itoa(i)
		switch step.kind {
		case events.PreToolUse:
			index := slices.IndexFunc(unassigned, func(call store.Entry) bool {
				return call.Tool == step.tool && !call.Time.After(step.time) && !hasEnded(call.CallID)
			})
			if index >= 0 {
				step.callID = unassigned[index].CallID
				unassigned = slices.Delete(unassigned, index, index+1)
			}
			open = append(open, *step)
		case events.PostToolUse, events.PostToolUseFailure:
			// A call that was denied has no end of its own, and must not take that of a later attempt.
			open = slices.DeleteFunc(open, func(pre hookStep) bool { return hasEnded(pre.callID) })
			if index := slices.IndexFunc(open, func(pre hookStep) bool { return pre.signature == step.signature }); index >= 0 {
				step.callID = open[index].callID
				open = slices.Delete(open, index, index+1)
			}
		}
	}
}
