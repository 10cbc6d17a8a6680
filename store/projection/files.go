package projection

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

const maxPromptsPerFile = 10

// promptRef is the prompt that led to a change of a file.
type promptRef struct {
	Turn   int       `json:"turn"`
	Time   time.Time `json:"time"`
	Prompt string    `json:"prompt"`
}

// changedFile is what one session did to one file.
type changedFile struct {
	events.FileChange
	HasHashes bool        `json:"has_hashes,omitempty"`
	Prompts   []promptRef `json:"prompts"`            // the latest few
	EditedAt  time.Time   `json:"edited_at,omitzero"` // when a file tool's hook last reported a change
	// Observed summarizes what the checkpoints saw. That includes the file tools' changes, but is reported later.
	Observed   *events.FileChange `json:"observed_change,omitempty"`
	ObservedAt time.Time          `json:"observed_at,omitzero"`
	// IsAlias marks a path that leads through a symbolic link to another of the session's files.
	IsAlias bool `json:"is_alias,omitempty"`
}

func (b *Batch) recordFileChange(s *session, path string, prompt promptRef) *changedFile {
	path = truncateText(path, maxPathLength) // it is part of a key, and no file system has a longer one
	key := s.key + path
	file := b.files[key]
	if file == nil {
		file = decodeJSON[*changedFile](b.getValue(filesBucket, key))
	}
	if file == nil {
		file = &changedFile{FileChange: events.FileChange{Path: path}}
		s.FilesChanged++
	}
	b.files[key] = file
	file.addPrompt(prompt)
	return file
}

// getLastPromptTime returns the zero time for a file that was changed before any prompt, or only by an undo.
func (f *changedFile) getLastPromptTime() time.Time {
	if len(f.Prompts) == 0 {
		return time.Time{}
	}
	return f.Prompts[len(f.Prompts)-1].Time
}

// addPrompt keeps one reference for each turn. A checkpoint's has no text, and one from an undo has no turn either.
func (f *changedFile) addPrompt(prompt promptRef) {
	isKnown := slices.ContainsFunc(f.Prompts, func(known promptRef) bool {
		return known.Turn == prompt.Turn || prompt.Prompt != "" && known.Prompt == prompt.Prompt
	})
	if !isKnown && (prompt.Turn > 0 || prompt.Prompt != "") {
		f.Prompts = appendBounded(f.Prompts, prompt, maxPromptsPerFile)
	}
}

func (b *Batch) applyCheckpoint(s *session, event events.Event, checkpoint events.Checkpoint) {
	for _, observed := range checkpoint.Changes {
		prompt := promptRef{Turn: observed.Turn, Time: event.Time}
		file := b.recordFileChange(s, observed.Path, prompt)
		file.addObservedChange(observed, checkpoint.Location)
		file.ObservedAt = event.Time
		if observed.ToolPath == "" {
			continue
		}
		if alias := b.recordFileChange(s, observed.ToolPath, prompt); !alias.IsAlias && alias.Observed == nil {
			alias.IsAlias = true
			s.FilesChanged--
		}
	}
}

// addObservedChange extends the summary. A change that may be someone else's ends the series of the session's changes.
func (f *changedFile) addObservedChange(observed events.ObservedChange, location events.SessionLocation) {
	change := events.FileChange{
		Path: f.Path, Before: observed.Before, After: observed.After, Location: location,
		IsObserved: true, Mode: observed.Mode, HeadBlob: observed.HeadBlob, Ambiguous: observed.Ambiguous,
	}
	switch {
	case observed.HoldsUserWork:
		change.Ambiguous = "it appeared when a file with uncommitted changes was removed, and may hold those"
	case observed.Inexact && observed.Ambiguous == "":
		change.Ambiguous = "the checkpoint before its change was late, so it may hold the user's edits too"
	}
	if change.Ambiguous != "" {
		change.Before = change.After
		change.ExternalChangeCount = 1
	}
	if previous := f.Observed; previous != nil {
		continuesSeries := change.Ambiguous == "" && change.Before == previous.After
		change = previous.Merge(change)
		if continuesSeries {
			change.HeadBlob = previous.HeadBlob
			change.Ambiguous = previous.Ambiguous
			change.Mode = cmp.Or(change.Mode, previous.Mode)
		} else if change.Ambiguous != "" {
			change.Before = change.After
			change.IntermediateHashes = nil
		}
	}
	f.Observed = &change
}

// summarize prefers what the checkpoints saw, unless they have not seen the last edit of a file tool.
func (f changedFile) summarize() events.FileChange {
	change := f.FileChange
	if f.Observed != nil && (f.Observed.After == f.After || !f.EditedAt.After(f.ObservedAt)) {
		change = *f.Observed
		if f.HasHashes && f.After == change.After {
			change.Location = f.Location // the hook saw the branch at the time of the edit
		}
	}
	for _, prompt := range f.Prompts {
		change.Turns = append(change.Turns, prompt.Turn)
	}
	return change
}

// addHashes records the file's content before and after one more change.
func (f *changedFile) addHashes(hashBefore string, after events.FileState) {
	change := events.FileChange{Path: f.Path, Before: hashBefore, After: after.Hash, Location: after.Location}
	if f.HasHashes {
		change = f.Merge(change)
	}
	f.FileChange = change
	f.HasHashes = true
	f.EditedAt = after.ChangedAt
}

func (v view) listChangedFiles(sessionID string) ([]events.FileChange, error) {
	files := []events.FileChange{}
	for _, value := range v.scanPrefix(filesBucket, v.findSessionKey(sessionID)) {
		if file := decodeJSON[changedFile](value); !file.IsAlias {
			files = append(files, file.summarize())
		}
	}
	return files, nil
}

// searchChangedFiles finds the sessions that changed a file.
func (v view) searchChangedFiles(request store.SearchRequest, listings map[string]listing) []store.Hit {
	hits := []store.Hit{}
	for key, value := range v.scanPrefix(filesBucket, "") {
		path := string(key[keySize:])
		listed, selected := listings[string(key[:keySize])]
		if !selected || !matchesFile(path, listed.project, request) {
			continue
		}
		file := decodeJSON[changedFile](value)
		if file.IsAlias && path != request.File {
			continue
		}
		for _, prompt := range file.Prompts {
			if request.Period.Contains(prompt.Time) {
				hits = append(hits, store.Hit{
					Session: listed.id, Project: listed.project, Time: prompt.Time, Turn: prompt.Turn, Speaker: store.SpeakerUser,
					File: path, Snippet: strings.Join(strings.Fields(v.getPromptText(listed.id, prompt)), " "),
				})
			}
		}
	}
	return applyLimit(sortNewestFirst(hits), request.Limit)
}

// getPromptText looks up the prompt of a reference that has only its turn.
func (v view) getPromptText(sessionID string, prompt promptRef) string {
	if prompt.Prompt != "" {
		return prompt.Prompt
	}
	timeline, _ := v.getTimeline(store.TimelineRequest{Session: sessionID, Turn: prompt.Turn, Limit: 1, MaxTextLength: maxPromptLength})
	if len(timeline.Entries) == 0 {
		return ""
	}
	return timeline.Entries[0].Text
}
