package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
)

type memoryRow struct {
	ID       string             `json:"id"`
	Project  string             `json:"project,omitempty"`
	Category events.Category    `json:"category"`
	Status   store.MemoryStatus `json:"status"`
	Source   string             `json:"source"`
	Time     string             `json:"time,omitempty"`
	Session  string             `json:"session,omitempty"`
	Text     string             `json:"text"`
}

// parseCategory accepts a category in any letter case. Summaries are hookwake's own, and no note can be one.
func parseCategory(name string) (events.Category, error) {
	categories := slices.DeleteFunc(events.Categories(), func(c events.Category) bool { return c == events.SessionSummary })
	category := events.Category(strings.ToUpper(name))
	if name != "" && !slices.Contains(categories, category) {
		return "", fmt.Errorf("invalid category %q: expected one of %v", name, categories)
	}
	return category, nil
}

type listMemoriesInput struct {
	Text              string `json:"text,omitempty" jsonschema:"only memories that contain this text"`
	Category          string `json:"category,omitempty" jsonschema:"PREFERENCE, CONSTRAINT, DECISION, RUNBOOK or TECH_DEBT"`
	IncludeCandidates bool   `json:"include_candidates,omitempty" jsonschema:"also list unconfirmed findings"`
	projectInput
	pageInput
}

func listMemories(ctx context.Context, c caller, input listMemoriesInput) (string, error) {
	project, projectErr := c.selectProject(input.Project)
	category, categoryErr := parseCategory(input.Category)
	r, rangeErr := input.parseRange(50)
	if err := errors.Join(projectErr, categoryErr, rangeErr); err != nil {
		return "", err
	}
	filter := store.MemoryFilter{Project: project, Exact: project == c.project, Category: category, Text: input.Text, Limit: r.getQueryLimit()}
	if !input.IncludeCandidates {
		filter.Statuses = []store.MemoryStatus{store.Confident, store.Kept}
	}
	memories, err := c.store.ListMemories(ctx, filter)
	return formatList(r, skipItems(memories, r.offset), func(m store.Memory) memoryRow {
		return memoryRow{
			ID: m.ID, Project: c.formatProject(m.Project), Category: m.Category, Status: m.Status, Source: m.Source,
			Time: display.FormatTime(m.Time), Session: m.Session, Text: quoteText(m.Text, maxFieldLength),
		}
	}), err
}

type addMemoryInput struct {
	Text     string `json:"text" jsonschema:"at most 1,000 characters"`
	Category string `json:"category,omitempty" jsonschema:"PREFERENCE, CONSTRAINT, DECISION (the default), RUNBOOK or TECH_DEBT"`
}

func addMemory(ctx context.Context, c caller, input addMemoryInput) (string, error) {
	category, err := parseCategory(input.Category)
	if err != nil {
		return "", err
	}
	distrustReason, err := c.findDistrustReason(ctx)
	if err != nil {
		return "", err
	}
	finding := events.Finding{Category: cmp.Or(category, events.Decision), Text: input.Text, Confident: distrustReason == ""}
	memory, err := c.client.AddAgentMemory(ctx, c.project, c.session.ID, finding)
	if err != nil {
		return "", err
	}
	id := plain.ShortID(memory.ID)
	switch memory.Status {
	case store.Dropped:
		return fmt.Sprintf("The user has dropped this memory (%s), so later sessions are not told it.", id), nil
	case store.Candidate:
		reason := cmp.Or(distrustReason, "another rule on the same subject takes precedence")
		return fmt.Sprintf("Saved %s as a candidate, because %s. Later sessions are told it only if the user keeps it.", id, reason), nil
	}
	return fmt.Sprintf("Saved %s. Its status is %s, so it goes into this project's briefing.", id, memory.Status), nil
}
