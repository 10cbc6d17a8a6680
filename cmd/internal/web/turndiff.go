package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/checkpoints"
)

// The session page shows the diffs of its last maxInlineDiffs turns that changed files, and links to the others.
const (
	maxInlineDiffs     = 10
	maxInlineDiffLines = 400
	maxPageDiffLines   = 20_000
)

// turnDiff is what one turn changed, according to the checkpoints.
type turnDiff struct {
	Session     string
	Turn        int
	Files       []fileDiff
	IsTruncated bool
	Unavailable string // why there is no diff
}

type fileDiff struct {
	checkpoints.FileDiff
	Lines []diffLine
}

func (request *requestContext) loadTurnDiff(ctx context.Context, session store.Detail, turn, maxLines int) (*turnDiff, error) {
	result := &turnDiff{Session: session.ID, Turn: turn}
	var diffs []checkpoints.FileDiff
	query, err := request.BuildCheckpointQuery(ctx, session, turn)
	if err == nil {
		diffs, err = request.Checkpoints().Diff(ctx, query)
	}
	if errors.Is(err, checkpoints.ErrNoCheckpoints) {
		result.Unavailable = err.Error()
		return result, nil
	}
	for _, diff := range diffs {
		lines := parsePatchLines(diff.Patch)
		if len(lines) >= maxLines {
			result.IsTruncated = true
			lines = lines[:maxLines]
		}
		result.Files = append(result.Files, fileDiff{diff, lines})
		maxLines -= len(lines) + 1
		if result.IsTruncated {
			break
		}
	}
	return result, err
}

// parsePatchLines returns the lines of one file's patches, with the headers that say more than its name.
func parsePatchLines(patch string) (lines []diffLine) {
	for section := range strings.SplitSeq(patch, "\ndiff --git ") {
		header, hunks, hasHunks := strings.Cut(section, "\n@@")
		for line := range strings.SplitSeq(header, "\n") {
			if strings.HasPrefix(line, "new mode ") || strings.HasPrefix(line, "Binary files ") {
				lines = append(lines, diffLine{"gap", line})
			}
		}
		if hasHunks {
			lines = append(lines, parseDiffLines(&store.Diff{Patch: "@@" + hunks})...)
		}
	}
	return lines
}

// attachTurnDiffs gives each prompt whose turn changed files its diff, if the session has checkpoints.
func (request *requestContext) attachTurnDiffs(ctx context.Context, body sessionBody) error {
	inlineCount := 0
	for _, s := range slices.Backward(body.Steps) {
		isChangedInTurn := func(file events.FileChange) bool { return file.IsObserved && slices.Contains(file.Turns, s.Turn) }
		if !s.StartsTurn() || !slices.ContainsFunc(body.Files, isChangedInTurn) {
			continue
		}
		s.TurnDiff = &turnDiff{Session: body.ID, Turn: s.Turn, IsTruncated: true}
		inlineCount++
		if inlineCount > maxInlineDiffs {
			continue
		}
		var err error
		s.TurnDiff, err = request.loadTurnDiff(ctx, body.Detail, s.Turn, maxInlineDiffLines)
		if err != nil {
			return err
		}
	}
	return nil
}

func handleDiff(ctx context.Context, request *requestContext) error {
	detail, _, err := request.resolveThread(ctx)
	turn := max(1, request.parseIntField("turn", 0))
	err = cmp.Or(err, request.formErr)
	if err != nil {
		return err
	}
	diff, err := request.loadTurnDiff(ctx, detail, turn, maxPageDiffLines)
	if err != nil {
		return err
	}
	return renderPage(request, "turndiff", pageData[*turnDiff]{Title: fmt.Sprint("Changes of turn ", turn), Tab: "sessions", Body: diff})
}
