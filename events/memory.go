package events

// Category is the kind of thing that a memory records.
type Category string

// The categories.
const (
	Decision       Category = "DECISION"
	Runbook        Category = "RUNBOOK"
	Constraint     Category = "CONSTRAINT"
	TechDebt       Category = "TECH_DEBT"
	Preference     Category = "PREFERENCE"
	SessionSummary Category = "SESSION_SUMMARY"
)

// Categories lists every category, the most useful to a new session first.
func Categories() []Category {
	return []Category{Preference, Constraint, Decision, Runbook, TechDebt, SessionSummary}
}

// IsRule reports whether a memory of this category tells a session how to work, so that a newer one can replace it.
func (c Category) IsRule() bool { return c == Preference || c == Constraint || c == Decision }

// TriageSource is the Source of a memory that triage found in a conversation.
const TriageSource = "triage"

// triageVersion increases when triage stops being confident about findings that a release was confident about. An increase
// also needs a new projection layout and a new queue in triage.ReevaluationSpec, so that both read the stored events again.
const triageVersion = 1

// Finding is something worth remembering, in the speaker's own words.
type Finding struct {
	Category Category `json:"category"`
	Score    float64  `json:"score"`
	Text     string   `json:"text"`
	// Confident findings go into briefings. The others wait as candidates.
	Confident bool `json:"confident"`
}

// Memory is a finding that belongs to a project.
type Memory struct {
	ID      string `json:"id"`
	Project string `json:"project"`
	Finding
	Source string `json:"source"` // triage, learnings or user
	// TriageVersion is that of the rules by which triage set Confident. The first release wrote none.
	TriageVersion int `json:"triage_version,omitempty"`
}

// NeedsReevaluation reports whether only an earlier version of triage was confident about the memory.
func (m Memory) NeedsReevaluation() bool {
	return m.Source == TriageSource && m.Confident && m.TriageVersion < triageVersion
}

// NewMemoryEvent returns the event that records a finding. The same finding in the same session gives the same event.
func NewMemoryEvent(project, session, source string, finding Finding) Event {
	id := DeriveID(project, string(finding.Category), finding.Text)
	if finding.Category == SessionSummary && session != "" {
		id = DeriveID(project, session) // a later summary replaces the earlier one
	}
	certainty := "candidate"
	if finding.Confident {
		certainty = "confident"
	}
	memory := Memory{ID: id[:12], Project: project, Finding: finding, Source: source}
	if source == TriageSource {
		memory.TriageVersion = triageVersion
	}
	return New(MemoryNoted, DeriveID(id, session, finding.Text, certainty), session, memory)
}

// MemoryChoice is what a user did with some memories.
type MemoryChoice struct {
	IDs []string `json:"ids"`
}

// TriageSettings are a project's choices about triage. The zero value means the defaults.
type TriageSettings struct {
	Disabled    bool                 `json:"disabled,omitempty"`
	MaxMessages int                  `json:"max_messages,omitempty"`
	Thresholds  map[Category]float64 `json:"thresholds,omitempty"`
}
