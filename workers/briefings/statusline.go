package briefings

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/hookwake/hookwake/events/statusline"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/pricing"
	"github.com/hookwake/hookwake/workers"
)

// StatusLineWriter keeps the status line's file current, if a status line has created it.
type StatusLineWriter struct {
	Log    *stream.Log
	Path   string
	Prices func() pricing.Prices
}

// Run returns only with an error.
func (w StatusLineWriter) Run(ctx context.Context) error {
	fileExists := func() bool {
		_, err := os.Stat(w.Path)
		return err == nil
	}
	return workers.LogWatcher{Log: w.Log, PollInterval: time.Second, IsEnabled: fileExists, Update: w.writeSummary}.Run(ctx)
}

func (w StatusLineWriter) writeSummary(ctx context.Context, client store.Client) error {
	today := store.NewDayPeriod(time.Now())
	cost, err := client.GetCost(ctx, today, w.Prices())
	if err != nil {
		return err
	}
	sessions, err := client.ListSessions(ctx, store.SessionFilter{Live: true})
	if err != nil {
		return err
	}
	summary := statusline.Summary{DayEnd: today.Until}
	if cost.Dollars != nil {
		summary.TodayCost = cost.String()
	}
	for _, session := range sessions {
		if session.State == store.Waiting {
			summary.WaitingKeys = append(summary.WaitingKeys, statusline.SessionKey(session.ID))
		}
	}
	content := summary.EncodeFile()
	if current, _ := os.ReadFile(w.Path); bytes.Equal(current, content) {
		return nil
	}
	return renameio.WriteFile(w.Path, content, 0o600, renameio.WithTempDir(filepath.Dir(w.Path)))
}
