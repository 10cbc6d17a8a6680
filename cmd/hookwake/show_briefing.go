package main

import (
	"context"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
)

// receivedBriefing is the last briefing that a session received, as `show` prints it.
type receivedBriefing struct {
	events.BriefingManifest
	// Texts has the text of each of MemoryIDs that has not been erased since.
	Texts map[string]string `json:"texts,omitempty"`
}

func loadReceivedBriefing(ctx context.Context, c connection, session store.Detail) (receivedBriefing, error) {
	briefing := receivedBriefing{BriefingManifest: session.Briefing}
	if len(briefing.MemoryIDs) == 0 {
		return briefing, nil
	}
	memories, err := c.store.ListMemories(ctx, store.MemoryFilter{Project: session.Project, Exact: true, Statuses: store.MemoryStatuses()})
	if err != nil {
		return receivedBriefing{}, err
	}
	briefing.Texts = map[string]string{}
	for _, memory := range memories {
		for _, id := range memory.IDs() {
			if slices.Contains(briefing.MemoryIDs, id) {
				briefing.Texts[id] = memory.Text
			}
		}
	}
	return briefing, nil
}

// formatLines returns the counts and then a line for each item, or "" if the session received no briefing.
func (b receivedBriefing) formatLines() string {
	lines := []string{b.Summarize()}
	for _, id := range b.MemoryIDs {
		text, exists := b.Texts[id]
		if !exists {
			text = "(forgotten)"
		}
		lines = append(lines, "memory "+plain.ShortID(id)+": "+plain.TruncateLine(text, maxShownTextLength))
	}
	for _, id := range b.SessionIDs {
		lines = append(lines, "session "+plain.ShortID(id))
	}
	return strings.Join(lines, "\n")
}
