package alerts

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/store"
)

// composeWait returns the alert for a notification: a permission prompt, a question, or an idle session.
func (c composer) composeWait(ctx context.Context) (*alert, error) {
	alertContext, err := c.getAlertContext(ctx, c.event.ID)
	if err != nil {
		return nil, err
	}
	a := c.newSessionAlert(NeedsYou, "Needs you", alertContext.Text, c.formatStoppedCalls(alertContext))
	if alertContext.Idle {
		if c.hasStopAlert(alertContext) || c.session.Activity.Teammate {
			return nil, nil
		}
		a = c.newSessionAlert(Idle, "Waiting for input", getReplyEnd(alertContext), c.formatStoppedCalls(alertContext))
	}
	a.answered = !c.session.Activity.IsWaitingSince(c.event.ID)
	a.sentByRemote = alertContext.SentByRemote
	return a, nil
}

// hasStopAlert reports whether the end of a turn has caused an alert of its own.
func (c composer) hasStopAlert(stop store.AlertContext) bool {
	if stop.Outcome == events.Failed {
		return !c.Disabled[TurnFailed]
	}
	return c.isLongTurn(stop) && !c.Disabled[LongTurnDone]
}

func (c composer) isLongTurn(stop store.AlertContext) bool {
	return !stop.Unfinished && !stop.StartedAt.IsZero() && stop.Duration() > c.LongTurn && stop.ReportedDuration <= c.LongTurn
}

// getReplyEnd returns the end of a turn's reply, which is where a question to the user is.
func getReplyEnd(stop store.AlertContext) string { return cmp.Or(stop.TextEnd, stop.Text) }

func (c composer) formatStoppedCalls(alertContext store.AlertContext) notify.Field {
	stopped := alertContext.StoppedCalls
	field := notify.Field{Label: "Stopped by the guard", Value: formatNonZero(stopped.Count)}
	if stopped.Count > 0 && !c.OmitText {
		field.Value = fmt.Sprintf("%s: %s", plain.FormatCount(stopped.Count, "call"), strings.Join(stopped.Latest, "; "))
	}
	return field
}

// DescribeAlert returns the title of the alert that an event causes, whatever the settings, or "" if it causes none.
func DescribeAlert(ctx context.Context, client store.Client, e events.Event) (string, error) {
	settings := Settings{LookupProject: func(string) (notify.Route, bool) { return notify.Route{}, false }}
	switch e.Kind {
	case events.Notification:
		settings.LongTurn = math.MaxInt64
		settings.Disabled = map[Kind]bool{TurnFailed: true}
	case events.TurnSettled:
		settings.Disabled = map[Kind]bool{SessionEnded: true}
	}
	a, err := composeAlert(ctx, client, settings, e)
	if a == nil {
		return "", err
	}
	return a.message.Title, nil
}
