package main

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/store"
)

func (a *app) newRecallCommand() *cobra.Command {
	var asJSON bool
	var limit uint
	var request store.RecallRequest
	cmd := &cobra.Command{
		Use:   "recall QUESTION...",
		Short: "Rank sessions for a question, each with its best passage",
		Long: `Rank sessions by how well they match a question in natural language. No word is required, and the forms of a word
match each other. It covers prompts, replies, commands, paths and errors, and uses no model and no network.`,
		Example: `  hookwake recall why did we stop using Redis
  hookwake recall "how was the flaky checkout test fixed?" --project . --since 30d`,
		Args: requireArgCount(1, -1),
		RunE: a.withConnection(func(ctx context.Context, c connection, args []string) error {
			request.Question = strings.Join(args, " ")
			request.Limit = int(limit)
			for _, adapter := range registry.All() {
				request.ExcludedSession = cmp.Or(request.ExcludedSession, adapter.ReadCallerSession(os.Getenv))
			}
			results, err := c.store.Recall(ctx, request)
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.out.PrintJSON(results)
			case len(results) == 0:
				a.printNote("Nothing found. `hookwake search` also covers tool output, and parts of words.")
			}
			for i, result := range results {
				if i > 0 {
					a.out.Printf("\n")
				}
				a.out.PrintStyled(display.Bold, result.Title+"\n")
				a.printHit(result.Hit)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().UintVarP(&limit, "limit", "n", 10, "list at most this `number` of sessions; 0 for all")
	(*projectFlag)(&request.Project).registerFlag(cmd)
	registerPeriodFlags(cmd, &request.Period)
	return cmd
}
