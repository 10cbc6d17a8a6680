package runner

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hookwake/hookwake/workers/internal/journal"
)

// Plan returns what Run would do for a new job. It writes nothing and takes no lock. If preconditions fail, it returns
// a partial preview with the error.
func Plan(ctx context.Context, stateDir string, request Request) (Preview, error) {
	preview, err := buildPreview(ctx, stateDir, request)
	return preview, redactError(err)
}

func buildPreview(ctx context.Context, stateDir string, request Request) (Preview, error) {
	stateDir, err := request.validate(stateDir)
	if err != nil {
		return Preview{}, err
	}
	request.Location = request.effectiveLocation()
	previous, err := readLedger(stateDir, request.Session)
	if err != nil {
		return Preview{}, err
	}
	w, err := request.findWorkspace(&previous)
	if err != nil {
		return Preview{}, err
	}
	if w == nil {
		return Preview{Skipped: request.describeMissingDirectory()}, nil
	}
	plan, err := buildChangePlan(ctx, stateDir, request, w, previous, nil)
	preview := Preview{
		Done: plan.result.Report.Done, Skipped: plan.result.Report.Skipped, Learnings: plan.result.Learnings,
		Blockers: plan.result.Report.Blockers, Commit: slices.Sorted(maps.Keys(plan.selection.Files)),
	}
	if (lockedRepository{stateDir: stateDir, project: request.projectDir()}).hasPendingRun() {
		preview.Skipped = append(preview.Skipped, "all: another run here is under way or was interrupted, so this plan may change")
	}
	if preview.Commit != nil {
		preview.Message = plan.subject + "\n\n" + plan.commitTrailer()
	}
	for _, move := range plan.fileChanges.Moves {
		preview.Moves = append(preview.Moves, Move(move))
	}
	for _, write := range plan.fileChanges.Writes {
		from := "a/" + write.Path
		if write.Created {
			from = "/dev/null"
		}
		diff := udiff.Unified(from, "b/"+journal.PathAfterMoves(plan.fileChanges.Moves, write.Path), sanitizeFile(write.Before), sanitizeFile(write.After))
		preview.Diff += sanitizeText(diff)
	}
	return preview, err
}

// sanitizeFile masks a whole file, since a few lines of context may not show that they are part of a secret.
func sanitizeFile(content []byte) string {
	return sanitizeText(strings.ReplaceAll(string(content), "\r\n", "\n"))
}
