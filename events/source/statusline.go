package source

// StatusLiner is implemented by a Source whose coding agent runs a command for its status line.
type StatusLiner interface {
	// DecodeStatus normalizes the command's input.
	DecodeStatus(payload []byte) Status
	// StatusLineSetting names the object in the settings that holds the command.
	StatusLineSetting() StatusLineSetting
}

// Status is what the coding agent tells its status line command. A nil field is unknown.
type Status struct {
	Session        string
	Dollars        *float64 // that the session has cost
	ContextPercent *float64
	RateLimits     []RateLimit
}

// RateLimit is how much of a subscription's allowance is used.
type RateLimit struct {
	Window      string // such as "5h"
	UsedPercent float64
}

// StatusLineSetting describes the settings' status line object.
type StatusLineSetting struct {
	Key, CommandKey string
	// Template is the JSON of a new object, without its command.
	Template string
}
