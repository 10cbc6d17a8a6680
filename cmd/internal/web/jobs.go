package web

import (
	"cmp"
	"context"
	"slices"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/actions"
)

// pauseLookbackRuns is the number of recent runs that are searched for a project's consecutive failures.
const pauseLookbackRuns = 500

type jobsBody struct {
	DeadLetters     []deadLetterRow
	Retries         []retryRow
	RetryCount      int
	DeadLetterCount int
	Runs            []store.Run
	Paused          []string
	ComponentErrors []string
	NextLimit       int
	FailuresToPause int
}

func handleJobs(ctx context.Context, request *requestContext) error {
	limit := request.parseIntField("limit", defaultListLimit)
	letters, err := request.Queues.ListDeadLetters(ctx)
	err = cmp.Or(err, request.formErr)
	if err != nil {
		return err
	}
	runs, err := request.store.ListRuns(ctx, store.RunFilter{Limit: max(limit+1, pauseLookbackRuns)})
	if err != nil {
		return err
	}
	slices.Reverse(letters)
	body := jobsBody{DeadLetterCount: len(letters), Paused: actions.FindPausedProjects(runs), ComponentErrors: client.ComponentErrors(request.Home), FailuresToPause: actions.FailuresToPause}
	letters, moreLetters := truncateList(letters, limit)
	runs, moreRuns := truncateList(runs, limit)
	body.DeadLetters = request.describeDeadLetters(ctx, letters)
	body.Retries, body.RetryCount, err = request.listAlertRetries(ctx, limit)
	if err != nil {
		return err
	}
	body.Runs = runs
	body.NextLimit = max(moreLetters, moreRuns)
	return renderPage(request, "jobs", pageData[jobsBody]{Title: "Jobs", Tab: "jobs", Live: true, Body: body})
}

func handleRetry(ctx context.Context, request *requestContext) error {
	letters, err := request.Queues.ListDeadLetters(ctx)
	if err != nil {
		return err
	}
	if !request.form.Has("all") {
		letters, err = workers.SelectDeadLetters(letters, request.form.Get("id"))
		if err != nil {
			return badRequestError{err}
		}
	}
	for _, letter := range letters {
		if err := request.Queues.RetryDeadLetter(ctx, letter); err != nil {
			return err
		}
	}
	return request.redirect("jobs")
}
