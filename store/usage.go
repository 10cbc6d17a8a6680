package store

import (
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store/pricing"
)

// Dimension is something that usage can be grouped by.
type Dimension string

// The dimensions.
const (
	ByDay     Dimension = "day"
	ByWeek    Dimension = "week"
	ByMonth   Dimension = "month"
	ByBlock   Dimension = "block"
	ByProject Dimension = "project"
	BySource  Dimension = "source"
	ByModel   Dimension = "model"
	BySession Dimension = "session"
)

// ListDimensions returns all dimensions.
func ListDimensions() []Dimension {
	return []Dimension{ByDay, ByWeek, ByMonth, ByBlock, ByProject, BySource, ByModel, BySession}
}

// IsTime reports whether the dimension divides time.
func (d Dimension) IsTime() bool { return d == ByDay || d == ByWeek || d == ByMonth || d == ByBlock }

// BlockDuration is the length of the window in which a subscription's usage limit applies.
const BlockDuration = 5 * time.Hour

// Block is a window of BlockDuration. It starts at the full hour, in UTC, before the first usage that is in no earlier block.
type Block struct {
	Start time.Time `json:"block,omitzero"`
	End   time.Time `json:"block_end,omitzero"`
	// UsedFrom and UsedUntil enclose its usage, to the quarter hour.
	UsedFrom  time.Time `json:"used_from,omitzero"`
	UsedUntil time.Time `json:"used_until,omitzero"`
}

// IsActive reports whether now is in the block.
func (b Block) IsActive(now time.Time) bool { return !now.Before(b.Start) && now.Before(b.End) }

// ComputeUsedDuration returns the time over which the block's usage is spread. In an active block that lasts until
// now, and at least a quarter hour, so that the first response does not give an extreme rate.
func (b Block) ComputeUsedDuration(now time.Time) time.Duration {
	if b.IsActive(now) {
		return max(now.Sub(b.UsedFrom), 15*time.Minute)
	}
	return b.UsedUntil.Sub(b.UsedFrom)
}

// UsageRequest selects and groups usage.
type UsageRequest struct {
	By      []Dimension
	Project string
	Sources Sources `json:",omitempty"`
	Period  Period
	Zone    Zone
	// Limit keeps the latest periods, or else the largest groups, and adds one last row for all the rest.
	Limit int
}

// UsageRow is one group's usage. The dimensions that were not asked for are empty.
type UsageRow struct {
	Day   string `json:"day,omitempty"`
	Week  string `json:"week,omitempty"` // the date of its Monday
	Month string `json:"month,omitempty"`
	Block
	Project string `json:"project,omitempty"`
	Source  string `json:"source,omitempty"`
	Model   string `json:"model,omitempty"`
	Session string `json:"session,omitempty"`
	events.Tokens
	Others   int           `json:"others,omitempty"` // how many groups this row stands for, if it is the rest
	Messages int64         `json:"messages"`
	Models   pricing.Usage `json:"models,omitempty"`
}

// SumUsage adds rows up.
func SumUsage(rows []UsageRow) UsageRow {
	var total UsageRow
	for _, row := range rows {
		total.Tokens = total.AddScaled(row.Tokens, 1)
		total.Messages += row.Messages
		total.Models.AddUsage(row.Models)
	}
	return total
}
