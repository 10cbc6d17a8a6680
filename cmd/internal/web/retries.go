package web

import (
	"context"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/alerts"
)

// jobSubject says what a job is about. A field is empty if the session was forgotten or the job is not an alert.
type jobSubject struct {
	Project, Alert string
}

type deadLetterRow struct {
	workers.DeadLetterEntry
	jobSubject
}

// retryRow is an alert that awaits a retry.
type retryRow struct {
	workers.Retry
	jobSubject
	Channel alerts.Channel
	Event   events.Event
}

// describeJob ignores errors, since the Jobs page is most needed when something is broken.
func (request *requestContext) describeJob(ctx context.Context, queue string, event events.Event) jobSubject {
	var subject jobSubject
	if session, err := request.store.GetSession(ctx, event.Session); err == nil {
		subject.Project = session.Project
	}
	if strings.HasPrefix(queue, alerts.DispatcherSpec().Queue) && event.Kind != "" {
		subject.Alert, _ = alerts.DescribeAlert(ctx, request.store, event)
	}
	return subject
}

func (request *requestContext) describeDeadLetters(ctx context.Context, letters []workers.DeadLetterEntry) []deadLetterRow {
	rows := make([]deadLetterRow, len(letters))
	for i, letter := range letters {
		event, _ := request.Log.GetEvent(ctx, letter.EventSeq) // retention may have removed it
		event.Session = letter.Session
		rows[i] = deadLetterRow{letter, request.describeJob(ctx, letter.Queue, event)}
	}
	return rows
}

// listAlertRetries returns the first limit alerts of each channel that is failing, and how many there are in all.
func (request *requestContext) listAlertRetries(ctx context.Context, limit int) (rows []retryRow, count int, err error) {
	for _, channel := range []alerts.Channel{alerts.Telegram, alerts.Webhook, alerts.Desktop} {
		spec := alerts.ChannelSpec(channel, request.Log.Host)
		retries, err := request.Queues.ListRetries(ctx, spec)
		if err != nil {
			return nil, 0, err
		}
		count += len(retries)
		for _, retry := range retries[:min(len(retries), limit)] {
			event, _ := request.Log.GetEvent(ctx, retry.EventSeq) // its session may have been forgotten
			rows = append(rows, retryRow{retry, request.describeJob(ctx, spec.Queue, event), channel, event})
		}
	}
	return rows, count, nil
}
