package installer

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
)

const (
	versionTimeout = 10 * time.Second
	// ignoreFailure ends the hook command of a coding agent that would be blocked by a missing program.
	ignoreFailure = " || true"
)

// ListAdapters returns the adapter of each coding agent that hookwake can be installed in.
func ListAdapters() (adapters []source.Installable) {
	for _, adapter := range registry.All() {
		if installable, isInstallable := adapter.(source.Installable); isInstallable {
			adapters = append(adapters, installable)
		}
	}
	return adapters
}

// IsDefault reports whether adapter is Claude Code's, which alone has the gates and the mod.
func IsDefault(adapter source.Source) bool { return adapter.Name() == registry.Default().Name() }

// IsPresent reports whether a coding agent has a settings directory, or a program on PATH that reports a version.
func IsPresent(ctx context.Context, adapter source.Installable) bool {
	_, err := os.Stat(filepath.Dir(adapter.UserSettingsPath()))
	return err == nil || readVersion(ctx, adapter) != ""
}

// ListHookEvents lists the names of the events that the hook is registered for in the newest release.
func ListHookEvents(adapter source.Installable) (names []string) {
	for _, registration := range adapter.ListHookRegistrations() {
		names = append(names, registration.Event)
	}
	return names
}

// FormatHomeArgument returns the argument that selects dir, with a leading space, or "" for the default home.
func FormatHomeArgument(dir home.Dir) string {
	if dir == home.Default() {
		return ""
	}
	return " --home " + plain.ShellQuote(string(dir))
}

// FormatHookCommand returns the shell command that a coding agent runs on each event.
func FormatHookCommand(adapter source.Installable, hookPath string, dir home.Dir) string {
	command := plain.ShellQuote(hookPath)
	// Claude Code runs a command once only if the user's and a project's settings spell it alike, so it stays unchanged.
	if !IsDefault(adapter) {
		command += " --source " + adapter.Name()
	}
	command += FormatHomeArgument(dir)
	if adapter.SettingsFormat().BlocksOnFailure {
		command += ignoreFailure
	}
	return command
}

// Release is the installed release of a coding agent.
type Release struct {
	adapter source.Installable
	// Version is empty if no event depends on it, or if the program is not on PATH or reports none.
	Version string
}

// DetectRelease asks the coding agent's program for its version, if its hook events depend on that.
func DetectRelease(ctx context.Context, adapter source.Installable) Release {
	release := Release{adapter: adapter}
	if slices.ContainsFunc(adapter.ListHookRegistrations(), func(r source.HookRegistration) bool { return r.MinimumVersion != "" }) {
		release.Version = readVersion(ctx, adapter)
	}
	return release
}

func readVersion(ctx context.Context, adapter source.Installable) string {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, adapter.Executable(), "--version")
	command.WaitDelay = time.Second
	output, err := command.Output()
	if err != nil {
		return ""
	}
	return string(regexp.MustCompile(`\d+\.\d+\.\d+`).Find(output))
}

// ListRecorderEntries returns an entry that runs command for each event that the release has. If its version is unknown,
// an event that only some releases have is included only if it is in installed. visible is from ListVisibleEntries.
func (r Release) ListRecorderEntries(command string, installed, visible []Entry) []Entry {
	var entries []Entry
	for _, registration := range r.adapter.ListHookRegistrations() {
		entry := Entry{Event: registration.Event, Command: command, Timeout: registration.Timeout}
		isInstalled := slices.ContainsFunc(installed, matchEntry(entry.Event, Recorder))
		entry.UsesExecForm = r.selectsExecForm(registration, command, visible)
		if r.isAtLeast(registration.MinimumVersion) || r.Version == "" && isInstalled {
			entries = append(entries, entry)
		}
	}
	return entries
}

// selectsExecForm keeps the form of an existing entry, because the coding agent runs a command twice if the user's and a
// project's settings have it in different forms.
func (r Release) selectsExecForm(registration source.HookRegistration, command string, visible []Entry) bool {
	if registration.ExecFormVersion == "" {
		return false
	}
	// A single plain word also runs in a release that ignores "args".
	isSupported := r.isAtLeast(registration.ExecFormVersion) || plain.ShellQuote(command) == command
	index := slices.IndexFunc(visible, matchEntry(registration.Event, Recorder))
	if index < 0 {
		return isSupported
	}
	return visible[index].UsesExecForm && (isSupported || r.Version == "")
}

func (r Release) isAtLeast(version string) bool {
	return slices.Compare(parseVersion(r.Version), parseVersion(version)) >= 0
}

// parseVersion returns nil for "", which sorts before every version.
func parseVersion(version string) []int {
	var numbers []int
	for part := range strings.FieldsFuncSeq(version, func(r rune) bool { return r == '.' }) {
		number, _ := strconv.Atoi(part)
		numbers = append(numbers, number)
	}
	return numbers
}
