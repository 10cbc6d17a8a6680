package ingest

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/store"
)

// ImportReport says what an import has appended.
type ImportReport struct {
	FileCount      int // found
	SessionCount   int // with new lines
	Bytes          int64
	ForgottenCount int // files omitted because their session was forgotten
	// Unrecognized has the paths of the files in which no conversation was found.
	Unrecognized []string
	Problems     []error // of files that could not be read
}

// Import appends the new lines of the transcripts under roots, and returns once they can be queried. It reports its
// progress in bytes.
func (in Ingester) Import(ctx context.Context, roots []string, progress func(done, total int64)) (ImportReport, error) {
	var report ImportReport
	files, err := findTranscripts(roots, &report)
	if err != nil {
		return report, err
	}
	known, appended, err := in.importFiles(ctx, slices.Clone(files), &report, progress)
	if err != nil {
		return report, err
	}
	// Known cursors count too, so that the sessions of an import that was interrupted get their markers.
	if err := in.appendImportMarkers(ctx, slices.Concat(known, appended)); err != nil {
		return report, err
	}
	err = in.reportUnlisted(ctx, files, known, appended, &report)
	return report, err
}

// reportUnlisted adds the files to report whose lines are in the log but make no session, as in an unknown format.
func (in Ingester) reportUnlisted(ctx context.Context, files []File, known, appended []store.Cursor, report *ImportReport) error {
	client, err := store.NewCurrentClient(ctx, in.Log)
	if err != nil {
		return err
	}
	sessions, err := client.ListSessions(ctx, store.SessionFilter{})
	if err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, session := range sessions {
		listed[session.ID] = true
	}
	unlistedPaths := map[string]bool{}
	for _, cursor := range slices.Concat(known, appended) {
		if !listed[cursor.Session] && !in.Log.IsForgotten(cursor.Session) {
			unlistedPaths[cursor.Path] = true
		}
	}
	for _, file := range files {
		if unlistedPaths[file.Path] {
			report.Unrecognized = append(report.Unrecognized, file.Path)
		}
	}
	report.SessionCount = countSessions(slices.DeleteFunc(appended, func(cursor store.Cursor) bool { return !listed[cursor.Session] }))
	slices.Sort(report.Unrecognized)
	return nil
}

// Repair appends what the log lacks of the transcripts that this host has recorded or imported before.
func (in Ingester) Repair(ctx context.Context) (ImportReport, error) {
	var report ImportReport
	client, err := store.NewCurrentClient(ctx, in.Log)
	if err != nil {
		return report, err
	}
	refs, err := client.AfterRebuild().ListTranscripts(ctx, in.Log.Host)
	if err != nil {
		return report, err
	}
	var files []File
	listed := map[string]bool{}
	for _, ref := range refs {
		adapter := registry.Get(ref.Source)
		path := ExpandTranscriptPath(adapter, ref.Path)
		if path == "" || listed[path] {
			continue
		}
		for _, file := range ListSessionFiles(adapter, ref.Session, path, path) {
			if !listed[file.Path] {
				listed[file.Path] = true
				files = append(files, file)
			}
		}
	}
	sortByAge(files)
	_, appended, err := in.importFiles(ctx, files, &report, func(int64, int64) {})
	if err != nil {
		return report, err
	}
	return report, in.appendImportMarkers(ctx, appended)
}

// importFiles returns the cursors from before the import, and those of the files that had new lines.
func (in Ingester) importFiles(ctx context.Context, files []File, report *ImportReport, progress func(done, total int64)) (known, appended []store.Cursor, err error) {
	if err := in.Log.RefreshTombstones(ctx); err != nil {
		return nil, nil, err
	}
	client, err := store.NewCurrentClient(ctx, in.Log)
	if err != nil {
		return nil, nil, err
	}
	known, err = client.ListCursors(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	cursorsByPath := map[string][]store.Cursor{}
	cursorsBySession := map[string][]store.Cursor{}
	for _, cursor := range known {
		cursorsByPath[cursor.Path] = append(cursorsByPath[cursor.Path], cursor)
		cursorsBySession[cursor.Session] = append(cursorsBySession[cursor.Session], cursor)
	}
	var doneBytes, totalBytes int64
	files = slices.DeleteFunc(files, func(file File) bool {
		file.Cursors = cursorsByPath[file.Path]
		return file.IsIngested()
	})
	for _, file := range files {
		totalBytes += file.Size
	}
	// Sessions are detected while earlier files are being compressed.
	admittedFiles := func(yield func(File) bool) {
		for _, file := range files {
			admitted := in.admitFile(&file, report)
			file.Cursors = cursorsBySession[file.Session]
			if admitted && !yield(file) {
				return
			}
			doneBytes += file.Size
		}
	}
	result, err := in.AppendFiles(ctx, admittedFiles, ReadOptions{Historic: true, Progress: func(offset int64) { progress(doneBytes+offset, totalBytes) }})
	for _, problem := range result.Problems {
		report.Problems = append(report.Problems, problem)
	}
	report.SessionCount = countSessions(result.Cursors)
	report.Bytes = result.Bytes
	return known, result.Cursors, err
}

func countSessions(cursors []store.Cursor) int {
	sessions := map[string]bool{}
	for _, cursor := range cursors {
		sessions[cursor.Session] = true
	}
	return len(sessions)
}

// admitFile detects the source and the session of a file that has none, and reports whether the file is to be read.
func (in Ingester) admitFile(file *File, report *ImportReport) bool {
	var err error
	if file.Source == nil {
		file.Source, file.Session, err = identifyFile(*file)
	}
	switch {
	case err != nil:
		report.Problems = append(report.Problems, err)
	case file.Session == "":
		report.Unrecognized = append(report.Unrecognized, file.Path)
	case in.Log.IsForgotten(file.Session):
		report.ForgottenCount++
	default:
		return true
	}
	return false
}

// sortByAge puts the oldest file first, so that a session comes before its forks.
func sortByAge(files []File) {
	slices.SortStableFunc(files, func(a, b File) int { return a.ModTime.Compare(b.ModTime) })
}

// appendImportMarkers appends a marker for each session whose transcript has grown since its last one. Markers come
// last so that triage does not slow the import.
func (in Ingester) appendImportMarkers(ctx context.Context, cursors []store.Cursor) error {
	client, err := store.NewCurrentClient(ctx, in.Log)
	if err != nil {
		return err
	}
	refs := in.listMarkerRefs(cursors)
	marked, err := client.HasEvents(ctx, refs...)
	if err != nil {
		return err
	}
	lastSeq := client.MinSeq()
	if slices.Contains(marked, false) {
		markers, err := in.buildImportMarkers(ctx, client, refs, marked)
		if err != nil {
			return err
		}
		appendedSeq, err := in.Log.Append(ctx, markers...)
		if err != nil {
			return err
		}
		lastSeq = max(lastSeq, appendedSeq)
	}
	_, err = client.AsOf(lastSeq).GetProgress(ctx)
	return err
}

func (in Ingester) listMarkerRefs(cursors []store.Cursor) []store.EventRef {
	endBySession := map[string]int64{}
	for _, cursor := range cursors {
		if cursor.Agent == "" && !cursor.Archived && cursor.Host == in.Log.Host && !in.Log.IsForgotten(cursor.Session) {
			endBySession[cursor.Session] = max(endBySession[cursor.Session], cursor.End)
		}
	}
	var refs []store.EventRef
	for _, session := range slices.Sorted(maps.Keys(endBySession)) {
		refs = append(refs, store.EventRef{Session: session, ID: events.DeriveID("imported", session, strconv.FormatInt(endBySession[session], 10))})
	}
	return refs
}

func (in Ingester) buildImportMarkers(ctx context.Context, client store.Client, refs []store.EventRef, marked []bool) ([]events.Event, error) {
	sessions, err := client.ListSessions(ctx, store.SessionFilter{})
	if err != nil {
		return nil, err
	}
	sessionByID := map[string]store.Session{}
	for _, session := range sessions {
		sessionByID[session.ID] = session
	}
	hostname, _ := os.Hostname()
	markerByDir := map[string]events.Marker{}
	var markers []events.Event
	for i, ref := range refs {
		if marked[i] {
			continue
		}
		dir := sessionByID[ref.Session].Project
		if _, described := markerByDir[dir]; !described {
			location := checkout.LocateProject(dir)
			location.Project = cmp.Or(checkout.FindProjectOfRemovedWorkTree(dir, sessionByID[ref.Session].Branch), location.Project)
			location.Branch = "" // the current branch may not be the session's
			location.Hostname = hostname
			markerByDir[dir] = in.Describe(location)
		}
		marker := events.New(events.SessionImported, ref.ID, ref.Session, markerByDir[dir])
		marker.Historic = true
		markers = append(markers, marker)
	}
	return markers, nil
}
