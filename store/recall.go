package store

import (
	"context"
	"time"
)

// The queries of recall and the MCP server.
const (
	RecallQuery Query[RecallRequest, []RankedSession] = "recall"
	CallerQuery Query[CallRef, Detail]                = "caller"
)

// RecallRequest ranks sessions for a question in natural language.
type RecallRequest struct {
	Question string
	Project  string
	Period   Period // of the messages that can match
	// ExcludedSession is the id of the session that asks, which would otherwise match its own question best.
	ExcludedSession string
	// Zone is the one in which the question's dates are meant.
	Zone Zone
	// SnippetSize is roughly the most bytes of each passage; 0 for the default.
	SnippetSize int
	Offset      int // how many of the best sessions to skip
	Limit       int // 0 for all
}

// RankedSession is a session with its best passage. The Hit locates the entry of the passage that matches best. For a
// subagent's entry, Turn is that of the main thread at the time.
type RankedSession struct {
	Hit
	Title string  `json:"title"`
	Score float64 `json:"score"` // comparable only within one response
}

// CallRef names a tool call that is in progress on a host.
type CallRef struct {
	Host, CallID string
	// AncestorPIDs are those of the server. They identify the call of a coding agent that gives no CallID.
	AncestorPIDs []int
}

// Recall returns one row for each session that matches, the best first. Dates in the question are in the local zone.
func (c Client) Recall(ctx context.Context, request RecallRequest) ([]RankedSession, error) {
	request.Zone = NewZone(time.Local)
	return RecallQuery.Run(ctx, c, request)
}

// FindCaller returns the live session in which a tool call is pending, or ErrNotFound.
func (c Client) FindCaller(ctx context.Context, ref CallRef) (Detail, error) {
	return CallerQuery.Run(ctx, c, ref)
}
