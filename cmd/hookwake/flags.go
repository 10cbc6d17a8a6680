package main

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/store"
)

// listFlags holds the --json and --limit flags of a command that prints a list.
type listFlags struct {
	json  bool
	limit uint
	cmd   *cobra.Command
}

// registerFlags adds the flags to cmd. Without --limit, a table has defaultLimit rows and JSON is unlimited.
func (l *listFlags) registerFlags(cmd *cobra.Command, defaultLimit uint) {
	l.cmd = cmd
	cmd.Flags().BoolVar(&l.json, "json", false, "print JSON, of everything unless --limit is given")
	cmd.Flags().UintVarP(&l.limit, "limit", "n", defaultLimit, "list at most this `number`; 0 for all")
}

func (l *listFlags) getLimit() int {
	if l.json && !l.cmd.Flags().Changed("limit") {
		return 0
	}
	return int(l.limit)
}

// printLimitNote prints a note if the default limit may have truncated a table of rowCount rows.
func (a *app) printLimitNote(l listFlags, rowCount int) {
	if rowCount > 0 && rowCount == l.getLimit() && !l.cmd.Flags().Changed("limit") {
		a.printNote("These are the latest %d. Use --limit 0 for all.", rowCount)
	}
}

// projectFlag is a flag value that accepts a project's name, or any path inside the project.
type projectFlag string

func (p *projectFlag) registerFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(p, "project", "p", "only this project: its name, or a path such as .")
}

func (p *projectFlag) String() string { return string(*p) }
func (p *projectFlag) Type() string   { return "project" }

func (p *projectFlag) Set(value string) error {
	isPath := value == "." || value == ".." || strings.Contains(value, "/")
	if !isPath {
		*p = projectFlag(value)
		return nil
	}
	dir, err := filepath.Abs(home.ExpandTilde(value))
	if err != nil {
		return err
	}
	*p = projectFlag(checkout.LocateProject(checkout.ResolveSpelling(dir)).Project)
	return nil
}

// sourcesFlag is a flag value that accepts the names of sources, separated by commas.
type sourcesFlag store.Sources

func (s *sourcesFlag) registerFlag(cmd *cobra.Command) {
	cmd.Flags().Var(s, "source", "only these coding agents: one or more of "+strings.Join(registry.ListNames(), ", "))
}

func (s *sourcesFlag) String() string { return strings.Join(*s, ",") }
func (s *sourcesFlag) Type() string   { return "names" }

func (s *sourcesFlag) Set(value string) error {
	for name := range strings.SplitSeq(value, ",") {
		adapter, err := registry.Lookup(strings.TrimSpace(name))
		if err != nil {
			return err
		}
		*s = append(*s, adapter.Name())
	}
	return nil
}

// findWorkingProject returns the project that contains the working directory.
func findWorkingProject() (string, error) {
	dir, err := os.Getwd()
	return checkout.LocateProject(checkout.ResolveSpelling(dir)).Project, err
}

// timeBoundFlag is a flag value for the start or the end of a period.
type timeBoundFlag struct {
	target *time.Time
	parse  func(value string, now time.Time) (time.Time, error)
}

func registerPeriodFlags(cmd *cobra.Command, period *store.Period) {
	cmd.Flags().Var(timeBoundFlag{&period.Since, display.ParseTime}, "since", "from this date (2027-01-31), day (today, yesterday, monday), time, or span ago (7d, 12h)")
	cmd.Flags().Var(timeBoundFlag{&period.Until, display.ParseEndTime}, "until", "up to and including this date, day, time, or span ago")
}

func (timeBoundFlag) String() string { return "" }
func (timeBoundFlag) Type() string   { return "when" }

func (b timeBoundFlag) Set(value string) (err error) {
	*b.target, err = b.parse(value, time.Now())
	return err
}
