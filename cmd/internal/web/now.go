package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/pricing"
)

const (
	recentSessionCount = 8
	defaultListLimit   = 100 // rows in a list unless the limit parameter is set
)

// pricedSession is a row in a session list.
type pricedSession struct {
	store.Session
	Cost pricing.Cost
}

func (request *requestContext) addCosts(sessions []store.Session) []pricedSession {
	all := make([]pricedSession, len(sessions))
	prices := request.Settings().Prices
	for i, s := range sessions {
		all[i] = pricedSession{s, prices.ComputeCost(s.Models)}
	}
	return all
}

// sessionCard is a live session on the Now page.
type sessionCard struct {
	store.Detail
	Cost pricing.Cost
	// These are set only if remote answers are on.
	Requests    []requestForm
	TakesPrompt bool
}

// CurrentCall returns the newest unfinished tool call, or nil.
func (c sessionCard) CurrentCall() *store.Call {
	if len(c.Activity.PendingCalls) == 0 {
		return nil
	}
	return new(slices.MaxFunc(slices.Collect(maps.Values(c.Activity.PendingCalls)), func(a, b store.Call) int { return cmp.Compare(a.Seq, b.Seq) }))
}

type nowBody struct {
	Waiting, Idle, Working []sessionCard
	Recent                 []pricedSession
}

func handleNow(ctx context.Context, request *requestContext) error {
	live, err := request.store.ListSessions(ctx, store.SessionFilter{Live: true})
	if err != nil {
		return err
	}
	recent, err := request.store.ListSessions(ctx, store.SessionFilter{Limit: len(live) + recentSessionCount})
	if err != nil {
		return err
	}
	// Sort by start time, so that the order of the cards is stable across events.
	slices.SortFunc(live, func(a, b store.Session) int { return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(a.ID, b.ID)) })
	openRequests := request.Home.Exchange().ListOpenRequests()
	cards := map[store.State][]sessionCard{}
	for _, s := range request.addCosts(live) {
		detail, err := request.store.GetSession(ctx, s.ID)
		if err != nil && !errors.Is(err, store.ErrNotFound) { // it may have been forgotten just now
			return err
		}
		card := sessionCard{Detail: detail, Cost: s.Cost}
		if request.Settings().Remote.Enabled {
			request.addRemoteForms(&card, openRequests)
		}
		cards[detail.State] = append(cards[detail.State], card)
	}
	recent = slices.DeleteFunc(recent, func(s store.Session) bool { return s.State.Live() })
	body := nowBody{cards[store.Waiting], cards[store.Idle], cards[store.Working], request.addCosts(recent[:min(len(recent), recentSessionCount)])}
	title := "Now"
	if len(body.Waiting) > 0 {
		title = fmt.Sprintf("(%d) Now", len(body.Waiting))
	}
	return renderPage(request, "now", pageData[nowBody]{Title: title, Tab: "now", Live: true, Body: body})
}

// truncateList returns the first limit items. nextLimit is the limit for a "Show more" link, or 0 if no item was
// omitted.
func truncateList[T any](all []T, limit int) (first []T, nextLimit int) {
	if len(all) <= limit {
		return all, 0
	}
	return all[:limit], max(defaultListLimit, 3*limit)
}
