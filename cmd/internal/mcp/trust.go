package mcp

import (
	"context"

	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/triage/score"
)

// maxJoinedTurnCount is how many earlier turns are read, since a prompt that is typed while tools run continues one.
const maxJoinedTurnCount = 10

// findDistrustReason returns why a note of the caller's current turn may repeat outside text, or "" if it cannot.
func (c caller) findDistrustReason(ctx context.Context) (string, error) {
	if !c.session.State.Live() {
		return "hookwake is not recording this session, and so cannot tell what this turn has read", nil
	}
	entries, err := c.listRecentEntries(ctx)
	if err != nil {
		return "", err
	}
	// The note is judged as triage would judge it in a reply.
	messages := score.ExtractMessages(append(entries, transcript.Entry{Kind: transcript.Reply, Text: "note"}))
	if messages[len(messages)-1].Untrusted {
		return "this turn has read outside text: the web, another MCP server or quoted history", nil
	}
	return "", nil
}

// listRecentEntries returns the main thread's last turns, followed by what subagents have done in the current one.
func (c caller) listRecentEntries(ctx context.Context) (entries []transcript.Entry, err error) {
	turnStartedAt := c.session.Activity.TurnStartedAt
	callingAgent := c.session.Activity.PendingCalls[c.callID].Agent
	for _, agent := range append([]string{""}, c.session.Subagents()...) {
		thread := c.session.Threads[agent]
		// The caller's own thread counts whole, because a subagent can run for longer than a turn.
		isWhole := agent == "" || agent == callingAgent
		if !isWhole && !thread.End.IsZero() && thread.End.Before(turnStartedAt) {
			continue
		}
		request := store.TimelineRequest{Session: c.session.ID, Agent: agent, Collapsed: true}
		if agent == "" && thread != nil {
			request.Turn = max(0, thread.Turns-maxJoinedTurnCount)
		}
		timeline, err := c.store.GetTimeline(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, entry := range timeline.Entries {
			if isWhole || !entry.Time.Before(turnStartedAt) {
				entries = append(entries, entry.Entry)
			}
		}
	}
	return entries, nil
}
