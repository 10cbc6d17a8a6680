package store

import (
	"sort"
	"time"
)

// SecondsPerDay is the length of the days that Zone.DayNumber counts.
const SecondsPerDay = 24 * 60 * 60

// Period is the time from Since up to Until. A zero end is open.
type Period struct {
	Since time.Time `json:",omitzero"`
	Until time.Time `json:",omitzero"`
}

// Contains reports whether t is in the period.
func (p Period) Contains(t time.Time) bool { return p.Overlaps(t, t) }

// Overlaps reports whether any time from first to last is in the period.
func (p Period) Overlaps(first, last time.Time) bool {
	return !last.Before(p.Since) && (p.Until.IsZero() || first.Before(p.Until))
}

// Zone carries the requester's time zone to the store, which may run in another. The zero value is UTC.
type Zone []ZoneSpan

// ZoneSpan is an offset from UTC and when it began, both in seconds.
type ZoneSpan struct{ From, Offset int64 }

// NewZone describes a location from before the first transcripts until a year from now.
func NewZone(location *time.Location) Zone {
	var zone Zone
	horizon := time.Now().AddDate(1, 0, 0)
	for at := time.Date(2024, 1, 1, 0, 0, 0, 0, location); !at.IsZero() && at.Before(horizon); _, at = at.ZoneBounds() {
		_, offset := at.Zone()
		zone = append(zone, ZoneSpan{at.Unix(), int64(offset)})
	}
	return zone
}

// DayNumber counts local days since 1970.
func (z Zone) DayNumber(t time.Time) int64 {
	seconds := t.Unix()
	if len(z) > 0 {
		after := sort.Search(len(z), func(i int) bool { return z[i].From > seconds })
		seconds += z[max(0, after-1)].Offset
	}
	return seconds / SecondsPerDay
}
