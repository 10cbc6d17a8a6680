package web

import (
	"context"

	"github.com/hookwake/hookwake/store"
)

// maxProjectLinks is how many projects are linked above a list. The project field suggests all of them.
const maxProjectLinks = 10

type sessionsBody struct {
	Filters      filters
	ProjectLinks []projectOption
	Sessions     []pricedSession
	NextLimit    int // limit parameter of the "Show more" link, or 0
}

func handleSessions(ctx context.Context, request *requestContext) error {
	limit := request.parseIntField("limit", defaultListLimit)
	selected, err := request.parseFilters(ctx, "filters", "")
	if err != nil {
		return err
	}
	found, err := request.store.ListSessions(ctx, store.SessionFilter{Project: selected.Project, Period: selected.Period, Limit: limit + 1})
	if err != nil {
		return err
	}
	found, nextLimit := truncateList(found, limit)
	body := sessionsBody{Filters: selected, ProjectLinks: selected.Projects, Sessions: request.addCosts(found), NextLimit: nextLimit}
	if len(found) > 0 {
		body.ProjectLinks, _ = truncateList(selected.Projects, maxProjectLinks)
	}
	return renderPage(request, "sessions", pageData[sessionsBody]{Title: "Sessions", Tab: "sessions", Live: true, Body: body})
}
