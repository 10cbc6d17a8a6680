package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
)

func (a *app) newImportCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "import [DIR]",
		Short:   "Import the transcripts under a directory (default: those of every coding agent)",
		Long:    "Import the new records of the transcripts under DIR, or of one file. Imported sessions cause no alert and no action.",
		Example: "  hookwake import\n  hookwake import /mnt/old-laptop/.claude/projects",
		Args:    requireArgCount(0, 1),
		RunE: a.withConnection(func(ctx context.Context, c connection, args []string) error {
			if len(args) > 0 {
				return a.importTranscripts(ctx, c, args)
			}
			return a.importDefaultTranscripts(ctx, c, registry.All())
		}),
	}
}

func (a *app) importDefaultTranscripts(ctx context.Context, c connection, adapters []source.Source) error {
	var dirs, missingDirs, unusedDirs []string
	for _, adapter := range adapters {
		var existing, missing []string
		for _, dir := range adapter.ListHistoryDirs() {
			if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
				missing = append(missing, dir)
			} else {
				existing = append(existing, dir)
			}
		}
		dirs = append(dirs, existing...)
		if len(existing) > 0 {
			missingDirs = append(missingDirs, missing...)
		} else {
			unusedDirs = append(unusedDirs, missing...)
		}
	}
	if len(dirs) == 0 { // otherwise a coding agent without any history is not worth a line
		missingDirs = unusedDirs
	}
	for _, dir := range missingDirs {
		a.out.Printf("There is no history to import in %s.\n", dir)
	}
	if len(dirs) == 0 {
		return nil
	}
	return a.importTranscripts(ctx, c, dirs)
}

func (a *app) importTranscripts(ctx context.Context, c connection, dirs []string) error {
	_ = a.out.Flush()
	startedAt := time.Now()
	draw, erase := newProgressBar(os.Stderr)
	report, err := c.NewIngester().Import(ctx, dirs, draw)
	erase()
	if err != nil {
		return fmt.Errorf("importing: %w", err)
	}
	switch {
	case report.SessionCount > 0:
		a.out.Printf("Imported %s (%.1f MB) in %.1f s.\n", plain.FormatCount(report.SessionCount, "session"), float64(report.Bytes)/1e6, time.Since(startedAt).Seconds())
	case len(report.Unrecognized)+len(report.Problems)+report.ForgottenCount > 0:
		a.out.Printf("Imported no session.\n")
	case report.FileCount == 0:
		a.out.Printf("Found no transcript in %s.\n", strings.Join(dirs, ", "))
	default:
		a.out.Printf("Nothing new in %s.\n", plain.FormatCount(report.FileCount, "transcript"))
	}
	a.printUnrecognized(report.Unrecognized)
	if report.ForgottenCount > 0 {
		a.out.Printf("Left out %s of forgotten sessions.\n", plain.FormatCount(report.ForgottenCount, "transcript"))
	}
	if len(report.Problems) > 0 {
		return fmt.Errorf("some files could not be read:\n%w", errors.Join(report.Problems...))
	}
	return nil
}

func (a *app) printUnrecognized(paths []string) {
	const maxListed = 5
	if len(paths) == 0 {
		return
	}
	a.out.Printf("Skipped %s with no conversation that hookwake recognizes:\n", plain.FormatCount(len(paths), "file"))
	for _, path := range paths[:min(len(paths), maxListed)] {
		a.out.Printf("  %s\n", path)
	}
	if len(paths) > maxListed {
		a.out.Printf("  and %d more\n", len(paths)-maxListed)
	}
}

// newProgressBar returns functions that draw and erase a progress bar. They do nothing unless file is a terminal.
func newProgressBar(file *os.File) (draw func(done, total int64), erase func()) {
	const width = 30
	isTerminal := term.IsTerminal(int(file.Fd()))
	var lastDrawnAt time.Time
	draw = func(done, total int64) {
		if isTerminal && time.Since(lastDrawnAt) > 50*time.Millisecond {
			lastDrawnAt = time.Now()
			filled := int(width * min(done, total) / max(total, 1))
			fmt.Fprintf(file, "\rImporting [%s%s] %3d%% of %.0f MB", strings.Repeat("#", filled), strings.Repeat(" ", width-filled),
				100*done/max(total, 1), float64(total)/1e6)
		}
	}
	return draw, func() {
		if !lastDrawnAt.IsZero() {
			fmt.Fprintf(file, "\r%*s\r", width+32, "")
		}
	}
}
