package checkpoints

import (
	"io/fs"
	"time"

	"github.com/hookwake/hookwake/events"
)

// Reasons why a version's content is not available.
const (
	omittedIgnored     = "git ignores it"
	omittedSecretFile  = "it is a secret file"
	omittedSecretAdded = "it gained a secret"
	omittedTooLarge    = "it is larger than 16 MiB"
	omittedOverBudget  = "the work tree has over 512 MiB of uncommitted files"
	omittedUnreadable  = "it could not be read"
	omittedUnobserved  = "no checkpoint has that version"
	omittedPruned      = "git has pruned that version, or its copy was deleted"
)

// version is the state of one path. The zero value means that the path does not exist.
type version struct {
	Exists bool
	Mode   fs.FileMode // the type and the permissions
	Hash   string      // the events.ContentHash of a file or a link's target; empty if it was not read
	Blob   string      // the id that git gives the same bytes
	// Omitted is why the content was not copied, although HEAD does not have it.
	Omitted   string
	ChangedAt time.Time // the inode's change time
}

func (v version) isDir() bool { return v.Mode.IsDir() }

func (v version) isFile() bool { return v.Exists && !v.isDir() }

// equal compares files that were not read by their change times.
func (v version) equal(other version) bool {
	if v.Exists != other.Exists || v.Mode != other.Mode || v.Hash != other.Hash {
		return false
	}
	return !v.isFile() || v.Hash != "" || v.ChangedAt.Equal(other.ChangedAt)
}

// getEventHash returns the hash as events.FileChange has it. To git a directory is an absent file.
func (v version) getEventHash() string {
	switch {
	case v.Omitted == omittedIgnored, v.Omitted == omittedSecretFile:
		return "" // a short secret could be guessed from its hash
	case !v.isFile():
		return events.AbsentHash
	}
	return v.Hash
}

// Git's file modes.
const (
	gitModeFile       = "100644"
	gitModeExecutable = "100755"
	gitModeLink       = "120000"
)

func (v version) getGitMode() string {
	switch {
	case !v.isFile():
		return ""
	case v.Mode&fs.ModeSymlink != 0:
		return gitModeLink
	case v.Mode&0o100 != 0:
		return gitModeExecutable
	}
	return gitModeFile
}

// change is the transition of one path from one version to another.
type change struct {
	Path          string // relative to the work tree
	Before, After version
	// Time is when the last write happened or, if IsTimeUpperBound, the latest time at which it can have.
	Time             time.Time
	IsTimeUpperBound bool
	HeadBlob         string // the path's blob in HEAD when Before was seen
	// IsMovedIn is set if After is older than the previous scan, which had no copy of it. It may be the only copy.
	IsMovedIn bool

	// The result of attribution.
	Turn          int
	Ambiguous     string // why it is not certain that the session made the change
	Inexact       bool   // no checkpoint of the same turn precedes it, so Before may lack the user's last edits
	HoldsUserWork bool   // it may be the new name of a file with someone else's uncommitted changes
	ToolPath      string // the absolute path that the file tool was given, if one made the change
}

func (c change) isIgnored() bool {
	return c.Before.Omitted == omittedIgnored || c.After.Omitted == omittedIgnored
}

// concernsFile is false for a change of a directory, which only undo uses. An ignored directory stands for its files.
func (c change) concernsFile() bool { return c.Before.isFile() || c.After.isFile() || c.isIgnored() }

// replacesUncommittedContent reports whether Before is a file that HEAD did not have.
func (c change) replacesUncommittedContent() bool {
	return c.Before.isFile() && !c.isIgnored() && (c.HeadBlob == "" || c.Before.Blob != c.HeadBlob && c.Before.Blob != "")
}
