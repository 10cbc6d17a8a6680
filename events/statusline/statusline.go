// Package statusline formats the status line, and defines the file in which a worker keeps its figures ready.
package statusline

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
)

// Summary is what the status line needs from the store.
type Summary struct {
	TodayCost string    // formatted
	DayEnd    time.Time // after which TodayCost is of another day
	// WaitingKeys has the SessionKey of each session that waits for an answer.
	WaitingKeys []string
}

// SessionKey is a hash, so that the file holds nothing of a session.
func SessionKey(session string) string { return events.DeriveID(session) }

// EncodeFile returns one line for each field. The hook reads this faster than JSON.
func (s Summary) EncodeFile() []byte {
	return fmt.Appendf(nil, "%d\n%s\n%s\n", s.DayEnd.Unix(), s.TodayCost, strings.Join(s.WaitingKeys, " "))
}

// DecodeFile returns the zero Summary unless EncodeFile wrote content.
func DecodeFile(content []byte) Summary {
	lines := strings.Split(string(content), "\n")
	dayEnd, err := strconv.ParseInt(lines[0], 10, 64)
	if err != nil || len(lines) < 4 {
		return Summary{}
	}
	return Summary{DayEnd: time.Unix(dayEnd, 0), TodayCost: lines[1], WaitingKeys: strings.Fields(lines[2])}
}

// FormatLine omits each figure that is unknown.
func FormatLine(status source.Status, summary Summary, now time.Time) string {
	var parts []string
	if status.Dollars != nil {
		parts = append(parts, fmt.Sprintf("$%.2f session", *status.Dollars))
	}
	if summary.TodayCost != "" && now.Before(summary.DayEnd) {
		parts = append(parts, summary.TodayCost+" today")
	}
	if status.ContextPercent != nil {
		parts = append(parts, fmt.Sprintf("context %.0f%%", *status.ContextPercent))
	}
	for _, limit := range status.RateLimits {
		parts = append(parts, fmt.Sprintf("%s limit %.0f%%", limit.Window, limit.UsedPercent))
	}
	waitingCount := len(summary.WaitingKeys)
	if slices.Contains(summary.WaitingKeys, SessionKey(status.Session)) {
		waitingCount--
	}
	switch {
	case waitingCount == 1:
		parts = append(parts, "1 other agent waits")
	case waitingCount > 1:
		parts = append(parts, fmt.Sprintf("%d other agents wait", waitingCount))
	}
	return strings.Join(parts, " · ")
}
