package exchange

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/process"
	"github.com/hookwake/hookwake/events/source"
)

const (
	// RequestLifetime is how long a request can be answered.
	RequestLifetime = 24 * time.Hour

	requestFileName = "request"
	answerFileName  = "answer"
	receiptFileName = "receipt"
)

// ErrNotOpen occurs on answering a request that is settled, has expired or does not exist.
var ErrNotOpen = errors.New("this request is no longer open")

// ErrIncomplete occurs on approving a request whose input was not shown in full.
var ErrIncomplete = errors.New("part of the input is masked or not shown, so this can be approved only in the terminal")

// Request is one waiting hook process. Its text is masked.
type Request struct {
	source.Request
	ID      string `json:"id"`
	EventID string `json:"event"`
	Session string `json:"session"`
	// Complete means that nothing in Input is masked or cut.
	Complete     bool                   `json:"complete"`
	Held         bool                   `json:"held,omitempty"` // see events.RemoteWait
	AgentType    string                 `json:"agent_type,omitempty"`
	Location     events.SessionLocation `json:"location"`
	Hook         events.Process         `json:"hook"`
	AgentProcess events.Process         `json:"agent_process"`
	CreatedAt    time.Time              `json:"created_at"`
}

// Answer settles a request.
type Answer struct {
	Action  events.RemoteAction `json:"action"`
	By      string              `json:"by,omitempty"`      // set if a person answered remotely
	Text    string              `json:"text,omitempty"`    // the reason for a denial
	Choices []Choice            `json:"choices,omitempty"` // one for each question
	Time    time.Time           `json:"time"`
}

// Choice answers one question.
type Choice struct {
	Options []int  `json:"options,omitempty"`
	Text    string `json:"text,omitempty"`
}

// IsEmpty reports whether the question has no answer yet.
func (c Choice) IsEmpty() bool { return len(c.Options) == 0 && c.Text == "" }

// Receipt says whether an answer or a prompt was passed to the coding agent.
type Receipt struct {
	Failure string `json:"failure,omitempty"`
}

// HasExpired compares wall-clock times, so a suspended machine does not extend a request.
func (r Request) HasExpired(now time.Time) bool {
	return now.Round(0).Sub(r.CreatedAt) >= RequestLifetime
}

// Decide returns the decision that a person's answer stands for, or an error if the request does not offer that answer.
func (r Request) Decide(answer Answer) (source.Decision, error) {
	isQuestion := r.Kind == source.RequestQuestion
	switch {
	case answer.Action == events.RemoteDenied:
		return source.Decision{Message: cmp.Or(answer.Text, "The user denied this request.")}, nil
	case !r.Complete:
		return source.Decision{}, ErrIncomplete
	case answer.Action == events.RemoteAllowed && !isQuestion:
		return source.Decision{Allow: true}, nil
	case answer.Action != events.RemoteAnswer || !isQuestion:
		return source.Decision{}, fmt.Errorf("a %s request cannot be %s", r.Kind, answer.Action)
	case len(answer.Choices) != len(r.Questions) || slices.ContainsFunc(answer.Choices, Choice.IsEmpty):
		return source.Decision{}, errors.New("every question needs an answer")
	}
	decision := source.Decision{Allow: true, Answers: make([][]string, len(r.Questions))}
	for i, choice := range answer.Choices {
		question := r.Questions[i]
		for _, index := range choice.Options {
			if index < 0 || index >= len(question.Options) || len(choice.Options) > 1 && !question.MultiSelect {
				return source.Decision{}, fmt.Errorf("question %d does not offer the options %v", i+1, choice.Options)
			}
			decision.Answers[i] = append(decision.Answers[i], question.Options[index].Label)
		}
		if choice.Text != "" {
			decision.Answers[i] = append(decision.Answers[i], choice.Text)
		}
	}
	return decision, nil
}

// EscapeText returns r as it is shown to a person, with EscapeInvisible applied to all text that the model wrote.
func (r Request) EscapeText() Request {
	r.Tool = EscapeInvisible(r.Tool)
	r.Input = EscapeInvisible(r.Input)
	r.Questions = slices.Clone(r.Questions)
	for i := range r.Questions {
		question := &r.Questions[i]
		question.Text = EscapeInvisible(question.Text)
		question.Options = slices.Clone(question.Options)
		for j, option := range question.Options {
			question.Options[j] = source.Option{Label: EscapeInvisible(option.Label), Description: EscapeInvisible(option.Description)}
		}
	}
	return r
}

// EscapeInvisible replaces control, bidirectional and zero-width characters with their code points, so that the text
// that a person approves is the text that they see.
func EscapeInvisible(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if r == '\n' || r == '\t' || unicode.IsPrint(r) && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, "<%U>", r)
		}
	}
	return escaped.String()
}

// RequestPath returns the path of one of a request's files. id can come from a button or a form.
func (d Dir) RequestPath(id, fileName string) string {
	return d.Path(requestsDirName, filepath.Base("/"+filepath.Clean("/"+id)), fileName)
}

// CreateRequest publishes a request.
func (d Dir) CreateRequest(request Request) error {
	return createEntry(d.RequestPath(request.ID, requestFileName), request)
}

// ReadRequest returns nil if there is no such request.
func (d Dir) ReadRequest(id string) *Request {
	return ReadJSON[Request](d.RequestPath(id, requestFileName))
}

// HasRequest reports whether a request's files exist.
func (d Dir) HasRequest(id string) bool { return fileExists(d.RequestPath(id, requestFileName)) }

// ListRequestIDs lists the requests without reading them.
func (d Dir) ListRequestIDs() []string { return d.listNames(requestsDirName) }

// ListRequests returns the open and the settled requests, the oldest first.
func (d Dir) ListRequests() []Request {
	var requests []Request
	for _, id := range d.ListRequestIDs() {
		if request := d.ReadRequest(id); request != nil {
			requests = append(requests, *request)
		}
	}
	slices.SortFunc(requests, func(a, b Request) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return requests
}

// ListOpenRequests returns the requests that can be answered, the oldest first.
func (d Dir) ListOpenRequests() []Request {
	return slices.DeleteFunc(d.ListRequests(), func(request Request) bool { return !d.IsOpen(request) })
}

// IsOpen reports whether a request can be answered.
func (d Dir) IsOpen(request Request) bool {
	return d.ReadAnswer(request.ID) == nil && !request.HasExpired(time.Now()) && !process.HasExited(request.Hook)
}

// AnswerRequest settles a request with a person's answer. It returns ErrNotOpen unless that is the first answer.
func (d Dir) AnswerRequest(id string, answer Answer) error {
	request := d.ReadRequest(id)
	if request == nil || !d.IsOpen(*request) {
		return ErrNotOpen
	}
	if _, err := request.Decide(answer); err != nil {
		return err
	}
	if err := d.createAnswer(id, answer); err != nil {
		return err
	}
	// The hook does not wait for this. The file can already have been recorded and deleted.
	if err := syncFile(d.RequestPath(id, answerFileName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// CloseRequest settles a request without a decision, unless it is settled already.
func (d Dir) CloseRequest(id string, action events.RemoteAction) error {
	if err := d.createAnswer(id, Answer{Action: action}); !errors.Is(err, ErrNotOpen) {
		return err
	}
	return nil
}

// ReleaseHeldRequests lets the dialogs appear that the hooks of a coding agent's process are holding back.
func (d Dir) ReleaseHeldRequests(agentPID int) error {
	var errs []error
	for _, request := range d.ListRequests() {
		if request.Held && request.AgentProcess.PID == agentPID {
			errs = append(errs, d.CloseRequest(request.ID, events.RemoteReleased))
		}
	}
	return errors.Join(errs...)
}

func (d Dir) createAnswer(id string, answer Answer) error {
	answer.Time = time.Now().UTC()
	err := createJSON(d.RequestPath(id, answerFileName), answer)
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return ErrNotOpen
	}
	return err
}

// ReadAnswer returns nil while a request is not settled.
func (d Dir) ReadAnswer(id string) *Answer {
	return ReadJSON[Answer](d.RequestPath(id, answerFileName))
}

// WriteReceipt says what the hook did with a request's answer.
func (d Dir) WriteReceipt(id string, receipt Receipt) error {
	return WriteJSON(d.RequestPath(id, receiptFileName), receipt)
}

// ReadReceipt returns nil until the hook has handled the answer.
func (d Dir) ReadReceipt(id string) *Receipt {
	return ReadJSON[Receipt](d.RequestPath(id, receiptFileName))
}

// DeleteRequest deletes the request's own file first, so that it cannot appear open again without its answer.
func (d Dir) DeleteRequest(id string) error {
	return deleteEntry(d.RequestPath(id, requestFileName))
}

func deleteEntry(firstFilePath string) error {
	return errors.Join(os.RemoveAll(firstFilePath), os.RemoveAll(filepath.Dir(firstFilePath)))
}
