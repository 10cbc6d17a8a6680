package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hookwake/hookwake/cmd/internal/hookconfig"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/hooks"
)

const maxBriefingSize = 64 << 10

// loadBriefing returns the briefing at path for a SessionStart event, and otherwise an empty one.
func loadBriefing(c hooks.Context, settings hookconfig.Settings, path string) (events.Briefing, error) {
	if events.HookKind(c.Event()) != events.SessionStart || !hookconfig.IsEnabled(settings.Briefing.Enabled) {
		return events.Briefing{}, nil
	}
	content, err := checkout.ReadRegularFile(path, maxBriefingSize)
	if errors.Is(err, fs.ErrNotExist) {
		return events.Briefing{}, nil
	}
	if err != nil {
		return events.Briefing{}, err
	}
	briefing, err := events.DecodeBriefing(content)
	if err != nil {
		return events.Briefing{}, fmt.Errorf("decoding briefing %s: %w", path, err)
	}
	return briefing, nil
}

// newBriefingResponse gives the briefing to the model, and tells the user so in one line.
func newBriefingResponse(briefing events.Briefing) source.Response {
	if briefing.Text == "" {
		return source.Response{}
	}
	contents := cmp.Or(briefing.Manifest.Summarize(), "earlier notes")
	return source.Response{Context: briefing.Text, Notice: "hookwake: briefed with " + contents + " (see `hookwake memories briefing`)"}
}
