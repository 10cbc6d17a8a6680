package events

import "strings"

// Describe says in one line what was done, and by whom.
func (a Answer) Describe() string {
	switch a.Action {
	case RemoteClosed:
		return "Answered or cancelled in the terminal"
	case RemoteReleased:
		return "Left to the terminal"
	case RemoteExpired:
		return "Expired, and left to the terminal"
	}
	text := string(a.Action) + " by " + a.By
	if a.Failure != "" {
		return "No effect: " + text + ", but " + a.Failure
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
