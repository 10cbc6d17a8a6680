package events

// Checkpoint lists what one session changed between two states of a work tree. The content stays on the host.
type Checkpoint struct {
	Location SessionLocation  `json:"place,omitzero"` // of the work tree
	Changes  []ObservedChange `json:"changes,omitempty"`
}

// ObservedChange is the transition of one file from one version to another. A path's changes are in order.
type ObservedChange struct {
	Path string `json:"path"` // absolute, without symbolic links in its directory
	// ToolPath is the path that a file tool was given, if that differs from Path.
	ToolPath string `json:"tool_path,omitempty"`
	Before   string `json:"before,omitempty"` // as FileState.Hash
	After    string `json:"after,omitempty"`
	Mode     string `json:"mode,omitempty"` // git's new file mode, if that changed
	HeadBlob string `json:"head,omitempty"` // the file's blob id in HEAD before the change, or AbsentHash
	Turn     int    `json:"turn,omitempty"`
	// Ambiguous is why it is not certain that the session made the change.
	Ambiguous string `json:"ambiguous,omitempty"`
	// Inexact means that the checkpoint before the change raced with it, so Before may lack the user's last edits.
	Inexact bool `json:"inexact,omitempty"`
	// HoldsUserWork means that the file may be the new name of one with someone else's uncommitted changes.
	HoldsUserWork bool `json:"user_work,omitempty"`
}

// DeriveCheckpointReceiptID returns the id of the empty CheckpointRecorded event which says that all of a session's
// changes up to the event causeID have been published.
func DeriveCheckpointReceiptID(causeID string) string { return DeriveID("checkpoint", causeID) }
