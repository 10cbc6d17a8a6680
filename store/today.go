package store

import (
	"context"
	"time"

	"github.com/hookwake/hookwake/store/pricing"
)

// NewDayPeriod returns the calendar day that contains now, in now's time zone.
func NewDayPeriod(now time.Time) Period {
	start := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	return Period{Since: start, Until: start.AddDate(0, 0, 1)}
}

// GetCost returns what all sessions cost in a period.
func (c Client) GetCost(ctx context.Context, period Period, prices pricing.Prices) (pricing.Cost, error) {
	rows, err := c.GetUsage(ctx, UsageRequest{Period: period})
	return prices.ComputeCost(SumUsage(rows).Models), err
}
