package doctor

import (
	"slices"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/installer"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/workers/remote"
)

// checkRemote checks what remote answers need. The poller's own errors are among the daemon's component errors.
func (c *checker) checkRemote(settings config.Config, setups []agentSetup) {
	if !settings.Remote.Enabled {
		return
	}
	for _, setup := range setups {
		if installer.IsDefault(setup.adapter) && !setup.hasPlugin {
			c.checkRemoteHooks(setup.entries)
		}
	}
	pid, running := c.home.FindLockHolder(home.Remote)
	isFailing := slices.ContainsFunc(client.ComponentErrors(c.home), func(message string) bool { return strings.HasPrefix(message, remote.PollerComponent) })
	switch {
	case !running:
		c.addFinding(Problem, `Add "remote" to workers under [daemon].`, "Remote answers are on, but the remote worker does not run.")
	case len(settings.Remote.TelegramUsers) == 0 || settings.Telegram.Token == "":
		c.addFinding(Note, "Run `hookwake telegram setup`.", "Remote answers work only on the web page: no Telegram user is paired.")
	case !isFailing:
		c.addFinding(OK, "", "Remote answers are on. The Telegram poller runs in process %d, for %s.", pid, plain.FormatCount(len(settings.Remote.TelegramUsers), "paired user"))
	}
	if c.home.Exchange().IsAway() {
		c.addFinding(Note, "`hookwake away --off` ends it.", "Away mode is on, so a background subagent's dialog appears only after a keystroke.")
	}
}

func (c *checker) checkRemoteHooks(entries []installer.Entry) {
	hasRequestHook := slices.ContainsFunc(entries, func(entry installer.Entry) bool { return events.HookKind(entry.Event) == events.PermissionRequest })
	switch {
	case !hasRequestHook:
		c.addFinding(Problem, "Run `hookwake install` again.", "Requests cannot be answered remotely: no hook is installed for them.")
	case !installer.HasMod(c.home):
		c.addFinding(Problem, "Run `hookwake install` again.", "Replies cannot become prompts: hookwake's mod is missing or out of date.")
	}
}
