package alerts

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
)

// BudgetExceeded is switched on by a daily budget.
const BudgetExceeded Kind = "daily_budget"

const (
	budgetPollInterval = 2 * time.Second
	// A session must have been active this recently, so that importing today's history causes no alert.
	budgetActivityWindow = 10 * time.Minute
)

// WatchBudget appends one events.BudgetExceeded for each day and budget. It does not wait for a turn to end, because
// one long turn can spend the whole budget.
func (w Worker) WatchBudget(ctx context.Context) error {
	hasBudget := func() bool { return w.Settings().DailyBudget > 0 }
	return workers.LogWatcher{Log: w.Queues.Log, PollInterval: budgetPollInterval, IsEnabled: hasBudget, Update: w.checkBudget}.Run(ctx)
}

func (w Worker) checkBudget(ctx context.Context, client store.Client) error {
	settings := w.Settings()
	today := store.NewDayPeriod(w.now())
	budget := events.Budget{Day: today.Since.Format(time.DateOnly), Dollars: settings.DailyBudget}
	eventID := events.DeriveID("budget", budget.Day, fmt.Sprint(budget.Dollars))
	reported, err := client.HasEvents(ctx, store.EventRef{ID: eventID})
	if err != nil || reported[0] {
		return err
	}
	cost, err := client.GetCost(ctx, today, settings.Prices)
	if err != nil || cost.Dollars == nil || *cost.Dollars <= budget.Dollars {
		return err
	}
	recent, err := client.ListSessions(ctx, store.SessionFilter{Period: store.Period{Since: w.now().Add(-budgetActivityWindow)}})
	isRecorded := func(session store.Session) bool { return session.State.Live() || session.State == store.Closed }
	if err != nil || !slices.ContainsFunc(recent, isRecorded) {
		return err
	}
	budget.Spent = cost.String()
	_, err = w.Queues.Log.Append(ctx, events.New(events.BudgetExceeded, eventID, "", budget))
	return err
}

func composeBudgetAlert(event events.Event) (*alert, error) {
	budget, err := events.DecodePayload[events.Budget](event)
	if err != nil {
		return nil, workers.Permanent(err)
	}
	return &alert{kind: BudgetExceeded, event: event, summary: budget.Spent, message: notify.Message{
		Kind: string(BudgetExceeded), Title: "Daily budget exceeded", Command: "hookwake usage --by project --since " + budget.Day,
		Fields: []notify.Field{
			{Label: "Day", Value: budget.Day},
			{Label: "Spent", Value: budget.Spent},
			{Label: "Budget", Value: fmt.Sprintf("$%.2f", budget.Dollars)},
		},
	}}, nil
}
