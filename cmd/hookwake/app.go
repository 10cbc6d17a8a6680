package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
)

// defaultStallTimeout is how long a command waits for workers that make no progress.
const defaultStallTimeout = 30 * time.Second

// app holds the state that all commands share.
type app struct {
	out      *display.Terminal
	homeFlag string
}

func (a *app) resolveHome() (home.Dir, error) {
	if a.homeFlag == "" {
		return home.Find()
	}
	return home.Resolve(a.homeFlag)
}

// loadSettings loads the config, and prints a warning for each unknown key.
func (a *app) loadSettings() (home.Dir, config.Config, error) {
	dir, err := a.resolveHome()
	if err != nil {
		return dir, config.Config{}, err
	}
	c, err := config.Load(dir.Config(), config.ReadEnv())
	for _, unknown := range c.Warnings {
		printWarning(unknown)
	}
	return dir, c, err
}

// connection is one command's connection to the store.
type connection struct {
	*client.Client
	store store.Client
}

// openConnection connects to the daemon, and starts it if necessary.
func (a *app) openConnection(ctx context.Context) (connection, error) {
	dir, c, err := a.loadSettings()
	if err != nil {
		return connection{}, err
	}
	daemonClient, storeClient, err := client.ConnectForQueries(ctx, dir, func() config.Config { return c })
	return connection{daemonClient, storeClient}, err
}

// withConnection returns a RunE function that calls run with an open connection.
func (a *app) withConnection(run func(ctx context.Context, c connection, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := a.openConnection(cmd.Context())
		if err != nil {
			return err
		}
		defer c.Close()
		return run(cmd.Context(), c, args)
	}
}

// withSession makes cmd take one session ID, and call run with the session that it resolves to.
func (a *app) withSession(cmd *cobra.Command, run func(ctx context.Context, c connection, session store.Detail) error) *cobra.Command {
	cmd.Args = requireArgCount(1, 1)
	cmd.ValidArgsFunction = a.completeSession
	cmd.RunE = a.withConnection(func(ctx context.Context, c connection, args []string) error {
		session, err := c.store.ResolveSession(ctx, args[0])
		if err != nil {
			return err
		}
		return run(ctx, c, session)
	})
	return cmd
}

func (a *app) completeSession(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	completions := []cobra.Completion{"last"}
	c, err := a.openConnection(cmd.Context())
	if err != nil {
		return completions, directive
	}
	defer c.Close()
	sessions, _ := c.store.ListSessions(cmd.Context(), store.SessionFilter{Limit: 50})
	for _, session := range sessions {
		if id := plain.ShortID(session.ID); plain.ShellQuote(id) == id {
			completions = append(completions, cobra.CompletionWithDesc(id, display.SanitizeText(session.Title)))
		}
	}
	return completions, directive
}

// requireArgCount accepts minCount to maxCount arguments, and otherwise returns the usage. A maxCount of -1 is
// unlimited.
func requireArgCount(minCount, maxCount int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < minCount || maxCount >= 0 && len(args) > maxCount {
			return fmt.Errorf("usage: %s; see `%s --help`", strings.TrimSuffix(cmd.UseLine(), " [flags]"), cmd.CommandPath())
		}
		return nil
	}
}

// newParentCommand returns a command that only groups its children.
func newParentCommand(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Example: children[0].Example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(children...)
	return cmd
}

// printNote writes a line to stderr, after flushing stdout.
func (a *app) printNote(format string, args ...any) {
	_ = a.out.Flush()
	fmt.Fprintln(os.Stderr, display.SanitizeText(fmt.Sprintf(format, args...)))
}
