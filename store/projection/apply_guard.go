package projection

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/store"
)

const maxStoppedCalls = 3

// listViolations returns the guard's findings in an event, if its verdict was decision.
func listViolations(event events.Event, decision string) []gjson.Result {
	if !event.Capture.HasGuardDecision(decision) {
		return nil
	}
	return gjson.GetBytes(event.Capture.GuardOutput(), `safety_check.violations.#(decision=="`+decision+`")#`).Array()
}

// formatGuardReason says why the guard asked about a call, or returns "".
func formatGuardReason(event events.Event) string {
	var reasons []string
	for _, violation := range listViolations(event, "ask") {
		reasons = append(reasons, "hookwake guard, rule "+violation.Get("rule").Str+": "+violation.Get("reason").Str)
	}
	return truncateText(strings.Join(reasons, "\n"), maxPromptLength)
}

// recordStoppedCall adds a call that the guard denied to the lists for the turn's alert and the session's.
func (s *session) recordStoppedCall(event events.Event, hook source.HookEvent) {
	violations := listViolations(event, "deny")
	if len(violations) == 0 {
		return
	}
	text := plain.TruncateLine(truncateText(hook.Call.Tool+": "+hook.Call.Text, maxPromptLength), maxNameLength) + " (" + truncateText(violations[0].Get("rule").Str, maxNameLength) + ")"
	for _, stopped := range []*store.StoppedCalls{&s.Internal.StoppedInTurn, &s.Internal.StoppedInActivation} {
		stopped.Count++
		stopped.Latest = appendBounded(slices.Clone(stopped.Latest), text, maxStoppedCalls)
	}
}
