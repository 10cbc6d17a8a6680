package store

import (
	"time"

	"github.com/hookwake/hookwake/events"
)

// EventRef names an event.
type EventRef struct{ Session, ID string }

// SequenceRequest selects events of a session, to find their sequences in the stream.
type SequenceRequest struct {
	Session string
	Classes []events.RetentionClass `json:"Roles"`
	Agent   *string                 // only the chunks of the latest generation of its transcript; nil for all
	Limit   int                     // only so many of the last
	// AllSessions selects the events of all sessions, and of none, instead of Session's.
	AllSessions bool `json:"Everyone"`
}

// Cursor says how far a transcript file has been read.
type Cursor struct {
	events.Chunk
	Session string `json:"session"`
	Host    string `json:"host"`
	// Archived means that what was read has left the log, so a file that has grown is read again from its start.
	Archived bool `json:"archived,omitempty"`
	// Incomplete means that the log lacks a part of the file, which has to be read from its start as Generation.
	Incomplete bool `json:"incomplete,omitempty"`
}

// TranscriptRef names a transcript file of a session.
type TranscriptRef struct {
	Session string `json:"session"`
	Source  string `json:"source,omitempty"`
	Path    string `json:"path"`
}

// Run is one run of a session's auto-actions.
type Run struct {
	events.ActionRun
	Session string    `json:"session"`
	Host    string    `json:"host"`
	Time    time.Time `json:"time"`
}

// RunFilter selects runs of auto-actions.
type RunFilter struct {
	Session, Project string
	Limit            int
}
