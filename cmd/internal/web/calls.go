package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
)

type callsBody struct {
	store.Detail
	Outcome   store.CallOutcome
	File      string
	Steps     []*step
	NextLimit int
}

// handleCalls lists a session's calls in all threads: those with one outcome, or the changes to one file.
func handleCalls(ctx context.Context, request *requestContext) error {
	detail, _, err := request.resolveThread(ctx)
	limit := request.parseIntField("limit", defaultListLimit)
	err = cmp.Or(err, request.formErr)
	if err != nil {
		return err
	}
	body := callsBody{Detail: detail, Outcome: store.CallOutcome(request.form.Get("outcome")), File: request.form.Get("file")}
	title := "Calls that were " + string(body.Outcome)
	switch {
	case body.File != "" && body.Outcome == "":
		body.Outcome = store.CallSucceeded
		title = "Changes to " + detail.RelativePath(body.File)
	case body.File != "" || !slices.Contains([]store.CallOutcome{store.CallFailed, store.CallRefused, store.CallInterrupted}, body.Outcome):
		return badRequestError{fmt.Errorf("give either file, or an outcome of failed, refused or interrupted; outcome is %q", body.Outcome)}
	case body.Outcome == store.CallFailed:
		title = "Calls that failed"
	}
	calls, err := request.store.ListCalls(ctx, store.CallsRequest{
		Session: detail.ID, Outcome: body.Outcome, File: body.File, Limit: limit + 1, MaxTextLength: maxMessageLength,
	})
	if err != nil {
		return err
	}
	calls, body.NextLimit = truncateList(calls, limit)
	for _, call := range calls {
		s := newStep(detail, call)
		s.Open = true
		s.Location = formatLocation(detail, call)
		body.Steps = append(body.Steps, s)
	}
	return renderPage(request, "calls", pageData[callsBody]{Title: title, Tab: "sessions", Live: true, Body: body})
}

// formatLocation names the turn or the subagent in which a call was made.
func formatLocation(session store.Detail, call store.Step) string {
	if call.Agent != "" {
		thread := cmp.Or(session.Threads[call.Agent], &store.Thread{})
		return "Subagent: " + cmp.Or(plain.TruncateLine(thread.Task, 60), thread.Type, call.Agent)
	}
	if call.Turn == 0 {
		return "Before the first turn"
	}
	return fmt.Sprint("Turn ", call.Turn)
}
