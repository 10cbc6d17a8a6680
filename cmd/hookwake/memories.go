package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/cmd/internal/hookconfig"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/briefings"
)

// categoryFlag is a flag value that accepts a category in upper or lower case.
type categoryFlag events.Category

func (c *categoryFlag) String() string { return string(*c) }
func (c *categoryFlag) Type() string   { return "category" }

func (c *categoryFlag) Set(value string) error {
	*c = categoryFlag(strings.ToUpper(strings.ReplaceAll(value, "-", "_")))
	if !slices.Contains(events.Categories(), events.Category(*c)) {
		return fmt.Errorf("the categories are %v", events.Categories())
	}
	return nil
}

func registerMemoryFilterFlags(cmd *cobra.Command, filter *store.MemoryFilter) {
	(*projectFlag)(&filter.Project).registerFlag(cmd)
	cmd.Flags().Var((*categoryFlag)(&filter.Category), "category", "only this category")
	cmd.Flags().StringVar(&filter.Text, "text", "", "only those that contain this `text`")
	cmd.Flags().Func("status", "only those with this `status`: candidate, confident, kept or dropped", func(value string) error {
		all := store.MemoryStatuses()
		if !slices.Contains(all, store.MemoryStatus(value)) {
			return fmt.Errorf("the statuses are %v", all)
		}
		filter.Statuses = append(filter.Statuses, store.MemoryStatus(value))
		return nil
	})
}

func (a *app) newMemoriesCommand() *cobra.Command {
	var list listFlags
	var filter store.MemoryFilter
	cmd := &cobra.Command{
		Use:     "memories",
		Short:   "List, keep, drop, add and export what sessions should know",
		Example: "  hookwake memories --project . --status candidate\n  hookwake memories keep 4be1",
		Args:    cobra.NoArgs,
		RunE: a.withConnection(func(ctx context.Context, c connection, _ []string) error {
			filter.Limit = list.getLimit()
			memories, err := c.store.ListMemories(ctx, filter)
			switch {
			case err != nil:
				return err
			case list.json:
				return a.out.PrintJSON(memories)
			case len(memories) == 0:
				a.printNote("No memories. They are noted after each turn; `hookwake memories add TEXT` adds your own.")
				return nil
			}
			var rows [][]string
			for _, memory := range memories {
				text := plain.TruncateLine(memory.Text, 160)
				if memory.ReplacedBy != "" {
					text = "(" + describeSuccessor(memory) + ") " + text
				}
				rows = append(rows, []string{
					plain.ShortID(memory.ID), memory.Time.Local().Format(time.DateOnly), formatProjectName(memory.Project), string(memory.Category), string(memory.Status),
					fmt.Sprintf("%.2f", memory.Score), plain.ShortID(memory.Session), text,
				})
			}
			a.out.PrintTable([]string{"ID", "DATE", "PROJECT", "CATEGORY", "STATUS", "SCORE", "SESSION", "TEXT"}, rows)
			a.printLimitNote(list, len(rows))
			return nil
		}),
	}
	list.registerFlags(cmd, 50)
	registerMemoryFilterFlags(cmd, &filter)
	cmd.AddCommand(
		a.newMemoryChoiceCommand("keep", "Put memories into their project's briefing", events.MemoryKept, "Kept"),
		a.newMemoryChoiceCommand("drop", "Permanently remove memories from briefings", events.MemoryDropped, "Dropped"),
		a.newMemoriesAddCommand(), a.newMemoriesExportCommand(), a.newBriefingCommand(),
	)
	return cmd
}

func describeSuccessor(memory store.Memory) string {
	if memory.Status == store.Kept {
		return "same subject as the newer " + plain.ShortID(memory.ReplacedBy)
	}
	return "replaced by " + plain.ShortID(memory.ReplacedBy)
}

func (a *app) newMemoryChoiceCommand(verb, short string, kind events.Kind, resultLabel string) *cobra.Command {
	return &cobra.Command{
		Use: verb + " MEMORY...", Short: short, Example: "  hookwake memories " + verb + " 4be1 90c2", Args: requireArgCount(1, -1),
		RunE: a.withConnection(func(ctx context.Context, c connection, args []string) error {
			chosen, err := c.ChooseMemories(ctx, kind, args...)
			for _, memory := range chosen {
				a.out.Printf("%s %s: %s\n", resultLabel, plain.ShortID(memory.ID), plain.TruncateLine(memory.Text, 100))
			}
			return err
		}),
	}
}

func (a *app) newMemoriesAddCommand() *cobra.Command {
	var project projectFlag
	kind := categoryFlag(events.Preference)
	cmd := &cobra.Command{
		Use:     "add TEXT...",
		Short:   "Add a memory of your own to this project",
		Example: `  hookwake memories add --category constraint "The payment API allows 10 calls a second"`,
		Args:    requireArgCount(1, -1),
		RunE: a.withConnection(func(ctx context.Context, c connection, args []string) error {
			path, err := c.resolveProjectPath(ctx, project)
			if err != nil {
				return err
			}
			id, err := c.AddMemory(ctx, path, events.Category(kind), strings.Join(args, " "))
			if err == nil {
				a.out.Printf("Added %s to %s\n", plain.ShortID(id), path)
			}
			return err
		}),
	}
	cmd.Flags().VarP(&project, "project", "p", "the project's name or a path in it (default: the working directory's)")
	cmd.Flags().Var(&kind, "category", "its category")
	return cmd
}

// resolveProjectPath returns the path of the project that name identifies, by default that of the working directory.
func (c connection) resolveProjectPath(ctx context.Context, name projectFlag) (string, error) {
	if name == "" {
		return findWorkingProject()
	}
	if strings.HasPrefix(string(name), "/") {
		return string(name), nil
	}
	sessions, err := c.store.ListSessions(ctx, store.SessionFilter{Project: string(name)})
	if err != nil {
		return "", err
	}
	if len(sessions) == 0 || slices.ContainsFunc(sessions, func(s store.Session) bool { return s.Project != sessions[0].Project }) {
		return "", fmt.Errorf("there is not exactly one project called %q; give its path", name)
	}
	return sessions[0].Project, nil
}

func (a *app) newMemoriesExportCommand() *cobra.Command {
	var filter store.MemoryFilter
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Print memories as Markdown",
		Example: "  hookwake memories export --project . > NOTES.md",
		Args:    requireArgCount(0, 0),
		RunE: a.withConnection(func(ctx context.Context, c connection, _ []string) error {
			memories, err := c.store.ListMemories(ctx, filter)
			if err != nil {
				return err
			}
			if len(memories) == 0 {
				return errors.New("there are no memories to export")
			}
			categoryIndex := func(memory store.Memory) int { return slices.Index(events.Categories(), memory.Category) }
			slices.SortStableFunc(memories, func(a, b store.Memory) int {
				return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(categoryIndex(a), categoryIndex(b)))
			})
			a.out.Printf("%s", display.FormatMemoriesAsMarkdown(memories))
			return c.RecordMemoryChoice(ctx, events.MemoryExported, memories)
		}),
	}
	registerMemoryFilterFlags(cmd, &filter)
	return cmd
}

func (a *app) newBriefingCommand() *cobra.Command {
	var project projectFlag
	cmd := &cobra.Command{
		Use:     "briefing",
		Short:   "Print what the next session of this project will be told",
		Example: "  hookwake memories briefing",
		Args:    requireArgCount(0, 0),
		RunE: a.withConnection(func(ctx context.Context, c connection, _ []string) error {
			path, err := c.resolveProjectPath(ctx, project)
			if err != nil {
				return err
			}
			if !hookconfig.IsEnabled(c.Settings().Briefing.Enabled) {
				a.printNote("Briefings are switched off in config.toml, so no session is told this.")
			}
			content, err := c.store.GetBriefingContent(ctx, path)
			if err != nil {
				return err
			}
			briefing := briefings.Compose(content)
			a.out.Printf("%s", briefing.Text)
			if briefing.Text == "" {
				a.printNote("%s has no confident or kept memories and no attended session, so its sessions get no briefing.", path)
			}
			for _, memory := range content.Memories {
				if memory.Status == store.Kept && !slices.Contains(briefing.Manifest.MemoryIDs, memory.ID) {
					a.printNote("The kept memory %s does not fit in %d characters: %s", plain.ShortID(memory.ID), briefings.Limit, plain.TruncateLine(memory.Text, 60))
				}
			}
			return nil
		}),
	}
	cmd.Flags().VarP(&project, "project", "p", "the project's name or a path in it (default: the working directory's)")
	return cmd
}
