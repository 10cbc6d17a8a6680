package relay

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/ingest"
)

// searchInterval spaces out the searches for a transcript that is not where its hook said.
const searchInterval = 2 * time.Second

// fileVersion tells whether a file has changed.
type fileVersion struct{ size, modTime int64 }

func versionOf(file ingest.File) fileVersion { return fileVersion{file.Size, file.ModTime.UnixNano()} }

// appendTranscripts appends the new lines of the sessions' transcripts. Cursors advance only after the broker's ack.
func (r *relay) appendTranscripts(ctx context.Context, sessions []*session) error {
	var changed []ingest.File
	for _, s := range sessions {
		files, err := r.listChangedFiles(ctx, s)
		if err != nil {
			return err
		}
		changed = append(changed, files...)
	}
	if len(changed) == 0 {
		return nil
	}
	result, err := r.AppendFiles(ctx, slices.Values(changed), ingest.ReadOptions{})
	if err != nil {
		return err
	}
	for _, cursor := range result.Cursors {
		s := r.sessions[cursor.Session]
		s.cursors = slices.DeleteFunc(s.cursors, func(old store.Cursor) bool { return old.Path == cursor.Path })
		s.cursors = append(s.cursors, cursor)
		s.lastActivityAt = r.now()
	}
	for _, file := range changed {
		r.recordReadAttempt(file, result.Problems)
		r.sessions[file.Session].queueFailureMarker(file)
	}
	return nil
}

// recordReadAttempt keeps a file whose end cannot be appended yet from being read again before it changes.
func (r *relay) recordReadAttempt(file ingest.File, problems []*ingest.FileError) {
	s := r.sessions[file.Session]
	s.readVersions[file.Path] = versionOf(file)
	for _, problem := range problems {
		if problem.Path != file.Path {
			continue
		}
		if !errors.Is(problem, ingest.ErrOversizedLine) {
			delete(s.readVersions, file.Path) // a permission can change while the file does not
		}
		if problem.Error() != s.lastLoggedError {
			s.lastLoggedError = problem.Error()
			r.Logger.Error("a transcript cannot be read completely", "cause", problem)
		}
	}
}

func (r *relay) listChangedFiles(ctx context.Context, s *session) ([]ingest.File, error) {
	mainPath := s.locateTranscript(r.now())
	if mainPath == "" || r.Log.IsForgotten(s.id) {
		return nil, nil
	}
	if s.readVersions == nil {
		client, err := store.NewCurrentClient(ctx, r.Log)
		if err != nil {
			return nil, err
		}
		s.cursors, err = client.ListCursors(ctx, s.id)
		if err != nil {
			return nil, err
		}
		s.readVersions = map[string]fileVersion{}
	}
	var changed []ingest.File
	for _, file := range ingest.ListSessionFiles(s.source, s.id, mainPath, s.reportedPath) {
		file.Cursors = s.cursors
		if !file.IsIngested() && s.readVersions[file.Path] != versionOf(file) {
			changed = append(changed, file)
		}
	}
	return changed, nil
}

// resetCursors has the next read load the cursors from the projection.
func (s *session) resetCursors() { s.readVersions = nil }

// locateTranscript returns the path of the session's transcript, or "" if there is none yet.
func (s *session) locateTranscript(now time.Time) string {
	s.reportedPath = ingest.ExpandTranscriptPath(s.source, s.reportedPath)
	if s.reportedPath == "" {
		return ""
	}
	for _, path := range []string{s.reportedPath, s.foundPath} {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	searchedRecently := now.Sub(s.searchedAt) < searchInterval && !s.searchedAt.Before(s.lastActivityAt)
	if s.foundPath != "" || !searchedRecently {
		s.searchedAt = now
		s.foundPath = s.source.SearchTranscript(s.id, s.reportedPath)
	}
	return s.foundPath
}
