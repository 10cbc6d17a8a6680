package source

import (
	"fmt"
	"strings"
	"time"
)

// NotificationDelay is how long a dialog stays unanswered before a coding agent notifies the user. A person at the
// terminal who answers sooner gets no message from hookwake either.
const NotificationDelay = 6 * time.Second

// Dialogs is implemented by a Source whose permission dialogs a hook can observe and answer.
type Dialogs interface {
	// DecodeRequest reads the payload of events.PermissionRequest.
	DecodeRequest(payload []byte) Request
	// EncodeDecision returns what the hook prints to answer the request in payload.
	EncodeDecision(payload []byte, decision Decision) []byte
	// RunsInTerminal reports, from a hook's environment, whether a person runs the coding agent in a terminal.
	RunsInTerminal(getenv func(string) string) bool
	// DefersDialog reports whether the dialog of the hook's request may stay hidden until the hook exits.
	DefersDialog(hook HookEvent) bool
	// ReadDialogState says whether the coding agent's process shows a dialog now.
	ReadDialogState(transcriptPath string, pid int) DialogState
}

// RequestKind says what a dialog asks for.
type RequestKind string

// The kinds of request.
const (
	RequestPermission RequestKind = "permission"
	RequestQuestion   RequestKind = "question"
	RequestPlan       RequestKind = "plan"
)

// Request is the content of a dialog.
type Request struct {
	Kind RequestKind `json:"kind"`
	Tool string      `json:"tool"`
	// Input is all that an approval would authorize: every argument of the call, the questions, or the plan.
	Input     string     `json:"input"`
	Questions []Question `json:"questions,omitempty"`
}

// Question is one question of a request.
type Question struct {
	Text        string   `json:"text"`
	Options     []Option `json:"options"`
	MultiSelect bool     `json:"multi_select,omitempty"`
}

// Option is an answer that a question offers.
type Option struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// FormatQuestions lists questions with their options, and numbers them if there are several.
func FormatQuestions(questions []Question) string {
	var lines []string
	for i, question := range questions {
		text := question.Text
		if len(questions) > 1 {
			text = fmt.Sprintf("%d. %s", i+1, text)
		}
		lines = append(lines, text)
		for _, option := range question.Options {
			lines = append(lines, strings.TrimSuffix("- "+option.Label+": "+option.Description, ": "))
		}
	}
	return strings.Join(lines, "\n")
}

// Decision answers a Request.
type Decision struct {
	Allow bool `json:"allow"`
	// Message is what the model is told about a denial.
	Message string `json:"message,omitempty"`
	// Answers has, for each question, the chosen labels and any free text.
	Answers [][]string `json:"answers,omitempty"`
}

// DialogState describes a process, not one call. The zero value means that the state is unknown.
type DialogState struct {
	Open      bool
	ChangedAt time.Time
}

// dialogOpenDelay covers the time between a request and the coding agent's report that its dialog is open.
const dialogOpenDelay = 300 * time.Millisecond

// DialogWatcher detects that the dialog of a request has closed, from successive states.
type DialogWatcher struct {
	RequestedAt time.Time
	seenOpen    bool
}

// Observe reports whether state, read at now, shows that the dialog has been answered.
func (w *DialogWatcher) Observe(state DialogState, now time.Time) (closed bool) {
	if state.Open {
		w.seenOpen = true
		return false
	}
	return state.ChangedAt.After(w.RequestedAt) && (w.seenOpen || now.Sub(state.ChangedAt) > dialogOpenDelay)
}

// Relocatable is implemented by a Source whose configuration directory a variable can move.
type Relocatable interface {
	// ConfigDirVariable names that variable.
	ConfigDirVariable() string
}
