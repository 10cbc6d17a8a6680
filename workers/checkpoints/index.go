package checkpoints

import (
	"crypto/rand"
	"maps"
	"time"

	"github.com/hookwake/hookwake/events"
)

// maxDeltaEntries is the number of changed entries past which the base is written again.
const maxDeltaEntries = 1000

// fileStat is what lstat says of a file. While it is unchanged, the file is not read again.
type fileStat struct {
	Size, ModifiedAt, ChangedAt int64
	Inode                       uint64
	Mode                        uint32
}

// indexEntry is a path as the last scan saw it. A zero Stat makes the next scan read it again.
type indexEntry struct {
	Version  version
	Stat     fileStat
	Size     int64 // of the copy in the store; 0 if there is none
	scanSeen uint64
	// modifiedAt is set by the scan that read the file. A rename does not change it.
	modifiedAt time.Time
}

// indexBase is the large part of a stored index, which is rarely written.
type indexBase struct {
	ID      string
	Entries map[string]*indexEntry
}

// observation is the difference between two consecutive scans.
type observation struct {
	Since    time.Time // the start of the previous scan; zero if there was none
	Started  time.Time
	Ended    time.Time
	Location events.SessionLocation
	Changes  []change
}

// indexState is the small part of a stored index. Writing it commits a scan.
type indexState struct {
	Top         string
	Head        string // the commit
	ScannedAt   time.Time
	Failure     string   // why the last scan failed
	SkippedDirs []string // see walker.skippedDirs
	BaseID      string
	Delta       map[string]indexEntry // over the base; a version that does not exist removes the path
	Revision    string                // changes with the entries
	Pending     []observation         // oldest first
}

// index is the state of a work tree at its last scan.
type index struct {
	indexState
	entries   map[string]*indexEntry
	listings  map[string]directoryListing // by prefix; not stored
	scanCount uint64
}

func (t treeStore) loadState() (indexState, error) { return loadValue[indexState](t.path("state")) }

// saveState does not sync, which would double the time of a scan and delay the hooks' own syncs. If a power loss
// corrupts the file, the next scan is a first one.
func (t treeStore) saveState(state indexState) error {
	return encodeToFile(t.path("state"), state, replaceUnsynced)
}

// loadIndex reuses the entries of cached if they are current. An index that cannot be read starts again empty, since
// the next scan replaces it.
func (t treeStore) loadIndex(cached *index) *index {
	state, _ := t.loadState()
	if cached != nil && state.Revision != "" && cached.Revision == state.Revision {
		cached.indexState = state
		return cached
	}
	loaded := &index{indexState: state, entries: map[string]*indexEntry{}, listings: map[string]directoryListing{}}
	base, err := loadValue[indexBase](t.path("index"))
	if err != nil || base.ID != state.BaseID {
		loaded.indexState = indexState{Top: state.Top, Pending: state.Pending}
		return loaded
	}
	maps.Copy(loaded.entries, base.Entries)
	for path, entry := range state.Delta {
		loaded.applyEntry(path, entry)
	}
	return loaded
}

func (x *index) applyEntry(path string, entry indexEntry) {
	if entry.Version.Exists {
		x.entries[path] = &entry
	} else {
		delete(x.entries, path)
		delete(x.listings, path+"/")
	}
}

// listAvailableHashes returns the contents of the indexed files that HEAD or the store has.
func (x *index) listAvailableHashes() map[string]bool {
	hashes := map[string]bool{}
	for _, entry := range x.entries {
		if entry.Version.Omitted == "" {
			hashes[entry.Version.Hash] = true
		}
	}
	return hashes
}

// setEntry changes an entry in memory. saveIndex stores it.
func (x *index) setEntry(path string, entry indexEntry) {
	if x.Delta == nil {
		x.Delta = map[string]indexEntry{}
	}
	x.Delta[path] = entry
	x.Revision = ""
	x.applyEntry(path, entry)
}

func (t treeStore) saveIndex(x *index) error {
	if x.BaseID == "" || len(x.Delta) > maxDeltaEntries {
		x.BaseID = rand.Text()
		x.Delta = nil
		if err := saveValue(t.path("index"), indexBase{ID: x.BaseID, Entries: x.entries}); err != nil {
			return err
		}
	}
	if x.Revision == "" {
		x.Revision = rand.Text()
	}
	return t.saveState(x.indexState)
}
