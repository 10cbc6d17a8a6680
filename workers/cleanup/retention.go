package cleanup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/archive"
	"github.com/hookwake/hookwake/events/disk"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
)

// The snapshots of a batch are appended together, so that one erasure serves them all. The limits bound the memory
// that they take, and how long a forget waits for the archive directory's lock.
const (
	maxBatchDuration = 15 * time.Second
	maxBatchBytes    = 64 << 20
)

// Archiver moves expired sessions into files. Any number can run at once: those of one directory take turns.
type Archiver struct {
	Log *stream.Log
	Dir string
}

// ArchiveReport says what a retention pass has done.
type ArchiveReport struct {
	ArchivedCount int
	// Failures has an error for each session that could not be archived. Those stay in the log.
	Failures []error
}

// ArchiveExpiredSessions writes each session that has been over since before the cutoff to a file of its own, and
// appends its snapshot. The Eraser then removes its events.
func (a Archiver) ArchiveExpiredSessions(ctx context.Context, cutoff time.Time) (ArchiveReport, error) {
	var report ArchiveReport
	client, err := store.NewCurrentClient(ctx, a.Log)
	if err != nil {
		return report, err
	}
	sessions, err := client.ListSessions(ctx, store.SessionFilter{Period: store.Period{Until: cutoff}})
	if err != nil {
		return report, err
	}
	var ids []string
	for _, session := range slices.Backward(sessions) {
		if isExpired(session, cutoff) {
			ids = append(ids, session.ID)
		}
	}
	for len(ids) > 0 && err == nil {
		ids, err = a.archiveBatch(ctx, ids, cutoff, &report)
	}
	return report, err
}

func isExpired(session store.Session, cutoff time.Time) bool {
	return !session.State.Live() && session.State != store.Archived && session.Updated.Before(cutoff)
}

func (a Archiver) archiveBatch(ctx context.Context, ids []string, cutoff time.Time, report *ArchiveReport) (remainingIDs []string, err error) {
	unlock, err := disk.LockDirectory(ctx, a.Dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := deletePartialArchives(a.Dir); err != nil {
		return nil, err
	}
	// After the lock, so that what another process has archived or forgotten meanwhile is seen.
	client, err := store.NewCurrentClient(ctx, a.Log)
	if err != nil {
		return nil, err
	}
	progress, err := client.GetProgress(ctx)
	if err != nil {
		return nil, err
	}
	criteria := expiryCriteria{cutoff: cutoff, erasurePending: progress.Erasure.Pending()}
	var snapshots []events.Event
	deadline := time.Now().Add(maxBatchDuration)
	for size := 0; len(ids) > 0 && size < maxBatchBytes && time.Now().Before(deadline); ids = ids[1:] {
		snapshot, err := a.archiveSession(ctx, client, ids[0], criteria)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case workers.IsUnavailable(err):
			return nil, err
		case errors.Is(err, errNotExpired):
		case err != nil:
			report.Failures = append(report.Failures, fmt.Errorf("archiving session %s: %w", ids[0], err))
		default:
			snapshots = append(snapshots, snapshot)
			size += len(snapshot.Data)
		}
	}
	if len(snapshots) == 0 {
		return ids, nil
	}
	// The events are removed on the strength of these files, so their names must be durable first.
	if err := disk.SyncPath(a.Dir); err != nil {
		return nil, err
	}
	if _, err := a.Log.Append(ctx, snapshots...); err != nil {
		return nil, err
	}
	report.ArchivedCount += len(snapshots)
	return ids, nil
}

var errNotExpired = errors.New("the session was resumed, archived or forgotten")

type expiryCriteria struct {
	cutoff time.Time
	// erasurePending defers a session that was archived before, because the projection may still list its old events.
	erasurePending bool
}

func getExpiredSession(ctx context.Context, client store.Client, id string, criteria expiryCriteria) (store.Session, error) {
	detail, err := client.GetSession(ctx, id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return store.Session{}, err
	}
	if err != nil || !isExpired(detail.Session, criteria.cutoff) || criteria.erasurePending && detail.Archive != "" {
		return store.Session{}, errNotExpired
	}
	return detail.Session, nil
}

// archiveSession writes and verifies a session's archive, and returns the snapshot that will replace its events.
func (a Archiver) archiveSession(ctx context.Context, client store.Client, id string, criteria expiryCriteria) (events.Event, error) {
	// The session is read last, so the sequences are those of a session that was still expired afterwards.
	redundantSeqs, redundantErr := client.ListSequences(ctx, store.SequenceRequest{Session: id, Classes: []events.RetentionClass{events.RetentionRedundant}})
	seqs, seqsErr := client.ListSequences(ctx, store.SequenceRequest{Session: id, Classes: []events.RetentionClass{events.RetentionTranscript, events.RetentionHook, events.RetentionMarker}})
	files, filesErr := client.ListChangedFiles(ctx, id)
	cursors, cursorsErr := client.ListCursors(ctx, id)
	if err := errors.Join(redundantErr, seqsErr, filesErr, cursorsErr); err != nil {
		return events.Event{}, err
	}
	session, err := getExpiredSession(ctx, client, id, criteria)
	if err != nil {
		return events.Event{}, err
	}
	if len(seqs) == 0 {
		return events.Event{}, errors.New("the log has none of its events")
	}
	lastSeq := seqs[len(seqs)-1]
	name := buildArchiveName(a.Log, id, lastSeq)
	snapshot := events.Snapshot{Archive: filepath.Join(a.Dir, name), Files: files}
	snapshot.Erasure = events.Erasure{Stream: a.Log.ID, Ranges: events.NewRanges(slices.Concat(seqs, redundantSeqs)...)}
	for _, cursor := range cursors {
		snapshot.LastChunks = append(snapshot.LastChunks, cursor.Chunk)
	}
	snapshot.Summary, err = json.Marshal(session)
	if err != nil {
		return events.Event{}, err
	}
	snapshot.Usage, err = a.writeArchive(ctx, snapshot.Archive, seqs)
	if stream.IsUnreadable(err) && a.wasRemovedMeanwhile(ctx, id, criteria.cutoff) {
		err = errNotExpired
	}
	event := events.New(events.SessionArchived, events.DeriveID("archived", name), id, snapshot)
	event.Source = registry.FormatEventSource(registry.Get(session.Source))
	return event, err
}

// wasRemovedMeanwhile reports whether a forget, or an Archiver with another directory, explains a missing event.
func (a Archiver) wasRemovedMeanwhile(ctx context.Context, id string, cutoff time.Time) bool {
	client, err := store.NewCurrentClient(ctx, a.Log)
	if err == nil {
		_, err = getExpiredSession(ctx, client, id, expiryCriteria{cutoff: cutoff, erasurePending: true})
	}
	return errors.Is(err, errNotExpired)
}

// writeArchive returns the usage that the archived events report.
func (a Archiver) writeArchive(ctx context.Context, path string, seqs []uint64) (usage []events.UsageRecord, err error) {
	var written, read fingerprint
	parserStates := map[string][]byte{} // by agent
	err = archive.Write(path, func(emit func(events.Event) error) error {
		return a.Log.FetchEvents(ctx, seqs, func(event events.Event) error {
			written.add(event)
			if event.Kind == events.TranscriptChunk {
				// A chunk that does not parse is archived as it is, and has no usage.
				chunk, _ := events.DecodePayload[events.Chunk](event)
				parsed, _ := source.ParseChunk(event, registry.ForEvent(event).NewParser(parserStates[chunk.Agent]))
				parserStates[chunk.Agent] = parsed.ParserState
				usage = append(usage, parsed.UsageRecords()...)
			}
			return emit(event)
		}, nil)
	})
	if err != nil {
		return nil, err
	}
	err = archive.ReadFile(path, func(event events.Event) error {
		read.add(event)
		return nil
	})
	if err == nil && read != written {
		err = fmt.Errorf("%s does not read back as it was written", path)
	}
	return usage, err
}

type fingerprint struct {
	eventCount int
	checksum   uint32
}

func (f *fingerprint) add(event events.Event) {
	f.eventCount++
	f.checksum = crc32.Update(f.checksum, crc32.IEEETable, []byte(event.ID))
	f.checksum = crc32.Update(f.checksum, crc32.IEEETable, event.Lines)
}
