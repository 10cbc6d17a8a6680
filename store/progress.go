package store

import (
	"time"

	"github.com/hookwake/hookwake/events"
)

// Progress says how much of the log the projection holds, and what it has found wrong.
type Progress struct {
	Layout         int    `json:"layout"`
	Stream         string `json:"stream"`
	LastAppliedSeq uint64 `json:"checkpoint"`
	// LastEventHash is events.DeriveID of the id of the event at LastAppliedSeq, if that is readable.
	LastEventHash string `json:"last_event_hash,omitempty"`
	// MessageCount is how many messages of the stream have been applied or skipped.
	MessageCount uint64 `json:"message_count"`
	// CreatedAtSeq is the stream's last sequence when the file was created. The file holds nothing erased before that.
	CreatedAtSeq uint64 `json:"began"`

	// Gaps are the sequences that were missing or corrupt, and that no erasure accounts for.
	Gaps events.Ranges `json:"gaps,omitempty"`
	// TranscriptGapCount is how often a chunk began after the end of the previous one of its transcript.
	TranscriptGapCount int `json:"transcript_gap_count,omitempty"`
	// Skipped lists the first events that could not be parsed or applied, and SkippedCount counts them all.
	Skipped      []SkippedEvent `json:"skipped,omitempty"`
	SkippedCount int            `json:"skipped_count,omitempty"`
	// Hooks counts hook events by name, and TooLarge those whose payload was over the limit.
	Hooks              map[string]int `json:"hooks,omitempty"`
	TooLarge           int            `json:"too_large,omitempty"`
	OversizedLineCount int            `json:"oversized_line_count,omitempty"`

	Erasure ErasureProgress `json:"erasure,omitzero"`

	// The contexts worker sets the rest.

	// Lost is the path of the projection that was quarantined because the log had lost events, while that file exists.
	Lost   string    `json:"lost,omitempty"`
	LostAt time.Time `json:"lost_at,omitzero"`
	// Rebuilding is set while a new projection is being built to replace this one, and RebuildSeq is how far that is.
	Rebuilding   bool   `json:"rebuilding,omitempty"`
	RebuildSeq   uint64 `json:"rebuild_seq,omitempty"`
	RebuildError string `json:"rebuild_error,omitempty"`
}

// SkippedEvent is an event that is in the log, but not in the projection.
type SkippedEvent struct {
	Seq   uint64      `json:"seq"`
	Kind  events.Kind `json:"kind"`
	Error string      `json:"error"`
}

// ErasureProgress tracks removals from the log. A request is a tombstone, a later event of a forgotten session, or a
// snapshot. It is complete once the stream's files and then the projection's no longer hold its events.
type ErasureProgress struct {
	LastForgetSeq  uint64 `json:"last_forget_seq,omitempty"`
	LastArchiveSeq uint64 `json:"last_archive_seq,omitempty"`
	// StreamSeq is the sequence up to which requests are complete in the stream, and ProjectionSeq in this file too.
	StreamSeq     uint64 `json:"stream_seq,omitempty"`
	ProjectionSeq uint64 `json:"projection_seq,omitempty"`
}

// PendingInStream reports whether the cleanup worker has events to remove.
func (e ErasureProgress) PendingInStream() bool {
	return max(e.LastForgetSeq, e.LastArchiveSeq) > e.StreamSeq
}

// RequiresRebuild reports whether the projection's file may hold events that the stream no longer does.
func (e ErasureProgress) RequiresRebuild() bool { return e.StreamSeq > e.ProjectionSeq }

// Pending reports whether any request is incomplete.
func (e ErasureProgress) Pending() bool { return e.PendingInStream() || e.RequiresRebuild() }

// ForgetPending reports whether the text of a forgotten session may still be on disk.
func (e ErasureProgress) ForgetPending() bool { return e.LastForgetSeq > e.ProjectionSeq }

// PendingErasure is what the cleanup worker has to remove from the stream.
type PendingErasure struct {
	// Seq is the last sequence whose request is included.
	Seq               uint64        `json:"seq"`
	ForgottenSessions []string      `json:"forgotten_sessions,omitempty"`
	Forgotten         events.Ranges `json:"forgotten,omitempty"`
	Archived          events.Ranges `json:"archived,omitempty"`
}
