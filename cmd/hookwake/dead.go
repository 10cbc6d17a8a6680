package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/workers"
)

func (a *app) newDeadCommand() *cobra.Command {
	var list listFlags
	cmd := &cobra.Command{
		Use:     "dead",
		Short:   "List, retry and drop the jobs that failed permanently",
		Example: "  hookwake dead\n  hookwake dead retry 7c1e",
		Args:    cobra.NoArgs,
		RunE: a.withDeadLetters(func(_ context.Context, _ *workers.Queues, letters []workers.DeadLetterEntry, _ []string) error {
			if limit := list.getLimit(); limit > 0 {
				letters = letters[max(0, len(letters)-limit):]
			}
			switch {
			case list.json:
				return a.out.PrintJSON(letters)
			case len(letters) == 0:
				a.printNote("No dead letters.")
				return nil
			}
			var rows [][]string
			for _, letter := range letters {
				rows = append(rows, []string{letter.ID, display.FormatTime(letter.Time), letter.Queue, plain.ShortID(letter.Session), strconv.Itoa(letter.Attempts), letter.Error})
			}
			a.out.PrintTable([]string{"=ID", "=TIME", "WORKER", "SESSION", ">ATTEMPTS", "ERROR"}, rows)
			return nil
		}),
	}
	list.registerFlags(cmd, 0)
	cmd.AddCommand(
		a.newDeadLetterCommand("retry", "Requeue dead letters for their workers (default: all)", "Queued again", true, (*workers.Queues).RetryDeadLetter),
		a.newDeadLetterCommand("drop", "Erase dead letters", "Dropped", false, (*workers.Queues).DropDeadLetter),
	)
	return cmd
}

func (a *app) withDeadLetters(run func(context.Context, *workers.Queues, []workers.DeadLetterEntry, []string) error) func(*cobra.Command, []string) error {
	return a.withConnection(func(ctx context.Context, c connection, args []string) error {
		queues, err := c.OpenQueues(ctx)
		if err != nil {
			return err
		}
		letters, err := queues.ListDeadLetters(ctx)
		if err != nil {
			return err
		}
		return run(ctx, queues, letters, args)
	})
}

func (a *app) newDeadLetterCommand(verb, short, resultLabel string, defaultsToAll bool, apply func(*workers.Queues, context.Context, workers.DeadLetterEntry) error) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: verb + " [LETTER...]", Short: short, Example: "  hookwake dead " + verb + " 7c1e\n  hookwake dead " + verb + " --all",
		RunE: a.withDeadLetters(func(ctx context.Context, queues *workers.Queues, letters []workers.DeadLetterEntry, args []string) (err error) {
			switch {
			case len(args) > 0:
				letters, err = workers.SelectDeadLetters(letters, args...)
				if err != nil {
					return err
				}
			case !all && !defaultsToAll:
				return errors.New("name the dead letters, or give --all")
			case len(letters) == 0:
				a.printNote("No dead letters.")
			}
			for _, letter := range letters {
				if err := apply(queues, ctx, letter); err != nil {
					return err
				}
				a.out.Printf("%s: %s\n", resultLabel, letter.ID)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "every dead letter")
	return cmd
}
