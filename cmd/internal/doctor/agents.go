package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/installer"
	"github.com/hookwake/hookwake/events/source"
)

// agentSetup is how hookwake is installed in one coding agent, in the working directory.
type agentSetup struct {
	adapter    source.Installable
	entries    []installer.Entry
	handlers   []source.Handler
	commands   []string // the distinct commands of entries
	plugin     source.Plugin
	hasPlugin  bool
	fileErrors []error // of the settings files that cannot be used
}

func (s agentSetup) isInstalled() bool { return len(s.entries) > 0 || s.hasPlugin }

// checkAgents checks the settings of each coding agent, and returns those that have the hooks.
func (c *checker) checkAgents(ctx context.Context) (installed []agentSetup) {
	var others []source.Installable
	for _, adapter := range installer.ListAdapters() {
		setup := c.readSetup(adapter)
		if !setup.isInstalled() && !installer.IsPresent(ctx, adapter) {
			continue
		}
		for _, err := range setup.fileErrors {
			c.addFinding(Problem, "", "%s cannot use its settings: %v", adapter.Title(), err)
		}
		if setup.isInstalled() {
			c.checkHooks(ctx, setup)
			installed = append(installed, setup)
		} else {
			others = append(others, adapter)
		}
	}
	severity := Note
	if len(installed) == 0 {
		severity = Problem
	}
	for _, adapter := range others {
		c.addFinding(severity, "Run `hookwake install --source "+adapter.Name()+"`.", "The hooks are not installed in %s, so %s is not recorded.", adapter.UserSettingsPath(), adapter.Title())
	}
	if len(installed)+len(others) == 0 {
		c.addFinding(Problem, "Run `hookwake install`.", "The hooks are not installed in any coding agent.")
	}
	return installed
}

func (c *checker) readSetup(adapter source.Installable) agentSetup {
	setup := agentSetup{adapter: adapter}
	for _, path := range adapter.ListSettingsPaths(c.workingDir) {
		settings, err := installer.Open(adapter, path)
		if err != nil {
			setup.fileErrors = append(setup.fileErrors, err)
			continue
		}
		entries, handlers := settings.ListRecorders()
		setup.entries = append(setup.entries, entries...)
		setup.handlers = append(setup.handlers, handlers...)
	}
	for _, entry := range setup.entries {
		if !slices.Contains(setup.commands, entry.Command) {
			setup.commands = append(setup.commands, entry.Command)
		}
	}
	if host, isHost := adapter.(source.PluginHost); isHost {
		setup.plugin, setup.hasPlugin = host.FindPlugin(c.workingDir)
	}
	return setup
}

func hasMixedForms(entries []installer.Entry) bool {
	return slices.ContainsFunc(entries, func(entry installer.Entry) bool {
		entry.UsesExecForm = !entry.UsesExecForm
		return slices.Contains(entries, entry)
	})
}

func (c *checker) checkHooks(ctx context.Context, setup agentSetup) {
	switch {
	case len(setup.commands) > 1:
		c.addFinding(Problem, "Run `hookwake install` again, with and without --project, and remove any other entry.",
			"%s's events are recorded twice, by %s.", setup.adapter.Title(), strings.Join(setup.commands, " and "))
	case hasMixedForms(setup.entries):
		c.addFinding(Problem, "Run `hookwake install --project` again.",
			`%s's tool calls are recorded twice, because only one of two settings files gives the hook "args".`, setup.adapter.Title())
	case len(setup.commands) == 1 && !setup.hasPlugin:
		c.checkHookEvents(ctx, setup)
	}
	if setup.hasPlugin {
		c.checkPlugin(ctx, setup.plugin)
	}
	for _, obstacle := range setup.adapter.FindObstacles(c.workingDir, setup.handlers) {
		severity := Problem
		if obstacle.IsLocal {
			severity = Note
		}
		c.addFinding(severity, obstacle.Advice, "%s", obstacle.Text)
	}
}
