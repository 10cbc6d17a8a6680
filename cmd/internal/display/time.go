package display

import (
	"fmt"
	"strings"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/config"
)

// ParseTime reads the start of a period, in now's time zone: a date, a time, a span ago such as 7d, today, yesterday,
// or a weekday, which is today or the latest such day.
func ParseTime(value string, now time.Time) (time.Time, error) {
	start, _, err := parseTimeRange(value, now)
	return start, err
}

// ParseEndTime is ParseTime for the end of a period, which includes the whole of a day.
func ParseEndTime(value string, now time.Time) (time.Time, error) {
	_, end, err := parseTimeRange(value, now)
	return end, err
}

func parseTimeRange(value string, now time.Time) (start, end time.Time, err error) {
	value = strings.TrimSpace(value)
	if day, ok := parseDay(value, now); ok {
		return day, day.AddDate(0, 0, 1), nil
	}
	var ago config.Duration
	if ago.UnmarshalText([]byte(value)) == nil {
		instant := now.Add(-ago.Duration)
		return instant, instant, nil
	}
	for _, layout := range []string{"2006-01-02 15:04", time.RFC3339} {
		instant, err := time.ParseInLocation(layout, value, now.Location())
		if err == nil {
			return instant, instant, nil
		}
	}
	return start, end, fmt.Errorf("write a date such as %s, a span such as 7d, today, yesterday or a weekday", now.Format(time.DateOnly))
}

// parseDay returns the start of the day that value names.
func parseDay(value string, now time.Time) (time.Time, bool) {
	name := strings.ToLower(value)
	for daysAgo := range 7 {
		day := time.Date(now.Year(), now.Month(), now.Day()-daysAgo, 0, 0, 0, 0, now.Location())
		weekday := strings.ToLower(day.Weekday().String())
		isWeekday := len(name) >= 3 && strings.HasPrefix(weekday, name)
		if isWeekday || daysAgo == 0 && name == "today" || daysAgo == 1 && name == "yesterday" {
			return day, true
		}
	}
	day, err := time.ParseInLocation(time.DateOnly, value, now.Location())
	return day, err == nil
}
