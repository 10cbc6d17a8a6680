package events

import "strings"

// Kind says what an event records, and so which payload its Data holds.
type Kind string

// Kinds that hold a coding agent's raw hook payload. Other hook names are recorded the same way: see HookKind.
const (
	SessionStart         Kind = "hook.SessionStart"
	UserPromptSubmit     Kind = "hook.UserPromptSubmit"
	PreToolUse           Kind = "hook.PreToolUse"
	PostToolUse          Kind = "hook.PostToolUse"
	PostToolUseFailure   Kind = "hook.PostToolUseFailure"
	PermissionRequest    Kind = "hook.PermissionRequest"
	Interrupt            Kind = "hook.Interrupt"
	PreSkillShellCommand Kind = "hook.PreSkillShellCommand"
	Notification         Kind = "hook.Notification"
	SubagentStop         Kind = "hook.SubagentStop"
	Stop                 Kind = "hook.Stop"
	StopFailure          Kind = "hook.StopFailure"
	PreCompact           Kind = "hook.PreCompact"
	SessionEnd           Kind = "hook.SessionEnd"
	Probe                Kind = "hook.Doctor" // what doctor sends through the installed hook
)

// The kinds that hookwake writes itself, each with its retention class and the type of its payload.
var (
	TranscriptChunk  = defineKind("transcript.chunk", RetentionTranscript) // Chunk
	TurnSettled      = defineKind("turn.settled", RetentionMarker)         // Marker
	DialogClosed     = defineKind("dialog.closed", RetentionMarker)        // Marker
	SessionClosed    = defineKind("session.closed", RetentionMarker)       // Marker
	SessionImported  = defineKind("session.imported", RetentionMarker)     // Marker
	SessionArchived  = defineKind("session.archived", RetentionPermanent)  // Snapshot
	SessionForgotten = defineKind("session.forgotten", RetentionTombstone) // Erasure
	LogErasing       = defineKind("log.erasing", RetentionPermanent)       // Erasure
	LogErased        = defineKind("log.erased", RetentionPermanent)        // Erasure
	LogPart          = defineKind("log.part", RetentionRedundant)          // a slice of a later event that is too large for one message
	MemoryNoted      = defineKind("memory.noted", RetentionPermanent)      // Memory
	MemoryKept       = defineKind("memory.kept", RetentionPermanent)       // MemoryChoice
	MemoryDropped    = defineKind("memory.dropped", RetentionPermanent)    // MemoryChoice
	MemoryExported   = defineKind("memory.exported", RetentionPermanent)   // MemoryChoice
	RemoteAnswered   = defineKind("remote.answered", RetentionMarker)      // Answer
	AlertSent        = defineKind("alert.sent", RetentionPermanent)        // Delivery
	BudgetExceeded   = defineKind("budget.exceeded", RetentionPermanent)   // Budget
	ActionsRequested = defineKind("actions.requested", RetentionPermanent) // Marker
	ActionsRan       = defineKind("actions.ran", RetentionPermanent)       // ActionRun
	JobFailed        = defineKind("job.failed", RetentionPermanent)        // DeadLetter

	CheckpointRecorded = defineKind("checkpoint.recorded", RetentionMarker) // Checkpoint
	CheckpointRestored = defineKind("checkpoint.restored", RetentionMarker) // Checkpoint: what an undo changed
)

var retentionByKind = map[Kind]RetentionClass{}

func defineKind(kind Kind, class RetentionClass) Kind {
	retentionByKind[kind] = class
	return kind
}

const hookPrefix = "hook."

// HookKind returns the kind that records the coding agent's event of that name.
func HookKind(name string) Kind { return Kind(hookPrefix + name) }

// HookName returns the coding agent's name for the event, if the kind records one.
func (k Kind) HookName() (name string, ok bool) { return strings.CutPrefix(string(k), hookPrefix) }

// RetentionClass says what removes an event from the log. Forgetting a session removes all classes but tombstones.
type RetentionClass byte

// The retention classes.
const (
	// Retention moves these three to an archive file.
	RetentionTranscript RetentionClass = 'c'
	RetentionHook       RetentionClass = 'h'
	RetentionMarker     RetentionClass = 'm'
	// RetentionRedundant is for a duplicate, or a part of an event that retention archives. Retention deletes it.
	RetentionRedundant RetentionClass = 's'
	// Retention leaves the rest in the log.
	RetentionPermanent     RetentionClass = 'l'
	RetentionPermanentPart RetentionClass = 'p'
	RetentionSkipped       RetentionClass = 'x' // the projection could not apply it
	RetentionTombstone     RetentionClass = 'd'
)

// VisibleClasses lists the classes of the events that `hookwake events` shows.
func VisibleClasses() []RetentionClass {
	return []RetentionClass{RetentionTranscript, RetentionHook, RetentionMarker, RetentionPermanent, RetentionTombstone, RetentionSkipped}
}

// RetentionClass returns the class of an event that is neither a duplicate nor skipped.
func (e Event) RetentionClass() RetentionClass {
	if e.Kind == LogPart {
		// A part's id begins with the kind of its event, and it must stay for as long as that event does.
		wholeKind, _, _ := strings.Cut(e.ID, " ")
		if Kind(wholeKind).retentionClass() == RetentionPermanent {
			return RetentionPermanentPart
		}
	}
	return e.Kind.retentionClass()
}

func (k Kind) retentionClass() RetentionClass {
	if _, isHook := k.HookName(); isHook {
		return RetentionHook
	}
	if class, known := retentionByKind[k]; known {
		return class
	}
	return RetentionPermanent // a later release wrote it
}
