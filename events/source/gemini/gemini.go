// Package gemini is the source adapter for Gemini CLI.
//
// Its hooks give no id for a tool call, and its transcript is a log of updates to a list of messages. Neither format is
// a published interface, so unknown record types and fields are ignored.
package gemini

import (
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
)

// Source implements source.Source.
type Source struct{}

var _ source.Source = Source{}

// Name implements source.Source.
func (Source) Name() string { return "gemini" }

// Title implements source.Source.
func (Source) Title() string { return "Gemini CLI" }

// ResumeCommand implements source.Source.
func (Source) ResumeCommand(session string) string {
	return "gemini --resume " + plain.ShellQuote(session)
}

// ReadCallerSession implements source.MCPClient. Gemini CLI tells a server neither the session nor the call, so the
// server finds its caller by the process.
func (Source) ReadCallerSession(func(string) string) string { return "" }

// FindCallID implements source.MCPClient.
func (Source) FindCallID(map[string]any) string { return "" }

// PreloadedToolMeta implements source.MCPClient. The model always has every schema.
func (Source) PreloadedToolMeta() map[string]any { return nil }
