package store

import (
	"time"

	"github.com/hookwake/hookwake/events"
)

// MemoryStatus says whether a memory goes into briefings.
type MemoryStatus string

// The statuses.
const (
	Candidate MemoryStatus = "candidate" // waits for the user to keep it
	Confident MemoryStatus = "confident"
	Kept      MemoryStatus = "kept"
	Dropped   MemoryStatus = "dropped"
)

// MemoryStatuses lists every status.
func MemoryStatuses() []MemoryStatus { return []MemoryStatus{Candidate, Confident, Kept, Dropped} }

// IsBriefed reports whether a memory with this status goes into briefings, if it fits.
func (s MemoryStatus) IsBriefed() bool { return s == Confident || s == Kept }

// UserSource marks a memory that the user wrote.
const UserSource = "user"

// Memory is a finding, merged with those that say the same.
type Memory struct {
	events.Memory
	Session  string       `json:"session"` // where it was first said
	Time     time.Time    `json:"time"`    // when it was last said
	Status   MemoryStatus `json:"status"`
	Sessions []string     `json:"sessions,omitempty"` // the latest that said it
	Merged   []string     `json:"merged,omitempty"`   // the ids of its near-duplicates
	// ReplacedBy is the id of a newer rule on the same subject. It makes a confident memory a candidate; a kept one stays kept.
	ReplacedBy string `json:"replaced_by,omitempty"`
}

// IsFromUser reports whether the user typed, added or kept a memory that is briefed.
func (m Memory) IsFromUser() bool { return m.Status == Kept || m.Source == events.TriageSource }

// IDs names the memory and all that were merged into it.
func (m Memory) IDs() []string { return append([]string{m.ID}, m.Merged...) }

// MemoryFilter selects memories. Without Statuses it leaves out the dropped ones.
type MemoryFilter struct {
	Project  string
	Exact    bool // Project is a whole path, and not a name
	Session  string
	Category events.Category
	Statuses []MemoryStatus
	ID       string // or a prefix of one
	Text     string
	Limit    int
}
