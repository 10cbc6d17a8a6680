// Package claudecode is the source adapter for Claude Code.
//
// The transcript format is not a published interface, so unknown record types and fields are ignored.
package claudecode

import (
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/claudecode/conversation"
	"github.com/hookwake/hookwake/events/transcript/replay"
)

// Source implements source.Source and source.Replayer.
type Source struct{}

var (
	_ source.Source   = Source{}
	_ source.Replayer = Source{}
)

// Name implements source.Source.
func (Source) Name() string { return "claude-code" }

// Title implements source.Source.
func (Source) Title() string { return "Claude Code" }

// ResumeCommand implements source.Source.
func (Source) ResumeCommand(session string) string {
	return "claude --resume " + plain.ShellQuote(session)
}

// ReadThread implements source.Replayer.
func (Source) ReadThread(lines []byte, agent string) replay.Thread {
	return conversation.ReadThread(lines, agent)
}

// ReplayHooks implements source.Replayer.
func (Source) ReplayHooks(hookEvents []events.Event, agent string) (replay.Context, error) {
	return conversation.ReplayHooks(hookEvents, agent)
}
