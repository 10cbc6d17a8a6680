package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/installer"
	"github.com/hookwake/hookwake/events/source"
)

// checkHookEvents compares the installed recorder entries with the events that the coding agent's release has.
func (c *checker) checkHookEvents(ctx context.Context, setup agentSetup) {
	release := installer.DetectRelease(ctx, setup.adapter)
	expected := release.ListRecorderEntries("", setup.entries, nil)
	missing := subtractEvents(expected, setup.entries)
	unknown := slices.DeleteFunc(subtractEvents(setup.entries, expected), func(name string) bool {
		return !slices.Contains(installer.ListHookEvents(setup.adapter), name)
	})
	lacksEssential := slices.ContainsFunc(setup.adapter.ListHookRegistrations(), func(registration source.HookRegistration) bool {
		return !registration.IsOptional && slices.Contains(missing, registration.Event)
	})
	title := setup.adapter.Title()
	switch {
	case len(unknown) > 0:
		c.addFinding(Problem, "Run `hookwake install` again.", "Release %s of %s does not have %s, and warns about that at each start.",
			release.Version, title, strings.Join(unknown, ", "))
	case lacksEssential:
		c.addFinding(Problem, "Run `hookwake install`.", "%s has no hook for %s.", title, strings.Join(missing, ", "))
	case len(missing) > 0:
		c.addFinding(Note, "Run `hookwake install` again.", "The hooks are installed in %s, but not yet for %s.", title, strings.Join(missing, ", "))
	default:
		c.addFinding(OK, "", "The hooks are installed in %s.", title)
	}
}

// subtractEvents returns the events of entries that no entry of others has.
func subtractEvents(entries, others []installer.Entry) []string {
	var names []string
	for _, entry := range entries {
		inOthers := slices.ContainsFunc(others, func(other installer.Entry) bool { return other.Event == entry.Event })
		if !inOthers && !slices.Contains(names, entry.Event) {
			names = append(names, entry.Event)
		}
	}
	return names
}
