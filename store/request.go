package store

import (
	"slices"
	"time"

	"github.com/hookwake/hookwake/events"
)

// RequestState says what the session's events show about a request.
type RequestState string

// The states of a request.
const (
	RequestOpen      RequestState = "open"
	RequestAnswered  RequestState = "answered"  // its dialog has closed, and its call has no result yet
	RequestRan       RequestState = "ran"       // its call was executed
	RequestRefused   RequestState = "refused"   // its call has a result without having been executed
	RequestCancelled RequestState = "cancelled" // its turn or its subagent ended first
)

// IsFinal reports whether the state can no longer change.
func (s RequestState) IsFinal() bool {
	return s == RequestRan || s == RequestRefused || s == RequestCancelled
}

// Request is a permission prompt or a question.
type Request struct {
	EventID string       `json:"event"`
	Time    time.Time    `json:"time"`
	State   RequestState `json:"state"`
	Agent   string       `json:"agent,omitempty"`
	Text    string       `json:"text,omitempty"`
	// GuardReason is why the guard asked about the call, if it did.
	GuardReason string `json:"guard_reason,omitempty"`
	// CallIDs has the call that it is about. If Inferred, only a notification reported the request, and CallIDs has
	// every call that it may be about.
	CallIDs  []string `json:"calls,omitempty"`
	Inferred bool     `json:"inferred,omitempty"`
	// NotificationID is the event that causes its alert.
	NotificationID string             `json:"notification,omitempty"`
	Remote         *events.RemoteWait `json:"remote,omitempty"`
}

// FindRequest returns the request that an event opened. It is the zero value if the session no longer lists it.
func (a Activity) FindRequest(eventID string) Request {
	index := slices.IndexFunc(a.Requests, func(r Request) bool { return r.EventID == eventID })
	if index < 0 {
		return Request{}
	}
	return a.Requests[index]
}

// IsWaitingSince reports whether the wait that a notification reported still lasts.
func (a Activity) IsWaitingSince(notificationID string) bool {
	return a.IdleEventID == notificationID || slices.ContainsFunc(a.Requests, func(r Request) bool {
		return r.NotificationID == notificationID && r.State == RequestOpen
	})
}

// Answer is a recorded remote answer or prompt.
type Answer struct {
	events.Answer
	Time time.Time `json:"time"`
}

// AnswersQuery lists a session's remote answers, the oldest first.
const AnswersQuery Query[string, []Answer] = "answers"
