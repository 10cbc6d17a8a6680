package mcp

import (
	"context"
	"errors"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/store"
)

// passageSize is larger than a terminal's, so that an agent seldom needs a second call.
const passageSize = 1500

type hitRow struct {
	Session string        `json:"session"`
	Title   string        `json:"title,omitempty"`
	Project string        `json:"project,omitempty"`
	Time    string        `json:"time,omitempty"`
	Turn    int           `json:"turn,omitempty"`
	Agent   string        `json:"agent,omitempty"`
	Score   float64       `json:"score,omitempty"`
	Role    store.Speaker `json:"role,omitempty"`
	Tool    string        `json:"tool,omitempty"`
	File    string        `json:"file,omitempty"`
	Snippet string        `json:"snippet"`
}

func (c caller) newHitRow(hit store.Hit) hitRow {
	return hitRow{
		Session: hit.Session, Project: c.formatProject(hit.Project), Time: display.FormatTime(hit.Time), Turn: hit.Turn, Agent: hit.Agent,
		Role: hit.Speaker, Tool: quoteText(hit.Tool, maxNameLength), File: quoteText(hit.File, maxNameLength), Snippet: quoteText(hit.Snippet, maxFieldLength),
	}
}

// formatProject returns "" for the caller's own project, which rows need not repeat.
func (c caller) formatProject(project string) string {
	if project == c.project {
		return ""
	}
	return quoteText(project, maxNameLength)
}

type recallInput struct {
	Question string `json:"question" jsonschema:"include the specific words: an error message, a file, a function, a date"`
	filterInput
	pageInput
}

func recallSessions(ctx context.Context, c caller, input recallInput) (string, error) {
	filter, filterErr := c.parseFilter(input.filterInput)
	r, rangeErr := input.parseRange(5)
	if err := errors.Join(filterErr, rangeErr); err != nil {
		return "", err
	}
	results, err := c.store.Recall(ctx, store.RecallRequest{
		Question: input.Question, Project: filter.Project, Period: filter.Period, ExcludedSession: c.session.ID,
		SnippetSize: passageSize, Offset: r.offset, Limit: r.limit + 1,
	})
	return formatList(r, results, func(result store.RankedSession) hitRow {
		row := c.newHitRow(result.Hit)
		row.Title = quoteText(result.Title, maxNameLength)
		row.Score = result.Score
		return row
	}), err
}

type searchInput struct {
	Query string        `json:"query,omitempty" jsonschema:"words, and phrases in double quotes; all must be in one step"`
	File  string        `json:"file,omitempty" jsonschema:"the end of a file's path, instead of query"`
	Role  store.Speaker `json:"role,omitempty" jsonschema:"only text from: user, assistant, tool or client"`
	Tool  string        `json:"tool,omitempty" jsonschema:"only the calls and results of this tool"`
	filterInput
	pageInput
}

func searchEntries(ctx context.Context, c caller, input searchInput) (string, error) {
	if (input.Query == "") == (input.File == "") {
		return "", errors.New("expected either query or file")
	}
	filter, filterErr := c.parseFilter(input.filterInput)
	r, rangeErr := input.parseRange(20)
	if err := errors.Join(filterErr, rangeErr); err != nil {
		return "", err
	}
	hits, err := c.store.Search(ctx, store.SearchRequest{
		Text: input.Query, File: input.File, Speaker: input.Role, Tool: input.Tool, Project: filter.Project, Period: filter.Period,
		ExcludedSession: c.session.ID, Limit: r.getQueryLimit(),
	})
	return formatList(r, skipItems(hits, r.offset), c.newHitRow), err
}
