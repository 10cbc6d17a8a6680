// Package projection applies the log's events to a bbolt file, and answers the queries of package store from it.
//
// The file is a cache. Applying an event has no side effect, and the last applied sequence is saved in the same
// transaction, so deleting the file and applying the log again gives the same responses.
package projection

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/relevance"
)

// layout changes whenever the buckets or the way of applying events do. A file with another is rebuilt.
const layout = 7

// initialMmapSize spares a small file's writes from waiting for readers. bbolt doubles the mapping as the file grows.
const initialMmapSize = 128 << 20

var (
	// ErrCorrupt occurs when the file cannot be read. A rebuild repairs it.
	ErrCorrupt = errors.New("the projection is corrupt")
	// ErrStale occurs on opening a file that was written by another release.
	ErrStale = errors.New("the projection belongs to another release")
	// ErrLost occurs on opening a file that holds events which the stream has no trace of.
	ErrLost = errors.New("the stream has lost its end, or was replaced by another")
)

// Keys that belong to a session begin with its key: see findSessionKey.
type bucketName string

const (
	metaBucket          bucketName = "meta"           // Progress, and the erased sequences
	sessionKeysBucket   bucketName = "session-keys"   // hashKey of a session's id → session
	sessionsBucket      bucketName = "sessions"       // session → listing
	detailsBucket       bucketName = "details"        // session → session
	logBucket           bucketName = "log"            // session, seq → retention class, agent
	seenBucket          bucketName = "seen"           // session, hash → what has been counted
	cursorsBucket       bucketName = "cursors"        // session, path → Cursor
	filesBucket         bucketName = "files"          // session, path → changedFile
	alertContextsBucket bucketName = "alert-contexts" // session, event → store.AlertContext
	hookOutputsBucket   bucketName = "hook-outputs"   // session, call, hook → the hook's output
	messagesBucket      bucketName = "messages"       // session, message → messageUsage
	ownersBucket        bucketName = "owners"         // level → a run of message, session
	usageBucket         bucketName = "usage"          // session, quarter hour, rate, model → usageTotals
	ledgersBucket       bucketName = "ledgers"        // session → costLedger
	lineagesBucket      bucketName = "lineages"       // start of cost reports → sessions
	turnsBucket         bucketName = "turns"          // session, turn → usageTotals
	pagesBucket         bucketName = "pages"          // seq, index → page
	threadsBucket       bucketName = "threads"        // session, agent, position of the first entry → span key
	spansBucket         bucketName = "spans"          // last time, page key → session, first time, filter
	provisionalBucket   bucketName = "provisional"    // session, seq → an entry that only a hook has reported so far
	memoriesBucket      bucketName = "memories"       // project, id → time, Memory
	choicesBucket       bucketName = "choices"        // memory id → seq, status
	runsBucket          bucketName = "runs"           // seq → Run
	erasuresBucket      bucketName = "erasures"       // seq → erasureRequest
	archivedBucket      bucketName = "archived"       // session, seq of a snapshot → the sequences that it replaces
	rereadsBucket       bucketName = "rereads"        // session, agent → rereadState
	parsersBucket       bucketName = "parsers"        // session, agent → the state of the source's parser
	segmentsBucket      bucketName = "segments"       // session, agent, position of the first entry → storedSegment
	unindexedBucket     bucketName = "unindexed"      // session, agent → the agent, if it has pages that are in no segment
)

func listBuckets() []bucketName {
	return []bucketName{
		sessionKeysBucket, ledgersBucket, lineagesBucket,
		metaBucket, sessionsBucket, detailsBucket, logBucket, seenBucket, cursorsBucket, filesBucket, alertContextsBucket,
		hookOutputsBucket, messagesBucket, ownersBucket, usageBucket, turnsBucket, pagesBucket, threadsBucket, spansBucket, provisionalBucket,
		memoriesBucket, choicesBucket, runsBucket, erasuresBucket, archivedBucket, rereadsBucket, parsersBucket,
		segmentsBucket, unindexedBucket,
	}
}

// DB is the projection. One goroutine applies events while any number run queries.
type DB struct {
	bolt     *bolt.DB
	progress store.Progress
	erased   events.Ranges
	memories map[string]*memoryIndex // by project, for applying events
	analyzer relevance.Analyzer      // for IndexPages
}

// Open opens the projection of a stream, or starts one. last is the stream's last sequence.
func Open(path, stream string, last uint64) (db *DB, err error) {
	defer recoverAsCorruption(&err, debug.SetPanicOnFault(true))
	file, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: 5 * time.Second, InitialMmapSize: initialMmapSize, FreelistType: bolt.FreelistMapType})
	if err != nil {
		if !errors.Is(err, bolterrors.ErrTimeout) && !isSystemError(err) {
			err = fmt.Errorf("%w: %w", ErrCorrupt, err)
		}
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	file.AllocSize = 1 << 20
	db = &DB{bolt: file, memories: map[string]*memoryIndex{}}
	err = db.withView(func(v view) error {
		if v.tx.Bucket([]byte(metaBucket)) != nil {
			db.progress = v.loadProgress()
			db.erased = decodeJSON[events.Ranges](v.getValue(metaBucket, erasedKey))
		}
		return nil
	})
	switch {
	case err != nil:
	case db.progress.Layout == 0:
		db.progress = store.Progress{Layout: layout, Stream: stream, CreatedAtSeq: last}
		err = file.Update(db.createBuckets)
	case db.progress.LastAppliedSeq > last || db.progress.LastAppliedSeq > 0 && db.progress.Stream != stream:
		err = ErrLost
	case db.progress.Layout != layout || db.progress.Stream != stream:
		err = ErrStale
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return db, nil
}

func (db *DB) createBuckets(tx *bolt.Tx) error {
	for _, name := range listBuckets() {
		if _, err := tx.CreateBucketIfNotExists([]byte(name)); err != nil {
			return err
		}
	}
	return tx.Bucket([]byte(metaBucket)).Put([]byte(metaBucket), encodeJSON(db.progress))
}

// OpenReadOnly opens a projection of any stream and layout for queries. Those that its layout lacks fail.
func OpenReadOnly(path string) (db *DB, err error) {
	defer recoverAsCorruption(&err, debug.SetPanicOnFault(true))
	file, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: 5 * time.Second, ReadOnly: true})
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	db = &DB{bolt: file}
	db.progress, err = db.ReadProgress()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return db, nil
}

// Progress is as of the last commit. Only the goroutine that applies events may call it.
func (db *DB) Progress() store.Progress { return db.progress }

// ReadProgress is Progress for any goroutine.
func (db *DB) ReadProgress() (progress store.Progress, err error) {
	err = db.withView(func(v view) error {
		progress = v.loadProgress()
		return nil
	})
	return progress, err
}

// ListTranscripts returns the transcript files that a host has read, or that its hooks have named.
func (db *DB) ListTranscripts(host string) (refs []store.TranscriptRef, err error) {
	err = db.withView(func(v view) error {
		refs, err = v.listTranscripts(host)
		return err
	})
	return refs, err
}

// Close waits for the queries under way.
func (db *DB) Close() error { return db.bolt.Close() }

// recoverAsCorruption turns the panics and memory faults that a corrupt file causes into ErrCorrupt.
func recoverAsCorruption(err *error, previousPanicOnFault bool) {
	debug.SetPanicOnFault(previousPanicOnFault)
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", ErrCorrupt, cause)
	}
}

func isSystemError(err error) bool {
	var errno interface{ Temporary() bool }
	return errors.As(err, &errno)
}
