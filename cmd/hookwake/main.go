// Command hookwake reads, manages and serves the store of coding agent sessions.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/cmd/internal/version"
)

// exitStatus is an error that sets the exit status of the program, and is not printed.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	a := &app{out: display.NewTerminal(os.Stdout)}
	err := errors.Join(a.newRootCommand().ExecuteContext(ctx), a.out.Flush())
	var status exitStatus
	switch {
	case err == nil:
	case errors.As(err, &status):
	case ctx.Err() != nil:
		status = 130
	default:
		status = 1
		printWarning(err)
	}
	os.Exit(int(status))
}

func printWarning(message any) {
	fmt.Fprintln(os.Stderr, display.SanitizeText(fmt.Sprint("hookwake: ", message)))
}

func (a *app) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "hookwake",
		Short: "An event-sourced store for coding agent sessions",
		Long: `hookwake records your coding agents' sessions, guards their tools, remembers their decisions and tells you when they need you.

Where a command takes an ID, give a session's id, any unique prefix of it, or "last".`,
		Example:       "  hookwake install\n  hookwake sessions\n  hookwake show last",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVar(&a.homeFlag, "home", "", "the `directory` that holds everything (default $HOOKWAKE_HOME or ~/.hookwake)")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Set up:", []*cobra.Command{a.newInstallCommand(), a.newUninstallCommand(), a.newTelegramCommand(), a.newNotifyCommand(), a.newAwayCommand(), a.newDoctorCommand(), a.newStatusCommand()}},
		{"Read:", []*cobra.Command{a.newSessionsCommand(), a.newShowCommand(), a.newDiffCommand(), a.newSearchCommand(), a.newRecallCommand(), a.newUsageCommand(), a.newContextCommand(), a.newResumeCommand(), a.newEventsCommand(), a.newUICommand()}},
		{"Remember and act:", []*cobra.Command{a.newMemoriesCommand(), a.newMCPCommand(), a.newTriageCommand(), a.newActionsCommand(), a.newUndoCommand(), a.newCheckCommand(), a.newDeadCommand()}},
		{"Keep:", []*cobra.Command{a.newImportCommand(), a.newExportCommand(), a.newRestoreCommand(), a.newForgetCommand(), a.newCleanupCommand(), a.newRebuildCommand()}},
		{"The daemon:", []*cobra.Command{a.newServeCommand(), a.newSyncCommand(), a.newStopCommand(), a.newComposeCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	return root
}
