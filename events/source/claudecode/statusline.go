package claudecode

import (
	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/source"
)

var _ source.StatusLiner = Source{}

// DecodeStatus implements source.StatusLiner. Rate limits are absent with an API key.
func (Source) DecodeStatus(payload []byte) source.Status {
	fields := source.ParseJSON(payload)
	status := source.Status{
		Session:        fields.Get("session_id").Str,
		Dollars:        parseOptionalNumber(fields.Get("cost.total_cost_usd")),
		ContextPercent: parseOptionalNumber(fields.Get("context_window.used_percentage")),
	}
	for _, window := range []struct{ field, label string }{{"five_hour", "5h"}, {"seven_day", "7d"}} {
		if used := parseOptionalNumber(fields.Get("rate_limits." + window.field + ".used_percentage")); used != nil {
			status.RateLimits = append(status.RateLimits, source.RateLimit{Window: window.label, UsedPercent: *used})
		}
	}
	return status
}

func parseOptionalNumber(value gjson.Result) *float64 {
	if value.Type != gjson.Number {
		return nil
	}
	return &value.Num
}

// StatusLineSetting implements source.StatusLiner. Without refreshInterval an idle session's line is never updated.
func (Source) StatusLineSetting() source.StatusLineSetting {
	return source.StatusLineSetting{Key: "statusLine", CommandKey: "command", Template: `{"type":"command","refreshInterval":5}`}
}
