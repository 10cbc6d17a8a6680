package main

import (
	"os"

	"github.com/hookwake/hookwake/cmd/internal/hookconfig"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/hooks"
	"github.com/hookwake/hookwake/hooks/advice"
	"github.com/hookwake/hookwake/hooks/guard"
)

// writeResponse prints the guard's decision, a briefing or advice, and otherwise nothing.
func writeResponse(adapter source.Source, c hooks.Context, settings hookconfig.Settings, briefing events.Briefing) error {
	var response source.Response
	switch events.HookKind(c.Event()) {
	case events.SessionStart:
		response = newBriefingResponse(briefing)
	case events.PreToolUse, events.PreSkillShellCommand, events.PostToolUse, events.PostToolUseFailure:
		decision, reason := guard.Verdict(c)
		response = source.Response{Decision: decision, Reason: redact.Text(reason)}
		if settings.Advice.ToModel && decision == "" {
			response.Context = advice.Text(c)
		}
	}
	if response.Decision == "" && response.Context == "" {
		return nil
	}
	_, err := os.Stdout.Write(adapter.EncodeResponse(c.Event(), response))
	return err
}
