package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/pricing"
)

const maxShownTextLength = 2000

func (a *app) newShowCommand() *cobra.Command {
	var list listFlags
	var query store.TimelineRequest
	var full bool
	cmd := a.withSession(&cobra.Command{
		Use:     "show ID",
		Short:   "Show a session: prompts, replies, tool calls, failures, files and subagents",
		Example: "  hookwake show last\n  hookwake show 3f2a --turn 4 --full",
	}, func(ctx context.Context, c connection, session store.Detail) (err error) {
		query.Agent, err = session.ResolveAgent(query.Agent)
		if err != nil {
			return err
		}
		query.Session = session.ID
		query.Limit = list.getLimit()
		if !full && !list.json {
			query.Collapsed = true
			query.MaxTextLength = maxShownTextLength
		}
		timeline, err := c.store.GetTimeline(ctx, query)
		if err != nil {
			return err
		}
		if query.Turn > 0 && len(timeline.Entries) == 0 {
			return fmt.Errorf("there is no turn %d; leave out --turn to see the latest", query.Turn)
		}
		files, err := c.store.ListChangedFiles(ctx, session.ID)
		if err != nil {
			return err
		}
		answers, err := store.AnswersQuery.Run(ctx, c.store, session.ID)
		if err != nil {
			return err
		}
		cost := c.Settings().Prices.ComputeCost(session.Models)
		briefing, err := loadReceivedBriefing(ctx, c, session)
		if err != nil {
			return err
		}
		if list.json {
			session.Activity = store.Activity{} // it is for workers, and may change in any release
			return a.out.PrintJSON(struct {
				store.Detail
				pricing.Cost
				Files    []events.FileChange `json:"files"`
				Briefing receivedBriefing    `json:"briefing,omitzero"`
				Answers  []store.Answer      `json:"remote_answers,omitempty"`
				store.Timeline
			}{session, cost, files, briefing, answers, timeline})
		}
		a.printSummary(session, cost, files, briefing, answers)
		for _, e := range timeline.Entries {
			a.printEntry(session, e, timeline.TokensByTurn[e.Turn], full)
		}
		if len(timeline.Entries) < timeline.Total && query.Turn == 0 {
			a.printNote("\nThese are the last %d of %d steps. Use --turn N to start elsewhere, or --limit 0 for all.", len(timeline.Entries), timeline.Total)
		}
		return nil
	})
	list.registerFlags(cmd, 1000)
	cmd.Flags().IntVar(&query.Turn, "turn", 0, "start at this turn")
	cmd.Flags().StringVar(&query.Agent, "agent", "", "show the conversation of the subagent with this `id`")
	cmd.Flags().BoolVar(&full, "full", false, "include tool output and edits, and truncate nothing")
	return cmd
}

func (a *app) printSummary(s store.Detail, cost pricing.Cost, files []events.FileChange, briefing receivedBriefing, answers []store.Answer) {
	printField := func(label, value string) {
		if value != "" {
			a.out.PrintStyled(display.Dim, fmt.Sprintf("%-10s ", label))
			a.out.Printf("%s\n", strings.ReplaceAll(value, "\n", "\n           "))
		}
	}
	printField("Session", s.ID)
	printField("Title", s.Title)
	printField("Project", s.Project)
	printField("Branch", s.Branch)
	printField("Host", s.Hostname)
	printField("State", display.FormatState(s.Session))
	printField("Asking", s.PendingQuestion)
	printField("Time", fmt.Sprintf("%s to %s (%s)", display.FormatTime(s.Started), display.FormatTime(s.Updated), plain.FormatDuration(s.Updated.Sub(s.Started))))
	activity := fmt.Sprintf("%s, %s, %d failed", plain.FormatCount(s.Prompts, "prompt"), plain.FormatCount(s.ToolCalls, "tool call"), s.Failures)
	if s.RefusedCalls > 0 {
		activity += fmt.Sprintf(", %d refused", s.RefusedCalls)
	}
	if s.InterruptedCalls > 0 {
		activity += fmt.Sprintf(", %d interrupted", s.InterruptedCalls)
	}
	printField("Activity", activity)
	printField("Tokens", fmt.Sprintf("%s in, %s out, %s cache write, %s cache read", plain.FormatNumber(s.Tokens.Input),
		plain.FormatNumber(s.Tokens.Output), plain.FormatNumber(s.Tokens.CacheCreation), plain.FormatNumber(s.Tokens.CacheRead)))
	if len(s.Models) > 0 {
		printField("Cost", cost.String()+" ("+strings.Join(slices.Sorted(maps.Keys(s.Models)), ", ")+")")
	}
	var changed, subagents []string
	for _, file := range files {
		changed = append(changed, s.RelativePath(file.Path))
	}
	for _, id := range s.Subagents() {
		t := s.Threads[id]
		subagents = append(subagents, strings.Join(strings.Fields(id+" "+t.Type), " ")+
			fmt.Sprintf(", %s: %s", plain.FormatCount(t.ToolCalls, "tool call"), plain.TruncateLine(t.Task, 60)))
	}
	printField("Changed", strings.Join(changed, "\n"))
	printField("Subagents", strings.Join(subagents, "\n"))
	printField("Briefing", briefing.formatLines())
	printField("Remote", display.FormatAnswers(answers))
	printField("Reasoning", s.Reasoning)
	if s.State == store.Archived {
		printField("Archive", "hookwake restore "+plain.ShellQuote(s.Archive))
	}
}

func (a *app) printEntry(s store.Detail, e store.Entry, turn events.Tokens, full bool) {
	printBlock := func(style display.Style, prefix, text string) {
		text = strings.TrimSpace(text)
		if text != "" {
			a.out.PrintStyled(style, prefix+strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", len([]rune(prefix))))+"\n")
		}
	}
	truncate := func(text string, length int) string {
		if full {
			return text
		}
		return plain.TruncateLine(text, length)
	}
	switch {
	case e.StartsTurn():
		a.out.PrintStyled(display.Dim, fmt.Sprintf("\nTurn %d, %s, %s tokens\n", e.Turn, display.FormatTime(e.Time), plain.FormatNumber(turn.Total())))
		printBlock(display.Bold, "> ", e.Text)
	case e.Kind == transcript.Delegation:
		a.out.Printf("\n")
		printBlock(display.Bold, "> ", e.Text)
	case e.Kind == transcript.Queued:
		printBlock(display.Bold, "> (queued) ", e.Text)
	case e.Kind == transcript.Teammate:
		printBlock(display.Dim, "  (teammate) ", e.Text)
	case e.Kind == transcript.Reply:
		printBlock(display.Plain, "  ", e.Text)
	case e.Kind == transcript.ToolCall:
		printBlock(display.Green, "  • "+e.Tool+" ", truncate(cmp.Or(s.RelativePath(e.Text), e.New, "()"), 160))
		if full && e.Text != "" {
			printBlock(display.Red, "    - ", e.Old)
			printBlock(display.Dim, "    + ", e.New)
		}
		for _, note := range display.ParseHookNotes(e) {
			if note.Stopped() {
				printBlock(display.Yellow, "    ! ", note.String())
			} else if full {
				printBlock(display.Dim, "    ", note.String())
			}
		}
	case e.StopCause != "":
		printBlock(display.Yellow, "    ✗ "+cmp.Or(e.Tool, "call")+" "+string(e.StopCause)+": ", truncate(cmp.Or(e.Text, "(no message)"), 300))
	case e.Failed:
		printBlock(display.Red, "    ✗ "+cmp.Or(e.Tool, "turn")+" failed: ", truncate(cmp.Or(e.Text, "(no message)"), 300))
	case e.Kind == transcript.Interrupt:
		printBlock(display.Yellow, "  ", "(interrupted)")
	case e.Kind == transcript.Compaction:
		printBlock(display.Dim, "  ", "(the context was compacted)")
	case full:
		printBlock(display.Dim, "    ", e.Text)
	}
}
