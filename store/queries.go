// Package store defines the queries over the projection of the log, their request and response types, and the client
// that sends them through NATS. Package projection answers them.
package store

import (
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store/pricing"
)

// Query is the name of a query, with the types of its request and response.
type Query[Request, Response any] string

// The queries. Client has a documented method for each.
const (
	SessionsQuery       Query[SessionFilter, []Session]               = "sessions"
	PricedSessionsQuery Query[PricedSessionsRequest, []PricedSession] = "priced-sessions"
	SessionQuery        Query[string, Detail]                         = "session"
	ResolveQuery        Query[string, Detail]                         = "resolve"
	TimelineQuery       Query[TimelineRequest, Timeline]              = "timeline"
	StepsQuery          Query[StepsRequest, StepRange]                = "steps"
	CallsQuery          Query[CallsRequest, []Step]                   = "calls"
	ProjectsQuery       Query[struct{}, []string]                     = "projects"
	FilesQuery          Query[string, []events.FileChange]            = "files"
	UsageQuery          Query[UsageRequest, []UsageRow]               = "usage"
	SearchQuery         Query[SearchRequest, []Hit]                   = "search"
	MemoriesQuery       Query[MemoryFilter, []Memory]                 = "memories"
	RunsQuery           Query[RunFilter, []Run]                       = "runs"
	SequencesQuery      Query[SequenceRequest, []uint64]              = "sequences"
	HasEventsQuery      Query[[]EventRef, []bool]                     = "known"
	AlertContextQuery   Query[EventRef, AlertContext]                 = "moment"
	CursorsQuery        Query[string, []Cursor]                       = "cursors"
	ErasedQuery         Query[struct{}, events.Ranges]                = "erased"
	PendingErasureQuery Query[struct{}, PendingErasure]               = "pending-erasure"

	// The contexts worker answers these itself, because they concern more than one projection file.

	ProgressQuery    Query[struct{}, Progress]      = "progress"
	RebuildQuery     Query[struct{}, Progress]      = "rebuild"
	TranscriptsQuery Query[string, []TranscriptRef] = "transcripts"
)

// PricedSessionsRequest selects sessions, and carries the user's prices to a worker that may have another config.
type PricedSessionsRequest struct {
	SessionFilter
	Prices pricing.Prices
}

// PricedSession is a session with its cost.
type PricedSession struct {
	Session
	pricing.Cost
}
