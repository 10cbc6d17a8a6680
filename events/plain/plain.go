// Package plain formats durations, counts and commands identically for alerts, the terminal and the web page.
package plain

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// FormatDuration returns d in its two largest units, such as "12m 40s".
func FormatDuration(d time.Duration) string {
	seconds := int(d.Round(time.Second).Seconds())
	switch {
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm %ds", seconds/60, seconds%60)
	case seconds < 48*3600:
		return fmt.Sprintf("%dh %dm", seconds/3600, seconds/60%60)
	}
	return fmt.Sprintf("%dd %dh", seconds/86400, seconds/3600%24)
}

// FormatNumber returns n with commas as thousands separators.
func FormatNumber(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// FormatCount returns n followed by the singular or plural of noun, such as "1 file" or "3 files".
func FormatCount(n int, noun string) string {
	if stem, ok := strings.CutSuffix(noun, "ry"); ok && n != 1 {
		noun = stem + "ries"
	} else if n != 1 {
		noun += "s"
	}
	return FormatNumber(int64(n)) + " " + noun
}

// ShortID returns the prefix of id that is shown to users: 8 characters, or 18 of a version 7 UUID, whose first 13 are
// only its creation time.
func ShortID(id string) string {
	if len(id) == len("01234567-89ab-7def-0123-456789abcdef") && id[0] == '0' && id[13:15] == "-7" {
		return Truncate(id, 18, "")
	}
	return Truncate(id, 8, "")
}

// Truncate returns the first maxRunes runes of text, followed by suffix if any were removed.
func Truncate(text string, maxRunes int, suffix string) string {
	for i := range text {
		if maxRunes <= 0 {
			return text[:i] + suffix
		}
		maxRunes--
	}
	return text
}

// TruncateLine returns the first maxRunes runes of text, with each run of whitespace replaced by one space.
func TruncateLine(text string, maxRunes int) string {
	return Truncate(strings.Join(strings.Fields(Truncate(text, 4*maxRunes, "")), " "), maxRunes, "…")
}

// ShellQuote returns text as a single shell word.
func ShellQuote(text string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@+,"
	if text != "" && strings.Trim(text, safe) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
