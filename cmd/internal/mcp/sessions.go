package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events/idprefix"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

const (
	// maxEntryCount is how many entries one page can have, which bounds its query.
	maxEntryCount = 200
	// maxSummaryCount is how many files and subagents the first page of a session names.
	maxSummaryCount = 15
)

type sessionRow struct {
	Session      string   `json:"session"`
	IsCaller     bool     `json:"is_this_session,omitempty"`
	Title        string   `json:"title"`
	Project      string   `json:"project,omitempty"`
	Branch       string   `json:"branch,omitempty"`
	State        string   `json:"state"`
	Started      string   `json:"started,omitempty"`
	Updated      string   `json:"updated,omitempty"`
	Prompts      int      `json:"prompts"`
	FilesChanged int      `json:"files_changed,omitempty"`
	Files        []string `json:"files,omitempty"`
	Agents       []string `json:"agents,omitempty"`
}

func (c caller) newSessionRow(s store.Session) sessionRow {
	return sessionRow{
		Session: s.ID, IsCaller: s.ID == c.session.ID, Title: quoteText(s.Title, maxNameLength), Project: c.formatProject(s.Project),
		Branch: quoteText(s.Branch, maxNameLength), State: display.FormatState(s),
		Started: display.FormatTime(s.Started), Updated: display.FormatTime(s.Updated), Prompts: s.Prompts,
	}
}

type listSessionsInput struct {
	filterInput
	pageInput
}

func listSessions(ctx context.Context, c caller, input listSessionsInput) (string, error) {
	filter, filterErr := c.parseFilter(input.filterInput)
	r, rangeErr := input.parseRange(20)
	if err := errors.Join(filterErr, rangeErr); err != nil {
		return "", err
	}
	filter.Limit = r.getQueryLimit()
	sessions, err := c.store.ListSessions(ctx, filter)
	return formatList(r, skipItems(sessions, r.offset), c.newSessionRow), err
}

// resolveSession looks only among the sessions that the caller may see, so that not even an error names another.
func (c caller) resolveSession(ctx context.Context, name string) (store.Detail, error) {
	filter, err := c.parseFilter(filterInput{})
	if err != nil {
		return store.Detail{}, err
	}
	if name == "last" {
		filter.Project = c.project
		filter.Limit = 2 // one may be the caller's
	} else {
		filter.IDPrefix = name
	}
	sessions, err := c.store.ListSessions(ctx, filter)
	if err != nil {
		return store.Detail{}, err
	}
	isOtherOfProject := func(s store.Session) bool { return s.ID != c.session.ID && s.Project == c.project }
	if index := slices.IndexFunc(sessions, isOtherOfProject); name == "last" && index >= 0 {
		name = sessions[index].ID
	}
	session, err := idprefix.Find(sessions, name, func(s store.Session) string { return s.ID })
	if errors.Is(err, idprefix.ErrNoMatch) {
		return store.Detail{}, fmt.Errorf("session %q %w; %s lists those that are visible", name, store.ErrNotFound, listSessionsTool)
	}
	if err != nil {
		return store.Detail{}, fmt.Errorf("session %w", err)
	}
	return c.store.GetSession(ctx, session.ID)
}

type getSessionInput struct {
	Session string `json:"session" jsonschema:"an id, a unique prefix of one, or last for this project's previous session"`
	Turn    uint16 `json:"turn,omitempty" jsonschema:"start at this turn of the main conversation"`
	Agent   string `json:"agent,omitempty" jsonschema:"read this subagent instead of the main conversation"`
	Full    bool   `json:"full,omitempty" jsonschema:"include tool output and edits"`
	Cursor  string `json:"cursor,omitempty" jsonschema:"from the end of the previous page"`
}

// entryCursor is a position in a thread, and a part of that entry's text.
type entryCursor struct{ position, part uint32 }

func (c entryCursor) String() string { return fmt.Sprintf("%d:%d", c.position, c.part) }

type entryRow struct {
	Turn        int             `json:"turn,omitempty"`
	Kind        transcript.Kind `json:"kind"`
	Time        string          `json:"time,omitempty"`
	Tool        string          `json:"tool,omitempty"`
	Failed      bool            `json:"failed,omitempty"`
	IsContinued bool            `json:"continued,omitempty"` // the text continues that of the previous row
	Text        string          `json:"text"`
}

func getSession(ctx context.Context, c caller, input getSessionInput) (string, error) {
	var start entryCursor
	if _, err := fmt.Sscanf(input.Cursor, "%d:%d", &start.position, &start.part); input.Cursor != "" && err != nil {
		return "", newCursorError(input.Cursor)
	}
	detail, err := c.resolveSession(ctx, input.Session)
	if err != nil {
		return "", err
	}
	agent, err := detail.ResolveAgent(input.Agent)
	if err != nil {
		return "", err
	}
	request := store.TimelineRequest{Session: detail.ID, Agent: agent, From: new(int(start.position)), Limit: maxEntryCount, Collapsed: !input.Full}
	if input.Cursor == "" && agent == "" && input.Turn > 0 {
		request.From = nil
		request.Turn = int(input.Turn)
	}
	timeline, err := c.store.GetTimeline(ctx, request)
	if err != nil {
		return "", err
	}
	if request.Turn > 0 && len(timeline.Entries) == 0 && detail.State != store.Archived {
		return "", fmt.Errorf("session %s has no turn %d", detail.ID, request.Turn)
	}
	var p page
	if input.Cursor == "" {
		summary, err := c.summarizeSession(ctx, detail)
		if err != nil {
			return "", err
		}
		p.addRow(summary, "")
	}
	addEntries(&p, timeline, start, input.Full)
	return p.String(), nil
}

func (c caller) summarizeSession(ctx context.Context, detail store.Detail) (sessionRow, error) {
	row := c.newSessionRow(detail.Session)
	agents := detail.Subagents()
	row.Agents = agents[:min(len(agents), maxSummaryCount)]
	files, err := c.store.ListChangedFiles(ctx, detail.ID)
	row.FilesChanged = len(files)
	for _, file := range files[:min(len(files), maxSummaryCount)] {
		row.Files = append(row.Files, quoteText(detail.RelativePath(file.Path), maxNameLength))
	}
	return row, err
}

// addEntries adds the timeline's entries from start until the page is full. A long entry takes several rows.
func addEntries(p *page, timeline store.Timeline, start entryCursor, isFull bool) {
	nextPosition := timeline.Total
	for _, entry := range timeline.Entries {
		nextPosition = entry.Position + 1
		if entry.Kind == transcript.Injected && !isFull {
			continue
		}
		cursor := entryCursor{position: uint32(entry.Position)}
		for part := range slices.Chunk([]rune(formatEntryText(entry.Entry)), maxFieldLength) {
			row := entryRow{Turn: entry.Turn, Kind: entry.Kind, Tool: quoteText(entry.Tool, maxNameLength), Failed: entry.Failed, IsContinued: cursor.part > 0, Text: string(part)}
			if entry.StartsTurn() {
				row.Time = display.FormatTime(entry.Time)
			}
			isOnEarlierPage := cursor.position == start.position && cursor.part < start.part
			if !isOnEarlierPage && !p.addRow(row, cursor.String()) {
				return
			}
			cursor.part++
		}
	}
	if nextPosition < timeline.Total {
		p.nextCursor = entryCursor{position: uint32(nextPosition)}.String()
	}
}

func formatEntryText(entry transcript.Entry) string {
	text := entry.Text
	if entry.Old != "" {
		text += "\nReplaced:\n" + entry.Old + "\nWith:"
	}
	if entry.New != "" {
		text += "\n" + entry.New
	}
	if text == "" && entry.Kind == transcript.ToolCall {
		return "(no arguments)"
	}
	return display.SanitizeText(text)
}
