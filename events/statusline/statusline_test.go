package statusline

import (
	"testing"
	"time"

	"github.com/hookwake/hookwake/events/source/claudecode"
)

func TestFormatLine_ShowsOnlyKnownFigures(t *testing.T) {
	now := time.Date(2027, 1, 8, 12, 0, 0, 0, time.UTC)
	file := Summary{TodayCost: "$12.00", DayEnd: now.Add(time.Hour), WaitingKeys: []string{SessionKey("a"), SessionKey("b")}}.EncodeFile()
	for name, test := range map[string]struct {
		payload  string
		file     []byte
		now      time.Time
		expected string
	}{
		"subscriber": {
			`{"session_id":"a","cost":{"total_cost_usd":1.234},"context_window":{"used_percentage":41.6},"rate_limits":{"five_hour":{"used_percentage":80},"seven_day":{"used_percentage":0}}}`,
			file, now, "$1.23 session · $12.00 today · context 42% · 5h limit 80% · 7d limit 0% · 1 other agent waits",
		},
		"before the first response": {`{"session_id":"c","context_window":{"used_percentage":null}}`, file, now, "$12.00 today · 2 other agents wait"},
		"file of yesterday":         {`{"session_id":"a"}`, file, now.Add(time.Hour), "1 other agent waits"},
		"no file":                   {`{"cost":{"total_cost_usd":0}}`, nil, now, "$0.00 session"},
		"truncated file":            {`[`, file[:14], now, ""},
	} {
		actual := FormatLine(claudecode.Source{}.DecodeStatus([]byte(test.payload)), DecodeFile(test.file), test.now)
		if actual != test.expected {
			t.Errorf("%s: %q, expected %q", name, actual, test.expected)
		}
	}
}
