package transcript

import "time"

// Span is the time from the earliest to the latest of some timestamps. The zero value holds none.
type Span struct{ First, Last time.Time }

// Include returns the span extended to timestamp, unless that is zero.
func (s Span) Include(timestamp time.Time) Span {
	if timestamp.IsZero() {
		return s
	}
	if s.First.IsZero() || timestamp.Before(s.First) {
		s.First = timestamp
	}
	if timestamp.After(s.Last) {
		s.Last = timestamp
	}
	return s
}
