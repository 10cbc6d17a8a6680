package transcript

// StopCause says why a call whose result is marked as failed did not run to its end. It is empty for an error of the
// call itself.
type StopCause string

// The stop causes.
const (
	CallRefused     StopCause = "refused"     // the user, a rule or a hook did not allow the call
	CallInterrupted StopCause = "interrupted" // the call was cancelled, or the session ended before its result
)

// EditScope says what a file write replaces, and so whether its arguments determine the changed lines.
type EditScope string

// The edit scopes.
const (
	ReplacesOnce    EditScope = ""        // one occurrence of Old
	ReplacesAll     EditScope = "all"     // every occurrence of Old
	ReplacesContent EditScope = "content" // whatever the file or cell held, which the call does not state
)
