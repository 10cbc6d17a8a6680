package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/daemon"
	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/idprefix"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/cleanup"
)

func (a *app) newForgetCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:               "forget ID",
		Short:             "Permanently erase a session from the disk",
		Example:           "  hookwake forget 3f2a\n  hookwake forget last --yes",
		Args:              requireArgCount(1, 1),
		ValidArgsFunction: a.completeSession,
		RunE: a.withConnection(func(ctx context.Context, c connection, args []string) error {
			session, err := resolveForgettable(ctx, c, args[0])
			if err != nil {
				return err
			}
			question := fmt.Sprintf("Erase session %s (%s) with its memories? This cannot be undone.", session.ID, plain.TruncateLine(session.Title, 60))
			if !yes && !session.Forgotten && !askForConfirmation(ctx, question) {
				return errors.New("nothing was erased; --yes skips the question")
			}
			return a.forgetSession(ctx, c, session)
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

// resolveForgettable also finds a session that already has a tombstone, so that an interrupted forget can be repeated.
func resolveForgettable(ctx context.Context, c connection, name string) (store.Detail, error) {
	session, err := c.store.ResolveSession(ctx, name)
	if !errors.Is(err, store.ErrNotFound) || name == "" {
		return session, err
	}
	if err := c.Log.RefreshTombstones(ctx); err != nil {
		return session, err
	}
	id, findErr := idprefix.Find(c.Log.ListForgotten(), name, func(id string) string { return id })
	if findErr != nil {
		return session, err
	}
	return store.Detail{Session: store.Session{ID: id}, Forgotten: true}, nil
}

func (a *app) forgetSession(ctx context.Context, c connection, session store.Detail) error {
	archives, err := cleanup.ListArchives(c.Home.Archive(), session.ID)
	if err != nil {
		return err
	}
	briefedSessions, err := c.store.ListBriefedSessions(ctx, session.ID)
	if err != nil {
		return err
	}
	transcripts, err := listTranscriptCopies(ctx, c, session)
	if err != nil {
		return err
	}
	if !session.Forgotten {
		if err := c.Log.AppendTombstone(ctx, session.ID); err != nil {
			if c.Home.Spool().AddForgetRequest(session.ID) == nil {
				return fmt.Errorf("the session is not yet erased; the daemon will erase it once the log can be written: %w", err)
			}
			return fmt.Errorf("the session may not be forgotten; run the command again: %w", err)
		}
	}
	if err := c.WaitForErasure(ctx, session.ID, daemon.ConsumerSpecs(c.Log.Host), defaultStallTimeout); err != nil {
		return fmt.Errorf("the session is hidden but not yet erased, which the cleanup worker will finish: %w", err)
	}
	a.out.Printf("Erased session %s.\n", session.ID)
	for _, archive := range archives {
		a.out.Printf("Deleted its archive %s.\n", archive)
	}
	a.printCopies(c, session, briefedSessions, transcripts)
	return nil
}

// listTranscriptCopies returns the session's transcript files that exist, with its subagents' and those that have moved.
func listTranscriptCopies(ctx context.Context, c connection, session store.Detail) (paths []string, err error) {
	cursors, err := c.store.ListCursors(ctx, session.ID)
	for _, cursor := range append(cursors, store.Cursor{Chunk: events.Chunk{Path: session.Transcript}}) {
		if _, err := os.Stat(cursor.Path); err == nil {
			paths = append(paths, cursor.Path)
		} else if cursor.Path != "" {
			paths = append(paths, registry.Get(session.Source).SearchTranscript(session.ID, cursor.Path))
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "" }), err
}

func (a *app) printCopies(c connection, session store.Detail, briefedSessions, transcripts []string) {
	var copies []string
	for _, fork := range session.Forks {
		copies = append(copies, "session "+fork+", which shares messages with it through a fork")
	}
	for _, id := range briefedSessions {
		copies = append(copies, "session "+id+", whose briefing quoted its title or memories")
	}
	if _, err := os.Stat(session.Archive); err == nil {
		copies = append(copies, "the archive "+session.Archive)
	}
	for _, path := range transcripts {
		copies = append(copies, registry.Get(session.Source).Title()+"'s transcript "+path)
	}
	if !c.Log.Conn.Embedded() {
		copies = append(copies, "the shared NATS server's replication logs, and its free space if the session was archived")
	}
	if c.Settings().NATS.URL != "" {
		copies = append(copies, "the home of any other machine on this broker, until its daemon has run")
	}
	a.out.Printf("Copies remain in:\n  %s\n", strings.Join(append(copies, "any session that read it through recall, search or the MCP server", "any export that you made, and alerts that were sent"), "\n  "))
}

func askForConfirmation(ctx context.Context, question string) bool {
	fmt.Fprint(os.Stderr, display.SanitizeText(question), " [y/N] ")
	answer, _ := readWithContext(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

// readWithContext returns the result of read, or an error as soon as ctx is cancelled, so that an interrupt ends a
// terminal read.
func readWithContext(ctx context.Context, read func() (string, error)) (string, error) {
	type result struct {
		text string
		err  error
	}
	done := make(chan result, 1)
	go func() {
		text, err := read()
		done <- result{text, err}
	}()
	select {
	case r := <-done:
		return r.text, r.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
