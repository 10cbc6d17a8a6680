package main

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/hookconfig"
	"github.com/hookwake/hookwake/events/exchange"
	"github.com/hookwake/hookwake/events/process"
)

const (
	// promptWaitTime is shorter than the mod's timeout. Each new wait reads the settings and starts a missing daemon.
	promptWaitTime     = time.Minute
	promptPollInterval = 250 * time.Millisecond
)

// runModCommand serves hooks/register.js, whose commands are children of the coding agent's process.
func runModCommand(dir home.Dir, command string) error {
	switch command {
	case "wait":
		return waitForPrompt(dir)
	case "input":
		return dir.Exchange().ReleaseHeldRequests(os.Getppid())
	case "receipt":
		var report struct {
			ID string `json:"id"`
			exchange.Receipt
		}
		if err := json.NewDecoder(os.Stdin).Decode(&report); err != nil {
			return fmt.Errorf("reading the mod's receipt: %w", err)
		}
		return dir.Exchange().WritePromptReceipt(report.ID, report.Receipt)
	}
	return fmt.Errorf("unknown --mod command %q: expected wait, input or receipt", command)
}

// waitForPrompt prints the next prompt for the parent process, or {} if none arrives in time. It prints nothing if
// remote answers are off, which ends the mod.
func waitForPrompt(dir home.Dir) error {
	// An invalid config may be in the middle of an edit, and is reported by the hook.
	if settings, err := hookconfig.LoadRemote(dir.Config()); err == nil && !settings.Enabled {
		return nil
	}
	agent := process.Identify(os.Getppid())
	if err := dir.Exchange().RegisterListener(agent); err != nil {
		return err
	}
	_ = dir.EnsureDaemonRunning() // the hook reports this error
	for startedAt := time.Now(); time.Since(startedAt) < promptWaitTime && os.Getppid() == agent.PID; time.Sleep(promptPollInterval) {
		for _, prompt := range dir.Exchange().ListPrompts() {
			if prompt.AgentProcess == agent && dir.Exchange().ClaimPrompt(prompt.ID) {
				return json.NewEncoder(os.Stdout).Encode(prompt)
			}
		}
	}
	_, err := fmt.Println("{}")
	return err
}
