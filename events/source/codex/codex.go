// Package codex is the source adapter for Codex CLI.
//
// Codex calls a transcript a rollout, and a session or a subagent a thread. The rollout format is not a published
// interface, so unknown record types and fields are ignored.
package codex

import (
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
)

// Source implements source.Source.
type Source struct{}

var _ source.Source = Source{}

// Name implements source.Source.
func (Source) Name() string { return "codex" }

// Title implements source.Source.
func (Source) Title() string { return "Codex" }

// ResumeCommand implements source.Source.
func (Source) ResumeCommand(session string) string {
	return "codex resume " + plain.ShellQuote(session)
}

// ReadCallerSession implements source.MCPClient. Codex sets the variable for a tool's command, but not for a server.
func (Source) ReadCallerSession(getenv func(string) string) string {
	return getenv("CODEX_SESSION_ID")
}

// FindCallID implements source.MCPClient.
func (Source) FindCallID(meta map[string]any) string {
	id, _ := meta["callId"].(string)
	return id
}

// PreloadedToolMeta implements source.MCPClient. Codex has no such setting.
func (Source) PreloadedToolMeta() map[string]any { return nil }
