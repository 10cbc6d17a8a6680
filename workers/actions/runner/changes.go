package runner

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/actions/workspace"
	"github.com/hookwake/hookwake/workers/internal/journal"
)

// Reasons to exclude a file from the commit. Ledgers store them as fileHistory.GapReason.
const (
	reasonDirtyBefore        = "it held uncommitted changes before the session touched it"
	reasonModifiedExternally = "someone else changed it since"
	reasonContentUnknown     = "its content before or after the session's change is not known"
	reasonIgnored            = "git ignores it"
	reasonSecretFile         = "it is a secret file"
	reasonOtherRepository    = "it belongs to another repository or work tree"
	reasonSubmodule          = "it is in a submodule"
	reasonUnobserved         = "a shell command may have changed it, and no checkpoint was taken"
)

// fileHistory records how the session and its actions changed one file.
type fileHistory struct {
	// BaseHashes are the versions from which only edits by the session and its actions lead to Hash. The file can be
	// committed if HEAD has one of them.
	BaseHashes    []string `json:"since"`
	Hash          string   `json:"after"`
	CommittedBlob string   `json:"blob,omitempty"`   // the blob id last committed for this session
	MovedFrom     string   `json:"from,omitempty"`   // its path before a move that is not yet committed
	CommitWith    string   `json:"with,omitempty"`   // a file that it must be committed with
	Branch        string   `json:"branch,omitempty"` // the branch on which the session last edited the file
	GapReason     string   `json:"doubt,omitempty"`  // why BaseHashes has no earlier version
	Mode          string   `json:"mode,omitempty"`   // git's file mode, if the session changed it
	// IsAmbiguous means that someone else may have made the change that led to BaseHashes.
	IsAmbiguous bool `json:"ambiguous,omitempty"`
	// HeadBlob is the blob id that HEAD had, or events.AbsentHash, when the session found the file as FirstHash.
	HeadBlob  string `json:"head,omitempty"`
	FirstHash string `json:"first,omitempty"`
}

// isCommitted reports whether the file has no change left to commit.
func (h fileHistory) isCommitted() bool {
	return h.MovedFrom == "" && h.Mode == "" && !h.IsAmbiguous && len(h.BaseHashes) == 1 && h.BaseHashes[0] == h.Hash
}

// appendEdit returns the history extended by an edit from the hash before to the hash after.
func (h fileHistory) appendEdit(before, after string) fileHistory {
	if h.Hash != "" && h.Hash != before {
		gapReason := reasonModifiedExternally
		if h.isCommitted() {
			gapReason = ""
		}
		h = fileHistory{MovedFrom: h.MovedFrom, GapReason: gapReason}
	}
	if !slices.Contains(h.BaseHashes, before) {
		h.BaseHashes = append(slices.Clip(h.BaseHashes), before)
	}
	h.Hash = after
	return h
}

// toolEditState is the summary of the session's edits to a path, as of the previous run.
type toolEditState struct {
	After  string `json:"after"`
	Breaks int    `json:"breaks,omitempty"`
	Mode   string `json:"mode,omitempty"`
}

// trackChanges updates the ledger's file histories with the session's edits, then with the planned writes and moves.
func (p *changePlan) trackChanges() {
	p.sessionFiles = slices.DeleteFunc(p.resolveSessionFiles(), p.isAdoptedChange)
	for _, change := range p.sessionFiles {
		p.trackSessionChange(change)
	}
	files := p.ledger.Files
	for _, write := range p.fileChanges.Writes {
		before := events.ContentHash(write.Before)
		if write.Created {
			before = events.AbsentHash
		}
		history := files[write.Path].appendEdit(before, events.ContentHash(write.After))
		if write.Source != "" {
			history.CommitWith = write.Source
		}
		files[write.Path] = history
	}
	for _, move := range p.fileChanges.Moves {
		for _, from := range p.listFilesUnder(move.From) {
			history, isTracked := files[from]
			if !isTracked {
				hash := p.hashFile(from)
				history = history.appendEdit(hash, hash)
			}
			history.MovedFrom = cmp.Or(history.MovedFrom, from)
			delete(files, from)
			files[journal.PathAfterMoves(p.fileChanges.Moves, from)] = history
		}
	}
}

// listFilesUnder lists the files at or below directory, including those that the plan will create.
func (p *changePlan) listFilesUnder(directory string) (paths []string) {
	_ = filepath.WalkDir(filepath.Join(p.workspace.Top, directory), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case !entry.IsDir():
			path, _ = filepath.Rel(p.workspace.Top, path)
			paths = append(paths, path)
		case entry.Name() == ".git":
			return fs.SkipDir
		}
		return nil
	})
	for _, write := range p.fileChanges.Writes {
		if _, inside := workspace.RelativeInside(directory, write.Path); inside && write.Created {
			paths = append(paths, write.Path)
		}
	}
	return paths
}

// resolveSessionFiles returns the session's changes with paths resolved relative to the work tree.
func (p *changePlan) resolveSessionFiles() []events.FileChange {
	var files []events.FileChange
	indexByPath := map[string]int{}
	for _, change := range p.Files {
		path, err := p.resolveChangedPath(change)
		if err != nil || !filepath.IsAbs(change.Path) {
			if p.isEnabled("commit") {
				p.reportSkipped("left out %s: it is outside this work tree", change.Path)
			}
			continue
		}
		change.Path = path
		i, isDuplicate := indexByPath[path]
		if !isDuplicate {
			indexByPath[path] = len(files)
			files = append(files, change)
			continue
		}
		// A symlink gave the same file two paths. Merge the changes in the order of their hashes.
		first := files[i]
		second := change
		if second.After == first.Before {
			first, second = second, first
		}
		files[i] = first.Merge(second)
	}
	return files
}

// resolveChangedPath follows links for a file tool, which writes through them. A checkpoint reports the link itself.
func (p *changePlan) resolveChangedPath(change events.FileChange) (string, error) {
	path, isInside := workspace.RelativeInside(p.workspace.Top, change.Path)
	if change.IsObserved && isInside && !slices.Contains(strings.Split(strings.ToLower(path), "/"), ".git") {
		return path, nil
	}
	return p.workspace.ResolvePath(change.Path)
}

func (p *changePlan) trackSessionChange(change events.FileChange) {
	previous, hasPrevious := p.ledger.ToolEdits[change.Path]
	current := toolEditState{change.After, change.ExternalChangeCount, change.Mode}
	if hasPrevious && previous == current {
		return
	}
	continuesPreviousRun := hasPrevious && previous.Breaks == change.ExternalChangeCount && slices.Contains(change.IntermediateHashes, previous.After)
	if continuesPreviousRun {
		change.Before = previous.After // the edits continue from the previous run's version
	}
	history := p.ledger.Files[change.Path]
	switch {
	case change.Before == "" || change.After == "":
		history = fileHistory{Hash: change.After, MovedFrom: history.MovedFrom, GapReason: reasonContentUnknown}
	case change.Ambiguous != "" && !continuesPreviousRun:
		history = fileHistory{MovedFrom: history.MovedFrom, GapReason: "ambiguous: " + change.Ambiguous, IsAmbiguous: true}.appendEdit(change.Before, change.After)
	case (hasPrevious || change.ExternalChangeCount > 0) && change.Before != cmp.Or(history.Hash, events.AbsentHash):
		// The gap in the history was not caused by an action that rewrote or moved the file.
		history = fileHistory{MovedFrom: history.MovedFrom, GapReason: reasonModifiedExternally}.appendEdit(change.Before, change.After)
	default:
		history = history.appendEdit(change.Before, change.After)
	}
	if !continuesPreviousRun && len(history.BaseHashes) == 1 {
		history.HeadBlob = change.HeadBlob
		history.FirstHash = change.Before
	}
	if change.Mode != previous.Mode {
		history.Mode = change.Mode
	}
	if !history.isCommitted() && len(history.BaseHashes) > 0 {
		history.BaseHashes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(history.BaseHashes, change.IntermediateHashes))))
	}
	if workspace.FindWorkTree(change.Location) == p.workspace.Top {
		history.Branch = change.Location.Branch
	}
	p.ledger.Files[change.Path] = history
	p.ledger.ToolEdits[change.Path] = current
	p.ledger.HasWork = p.ledger.HasWork || !history.isCommitted()
}

// readContent returns what git would store for path. For a symlink, that is its target.
func (p *changePlan) readContent(path string) ([]byte, error) {
	absolutePath := filepath.Join(p.workspace.Top, path)
	if target, err := os.Readlink(absolutePath); err == nil {
		return []byte(target), nil
	}
	// To git, a file is deleted if a directory has replaced it, or a file has replaced its directory.
	if info, err := os.Lstat(absolutePath); errors.Is(err, syscall.ENOTDIR) || err == nil && info.IsDir() {
		return nil, fs.ErrNotExist
	}
	return p.workspace.ReadFile(path)
}

// hashFile returns the content hash of path on disk, or "" if it cannot be read.
func (p *changePlan) hashFile(path string) string { return hashContent(p.readContent(path)) }

func hashContent(content []byte, err error) string {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return events.AbsentHash
	case err != nil:
		return ""
	}
	return events.ContentHash(content)
}

// readPlannedContent returns the content that path will have after the plan's writes and moves.
func (p *changePlan) readPlannedContent(path string) ([]byte, error) {
	for _, move := range p.fileChanges.Moves {
		if from := journal.PathAfterMoves([]journal.Move{{From: move.To, To: move.From}}, path); from != path {
			path = from
			break
		}
	}
	for _, write := range p.fileChanges.Writes {
		if write.Path == path {
			return write.After, nil
		}
	}
	return p.readContent(path)
}
