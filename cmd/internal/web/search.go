package web

import (
	"context"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/store"
)

const defaultHitLimit = 50

type searchBody struct {
	Filters   filters
	HasQuery  bool
	IsRanked  bool // the hits are sessions, the most relevant first
	Hits      []store.Hit
	NextLimit int
}

// BuildHitURL returns the link to a hit: to its step with the terms of query highlighted, to its file's changes, or else
// to its turn.
func (b searchBody) BuildHitURL(hit store.Hit, query string) string {
	if b.IsRanked {
		query = joinMatchedWords(hit) // a question has stop words, and other forms of the words that matched
	}
	switch {
	case hit.Step != "":
		return buildURL("session", nil, "id", hit.Session, "agent", hit.Agent, "found", hit.Step, "q", query) + "#found"
	case hit.File != "":
		return buildURL("calls", nil, "id", hit.Session, "file", hit.File)
	}
	return buildURL("session", nil, "id", hit.Session, "turn", hit.Turn)
}

func handleSearch(ctx context.Context, request *requestContext) error {
	getField := func(name string) string { return strings.TrimSpace(request.form.Get(name)) }
	limit := request.parseIntField("limit", defaultHitLimit)
	selected, err := request.parseFilters(ctx, "search", "")
	if err != nil {
		return err
	}
	query := store.SearchRequest{
		Text: getField("q"), Project: selected.Project, Speaker: store.Speaker(getField("role")), Tool: getField("tool"),
		Period: selected.Period, Limit: limit + 1,
	}
	if getField("in") == "files" {
		query.File = query.Text
		query.PartialPath = true
		query.Text = ""
	}
	body := searchBody{Filters: selected, HasQuery: getField("q") != ""}
	body.IsRanked = getField("order") == "relevance" && getField("in") != "files"
	findHits := request.store.Search
	if body.IsRanked {
		findHits = request.rankSessions
	}
	if body.HasQuery {
		hits, err := findHits(ctx, query)
		if err != nil {
			return classifyQueryError(err)
		}
		body.Hits, body.NextLimit = truncateList(hits, limit)
	}
	return renderPage(request, "search", pageData[searchBody]{Title: "Search", Tab: "search", Body: body})
}

// rankSessions answers a search with recall: each session's best passage, the most relevant first.
func (request *requestContext) rankSessions(ctx context.Context, query store.SearchRequest) (hits []store.Hit, err error) {
	results, err := request.store.Recall(ctx, store.RecallRequest{Question: query.Text, Project: query.Project, Period: query.Period, Limit: query.Limit})
	for _, result := range results {
		hits = append(hits, result.Hit)
	}
	return hits, err
}

func joinMatchedWords(hit store.Hit) string {
	var words []string
	for _, part := range hit.SplitSnippet() {
		if word := strings.ToLower(part.Text); part.Matched && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}
