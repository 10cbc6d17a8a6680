package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/installer"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
)

// installation holds the flags of install, and the paths of the programs.
type installation struct {
	installScope
	cmd                                   *cobra.Command
	noImport, registerMCP, allowTools     bool
	triageGate, reasoningGate, statusLine bool
	executable, hookPath                  string
}

func (a *app) newInstallCommand() *cobra.Command {
	var i installation
	i.cmd = &cobra.Command{
		Use:     "install",
		Short:   "Add the hooks and the MCP server to your coding agents' settings, and import your history",
		Example: "  hookwake install\n  hookwake install --source codex,gemini\n  hookwake install --project --no-import",
		Args:    requireArgCount(0, 0),
		RunE:    func(*cobra.Command, []string) error { return a.runInstall(&i) },
	}
	flags := i.cmd.Flags()
	i.sources.registerFlag(i.cmd)
	flags.BoolVar(&i.inProject, "project", false, "install for the working directory only, in Claude Code's .claude/settings.local.json")
	flags.BoolVar(&i.noImport, "no-import", false, "do not import existing history")
	flags.BoolVar(&i.triageGate, "triage-gate", false, "have Claude Code write notes before it stops; =false removes it")
	flags.BoolVar(&i.reasoningGate, "reasoning-gate", false, "check THOUGHTS.md before a manual compaction in Claude Code; =false removes it")
	flags.BoolVar(&i.statusLine, "statusline", false, "show cost, context use and waiting agents below your status line in Claude Code; =false removes it")
	flags.BoolVar(&i.registerMCP, "mcp", true, "register the MCP server, through which agents ask about earlier sessions; =false removes it")
	flags.BoolVar(&i.allowTools, allowToolsFlag, false, "allow its read-only tools without a permission prompt in Claude Code; =false removes the rules")
	i.cmd.MarkFlagsMutuallyExclusive("project", "statusline") // a project's line would hide the user's
	return i.cmd
}

// runInstall sets up the other coding agents if one's settings cannot be edited, and then fails.
func (a *app) runInstall(i *installation) error {
	dir, config, err := a.loadSettings()
	if err != nil {
		return err
	}
	if i.hookPath, err = home.FindProgram("hookwake-hook"); err != nil {
		return err
	}
	if i.executable, err = os.Executable(); err != nil {
		return err
	}
	adapters, err := i.selectAdapters(i.cmd.Context())
	if err != nil {
		return err
	}
	hasDefault := slices.ContainsFunc(adapters, func(adapter source.Installable) bool { return installer.IsDefault(adapter) })
	if !hasDefault && (i.triageGate || i.reasoningGate || i.statusLine || i.allowTools) {
		return fmt.Errorf("the gates, --statusline and --%s need --source %s", allowToolsFlag, registry.Default().Name())
	}
	var titles, notes []string
	var installed []source.Source
	var installErr error
	for _, adapter := range adapters {
		changed, err := i.installIn(a.newSettingsEditor(adapter, dir, i.inProject), config.Remote.Enabled)
		if err != nil {
			installErr = errors.Join(installErr, err)
			continue
		}
		installed = append(installed, adapter)
		titles = append(titles, adapter.Title())
		if note := adapter.SettingsFormat().ActivationNote; changed && note != "" {
			notes = append(notes, note+"\n")
		}
	}
	if len(installed) == 0 {
		return installErr
	}
	return errors.Join(installErr, a.withConnection(func(ctx context.Context, c connection, _ []string) (err error) {
		if !i.noImport {
			err = a.importDefaultTranscripts(ctx, c, installed)
		}
		a.out.Printf(installSummaryFormat, dir, plain.ShellQuote(string(dir)), strings.Join(titles, ", "), strings.Join(notes, ""))
		return err
	})(i.cmd, nil))
}

// installIn sets up one coding agent, and reports whether its hooks have changed.
func (i *installation) installIn(editor *settingsEditor, remoteEnabled bool) (changed bool, err error) {
	release := installer.DetectRelease(i.cmd.Context(), editor.adapter)
	isDefault := installer.IsDefault(editor.adapter)
	visible := installer.ListVisibleEntries(editor.adapter, ".")
	changed, err = editor.editSettings("Installed the hooks in", "The hooks were already in", func(settings *installer.Settings) error {
		installed := settings.Entries()
		entries := release.ListRecorderEntries(installer.FormatHookCommand(editor.adapter, i.hookPath, editor.home), installed, visible)
		if !isDefault {
			return settings.SetEntries(entries)
		}
		if err := errors.Join(i.editStatusLine(settings, editor.home), i.editAllowRules(settings)); err != nil {
			return err
		}
		return settings.SetEntries(append(entries, i.listGates(installed, editor.home)...))
	})
	if err != nil {
		return false, err
	}
	i.installMCPServer(editor)
	if isDefault {
		err = editor.updateMod(editor.home, remoteEnabled)
	}
	return changed, err
}

// listGates returns the entries of the gates. Without its flag, a gate stays installed or uninstalled.
func (i *installation) listGates(installed []installer.Entry, dir home.Dir) (entries []installer.Entry) {
	addGate := func(flag string, enabled bool, kind events.Kind, arguments string) {
		event, _ := kind.HookName()
		entry := installer.Entry{Event: event, Command: plain.ShellQuote(i.executable) + arguments + installer.FormatHomeArgument(dir)}
		isInstalled := slices.ContainsFunc(installed, func(e installer.Entry) bool { return e.Purpose() == entry.Purpose() })
		if enabled || isInstalled && !i.cmd.Flags().Changed(flag) {
			entries = append(entries, entry)
		}
	}
	addGate("triage-gate", i.triageGate, events.Stop, " triage --hook")
	addGate("reasoning-gate", i.reasoningGate, events.PreCompact, " check reasoning --hook")
	return entries
}

// editStatusLine keeps the status line installed or uninstalled unless the flag is given.
func (i *installation) editStatusLine(settings *installer.Settings, dir home.Dir) error {
	if i.statusLine || settings.HasStatusLine() && !i.cmd.Flags().Changed("statusline") {
		return settings.SetStatusLine(plain.ShellQuote(i.hookPath) + " --statusline" + installer.FormatHomeArgument(dir))
	}
	settings.RemoveStatusLine()
	return nil
}

const installSummaryFormat = `
hookwake keeps your prompts, the replies, and tool calls with their output, with secrets masked, in
  %s
Only you can read that directory, and hookwake sends nothing off this machine unless you set up alerts or a shared broker.

  Erase one session   hookwake forget ID
  Erase everything    hookwake uninstall && rm -r %s
  Get alerts          hookwake telegram setup
  Check the set-up    hookwake doctor

Sessions that start from now on are recorded: %s.
%s`
