package store

import (
	"encoding/json"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
)

// Entry is a step of a conversation, with its position.
type Entry struct {
	transcript.Entry
	Position int                        `json:"position"` // in its thread, from 0
	Turn     int                        `json:"turn"`     // from 1; 0 in a subagent
	Outputs  map[string]json.RawMessage `json:"hook_outputs,omitempty"`
}

// TimelineRequest selects consecutive entries of one thread, by default the last.
type TimelineRequest struct {
	Session string
	Agent   string
	From    *int // start at this position, or
	Turn    int  // at this turn
	Limit   int  // 0 for all
	// MaxTextLength is the most characters of each text; 0 for all.
	MaxTextLength int `json:"Clip"`
	// MessagesOnly omits the results of tools and the arguments of calls.
	MessagesOnly bool `json:"Spoken"`
	// Collapsed keeps of a call only its main argument, and of a result only the text of a failure.
	Collapsed bool `json:"Folded"`
}

// Timeline is consecutive entries of one thread.
type Timeline struct {
	Entries      []Entry               `json:"entries"`
	Total        int                   `json:"total"` // entries in the whole thread
	TokensByTurn map[int]events.Tokens `json:"turns,omitempty"`
}
