package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
)

func (a *app) newResumeCommand() *cobra.Command {
	return a.withSession(&cobra.Command{
		Use:     "resume ID",
		Short:   "Print the command that resumes a session",
		Long:    "Print the command that resumes a session. If the coding agent has deleted the transcript, write it back from the log first.",
		Example: "  hookwake resume 3f2a\n  eval \"$(hookwake resume last)\"",
	}, func(ctx context.Context, c connection, session store.Detail) error {
		// A live session's transcript may not have been created yet, and is its coding agent's to write.
		if session.State.Live() {
			a.printNote("This session is still open, and is %s.", session.State)
		} else if err := a.writeTranscriptBack(ctx, c, session); err != nil {
			return fmt.Errorf("session %s cannot be resumed: %w", plain.ShortID(session.ID), err)
		}
		if _, err := os.Stat(session.Location.Dir); err != nil && session.Location.Dir != "" {
			a.printNote("Its directory, %s, does not exist on this machine. Create it first.", session.Location.Dir)
		}
		a.out.Printf("%s\n", session.ResumeCommand())
		return nil
	})
}

func (a *app) writeTranscriptBack(ctx context.Context, c connection, session store.Detail) error {
	report, err := c.NewIngester().WriteBack(ctx, c.store, session)
	if report.Path != "" {
		a.printNote("Wrote the transcript back from the log to %s. Secrets in it are masked.", report.Path)
	}
	if report.Incomplete {
		a.printNote("The log lacks some of its lines, so a part of the conversation may be missing.")
	}
	return err
}
