package events

// RemoteWait is recorded with a permission request whose hook waits for a remote answer.
type RemoteWait struct {
	// Held means that the coding agent shows no dialog until the hook exits.
	Held bool `json:"held,omitempty"`
	// Telegram means that the remote worker sends the request there, in place of an alert.
	Telegram bool `json:"telegram,omitempty"`
}

// RemoteAction says what a person did, or what ended a request without them.
type RemoteAction string

// The actions.
const (
	RemoteAllowed  RemoteAction = "allowed"
	RemoteDenied   RemoteAction = "denied"
	RemoteAnswer   RemoteAction = "answered" // a question
	RemotePrompted RemoteAction = "prompted"
	RemoteClosed   RemoteAction = "closed"   // in the terminal, or by the end of the turn
	RemoteReleased RemoteAction = "released" // the hook stopped waiting, and the dialog is left to the terminal
	RemoteExpired  RemoteAction = "expired"
)

// Answer records how a remote request ended, or a remote prompt. It never causes either.
type Answer struct {
	// CauseID is the id of the permission request's event, or of the prompt. A later Answer with the same one replaces it.
	CauseID string       `json:"cause"`
	Action  RemoteAction `json:"action"`
	By      string       `json:"by,omitempty"`
	Subject string       `json:"subject,omitempty"` // the call, in one line
	Text    string       `json:"text,omitempty"`    // the reason for a denial, the answers or the prompt
	// Failure says why the answer had no effect.
	Failure string `json:"failure,omitempty"`
}
