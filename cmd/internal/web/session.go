package web

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/pricing"
)

const (
	pageEntries = 300
	// tailEntries is less than pageEntries, so that new entries fit on a live page while it is being read.
	tailEntries = 200
	// entriesBeforeHit is the number of entries shown before a search hit.
	entriesBeforeHit = 20
)

type sessionBody struct {
	store.Detail
	Cost  pricing.Cost
	Files []events.FileChange
	Agent string
	stepRange
	PreviousFrom int
	SingleStep   bool // only one step is shown, untruncated
}

// Turns returns the number of turns in the main thread.
func (b sessionBody) Turns() int {
	return max(b.Activity.TurnCount, cmp.Or(b.Threads[""], &store.Thread{}).Turns)
}

// resolveThread returns the session and subagent named by the id and agent parameters.
func (request *requestContext) resolveThread(ctx context.Context) (detail store.Detail, agent string, err error) {
	detail, err = request.store.ResolveSession(ctx, request.form.Get("id"))
	if err == nil {
		agent, err = detail.ResolveAgent(request.form.Get("agent"))
	}
	return detail, agent, classifyQueryError(err)
}

func handleSession(ctx context.Context, request *requestContext) error {
	detail, agent, err := request.resolveThread(ctx)
	if err != nil {
		return err
	}
	body := sessionBody{Detail: detail, Cost: request.Settings().Prices.ComputeCost(detail.Models), Agent: agent, SingleStep: request.form.Has("step")}
	query := store.StepsRequest{Agent: agent, Target: request.form.Get("found"), Limit: pageEntries}
	switch from := request.form.Get("from"); {
	case body.SingleStep:
		query.Target = request.form.Get("step")
		query.EntriesBeforeTarget = new(0)
		query.Limit = 1
	case request.form.Get("turn") != "":
		query.Turn = max(1, request.parseIntField("turn", 0))
	case from == "" && query.Target != "":
		query.EntriesBeforeTarget = new(entriesBeforeHit)
	case from == "end", from == "" && detail.State.Live():
		query.Limit = tailEntries
	default:
		query.From = new(request.parseIntField("from", 0))
	}
	matches, err := newHighlighter(request.form.Get("q"))
	err = cmp.Or(classifyQueryError(err), request.formErr)
	if err != nil {
		return err
	}
	builder := stepBuilder{store: request.store, session: detail, subagentEntryBudget: maxSubagentEntriesPerPage, visitedAgents: map[string]bool{agent: true}}
	body.stepRange, err = builder.buildSteps(ctx, query)
	if err != nil {
		return err
	}
	if !body.HasTarget && query.EntriesBeforeTarget != nil && detail.State != store.Archived {
		return fmt.Errorf("step %q was %w in session %s", query.Target, store.ErrNotFound, plain.ShortID(detail.ID))
	}
	for _, s := range body.Steps {
		if s.Match != "" && !body.SingleStep {
			s.Found = true
			s.highlighter = matches
		}
	}
	body.Files, err = request.store.ListChangedFiles(ctx, detail.ID)
	if err != nil {
		return err
	}
	if err := request.attachTurnDiffs(ctx, body); err != nil {
		return err
	}
	body.PreviousFrom = max(0, body.From-pageEntries)
	return renderPage(request, "session", pageData[sessionBody]{Title: cmp.Or(detail.Title, plain.ShortID(detail.ID)), Tab: "sessions", Live: !body.SingleStep, Body: body})
}
