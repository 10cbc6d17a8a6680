package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
)

func (a *app) newSearchCommand() *cobra.Command {
	var list listFlags
	var query store.SearchRequest
	cmd := &cobra.Command{
		Use:   "search TEXT...",
		Short: "Find text in prompts, replies, commands, paths and tool output",
		Long: `Find the steps that contain every word, in any letter case and also inside longer words. The newest come first.
An argument with spaces in it is several words; put double quotes inside it to make a phrase.`,
		Example: `  hookwake search retry backoff
  hookwake search '"connection refused"' --role tool --since 7d
  hookwake search --file src/cart.go`,
		RunE: a.withConnection(func(ctx context.Context, c connection, args []string) error {
			query.Text = strings.Join(args, " ")
			query.Limit = list.getLimit()
			if (query.Text == "") == (query.File == "") {
				return errors.New("give either some text or --file PATH; see `hookwake search --help`")
			}
			if _, err := os.Stat(query.File); err == nil && strings.HasPrefix(query.File, ".") {
				query.File, _ = filepath.Abs(query.File)
			}
			hits, err := c.store.Search(ctx, query)
			switch {
			case err != nil:
				return err
			case list.json:
				return a.out.PrintJSON(hits)
			case len(hits) == 0:
				a.printNote("Nothing found.")
			}
			for _, hit := range hits {
				a.printHit(hit)
			}
			a.printLimitNote(list, len(hits))
			return nil
		}),
	}
	list.registerFlags(cmd, 20)
	(*projectFlag)(&query.Project).registerFlag(cmd)
	(*sourcesFlag)(&query.Sources).registerFlag(cmd)
	registerPeriodFlags(cmd, &query.Period)
	cmd.Flags().StringVar((*string)(&query.Speaker), "role", "", "only what this `speaker` said: user, assistant, tool or client")
	cmd.Flags().StringVar(&query.Tool, "tool", "", "only the calls and results of this `tool`")
	cmd.Flags().StringVar(&query.File, "file", "", "list the changes to the file whose `path` has this suffix, each with its prompt")
	return cmd
}

func (a *app) printHit(hit store.Hit) {
	showArguments := plain.ShortID(hit.Session)
	if hit.Agent != "" {
		showArguments += " --agent " + hit.Agent
	} else if hit.Turn > 0 {
		showArguments += fmt.Sprint(" --turn ", hit.Turn)
	}
	a.out.PrintStyled(display.Bold, showArguments)
	a.out.PrintStyled(display.Dim, fmt.Sprintf("  %s  %s  %s\n", display.FormatTime(hit.Time), formatProjectName(hit.Project), cmp.Or(hit.File, hit.Tool, string(hit.Speaker))))
	a.out.Printf("  ")
	for _, piece := range hit.SplitSnippet() {
		style := display.Plain
		if piece.Matched {
			style = display.Match
		}
		a.out.PrintStyled(style, piece.Text)
	}
	a.out.Printf("\n")
}
