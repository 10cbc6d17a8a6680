package projection

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/store"
)

// findCaller prefers the session whose process is the server's closest ancestor. Some model providers number their
// calls, so sessions of different projects can wait for the same id.
func (v view) findCaller(ref store.CallRef) (store.Detail, error) {
	var callers []store.Detail
	for _, listed := range v.selectListings(store.SessionFilter{Live: true}) {
		detail := v.loadDetail(v.findSessionKey(listed.id))
		if detail.Host == ref.Host && isCaller(detail, ref) {
			callers = append(callers, detail)
		}
	}
	for _, pid := range ref.AncestorPIDs {
		if index := slices.IndexFunc(callers, func(caller store.Detail) bool { return caller.AgentProcess.PID == pid }); index >= 0 {
			return callers[index], nil
		}
	}
	if len(callers) != 1 {
		return store.Detail{}, fmt.Errorf("the session of tool call %q was %w", ref.CallID, store.ErrNotFound)
	}
	return callers[0], nil
}

// isCaller reports whether a session waits for the call. Without an id, that is any call of the MCP server by the
// process that started the server.
func isCaller(detail store.Detail, ref store.CallRef) bool {
	if ref.CallID != "" {
		_, isPending := detail.Activity.PendingCalls[ref.CallID]
		return isPending
	}
	if !slices.Contains(ref.AncestorPIDs, detail.AgentProcess.PID) {
		return false
	}
	for _, call := range detail.Activity.PendingCalls {
		if strings.Contains(call.Tool, source.MCPServerName) {
			return true
		}
	}
	return false
}
