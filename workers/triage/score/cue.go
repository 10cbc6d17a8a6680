package score

// cue is a bit set of the linguistic features of a sentence. docs/triage.md describes the files that define them.
type cue uint64

const (
	// These three only control the matcher.
	filler  cue = 1 << iota // "ok", "please": the next token still counts as the start of a clause
	negator                 // suppresses the cue that follows
	idiom                   // "never mind": suppresses the cues inside it

	question
	hedge          // a guess, an option, a hypothetical
	narration      // describes the current step
	backReference  // depends on the previous sentence
	quotationIntro // introduces someone else's words
	taskScoped     // holds for this task only
	completed      // reports finished work

	decided
	choice
	intention // "we'll…", "we're not…"
	reason
	alternative

	failure
	condition // "if you see…"
	cause
	fix
	fixAction // an action that may be a fix
	recovered // "and it works again"
	trivial

	limit
	limitTerm   // a term such as "quota", which alone states no limit
	prohibition // "cannot", "must": a constraint if its source is external
	external
	authority
	quantity
	ownCode   // about the project's own code
	transient // an outage, or a step taken only to test something

	debt
	shortcut
	temporary
	deferral
	debtResolved

	permanence   // "from now on"
	absoluteRule // "always run…"
	norm         // "commits must be…"
	userOpinion
	directive
	practice        // concerns style, tools or process
	acknowledgement // the assistant accepts a rule

	// These are the evidence for and against a confident finding.
	standingRule     // is an instruction that says that it applies to later sessions
	generalRule      // is an instruction with "always" or "never", which may also specify the product
	workflow         // names a tool, a step or a convention of development
	explicitDecision // starts by saying that a choice was made
	saveRequest      // asks to save the rest of the sentence: "add to CLAUDE.md:"
	contextReference // needs its conversation: "this file", "option 2", "for now"
	documentMarker   // occurs in a plan, a review or a scripted prompt

	// These come from the form of the text, not from a cue file.
	code           // contains code or an identifier
	elaborated     // continues in a second clause or sentence
	labelled       // inherits cues from its label
	longPromptPart // is part of a long prompt, which may be the specification of one task or an unmarked paste
	shortPrompt    // is part of a prompt that is too short to specify a task in detail
	pastedDocument // is part of a prompt that is long, or has the layout or a marker of a document
	byUser
	byAssistant
)

// vocabularyCues are not suppressed by a negator or an idiom: "never commit" still names a step of development.
const vocabularyCues = workflow | contextReference

func lookupCue(name string) (cue, bool) {
	names := [...]string{
		"filler", "negator", "idiom",
		"question", "hedge", "narration", "back-reference", "quotation-intro", "task-scoped", "completed",
		"decided", "choice", "intention", "reason", "alternative",
		"failure", "condition", "cause", "fix", "fix-action", "recovered", "trivial",
		"limit", "limit-term", "prohibition", "external", "authority", "quantity", "own-code", "transient",
		"debt", "shortcut", "temporary", "deferral", "debt-resolved",
		"permanence", "absolute-rule", "norm", "user-opinion", "directive", "practice", "acknowledgement",
		"standing-rule", "general-rule", "workflow", "explicit-decision", "save-request", "context-reference", "document-marker",
	}
	for i := range names {
		if names[i] == name {
			return 1 << i, true
		}
	}
	return 0, false
}

func (c cue) hasAll(mask cue) bool { return c&mask == mask }
func (c cue) hasAny(mask cue) bool { return c&mask != 0 }
