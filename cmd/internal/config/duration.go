package config

import (
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2/unstable"
)

// Duration is a setting in the format of time.ParseDuration, or a whole number of days such as "90d".
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if number, inDays := strings.CutSuffix(string(text), "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		parsed = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || parsed < 0 {
		// When the value is a bare number, the decoder adds the line number only to errors of this type.
		return unstable.NewParserError(text, `%q is not a duration such as "90s", "5m", "12h" or "30d"`, text)
	}
	d.Duration = parsed
	return nil
}
