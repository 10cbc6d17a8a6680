package checkpoints

import (
	"cmp"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/redact"
)

const (
	noteInexact      = "inexact: no checkpoint of that turn precedes the change, so this may revert your earlier edits too"
	noteMovedIn      = "its content is older than the turn, so it may have been moved here and be the only copy"
	noteIrreversible = "this cannot be reversed, since "
)

// reversal is the outcome of reverting one change.
type reversal struct {
	version               version
	note                  string
	isSkipped, isConflict bool
}

// revertChange returns what reverting c makes of the version current.
func (t *treePlan) revertChange(c change, current version) reversal {
	_, beforeReason := t.contents.getContent(c.Before)
	result := reversal{version: c.Before}
	if c.Inexact {
		result.note = noteInexact
	}
	isUncopied := c.After.Omitted != "" && c.After.Omitted != omittedUnobserved
	switch {
	case c.Ambiguous != "":
		return reversal{isSkipped: true, note: "ambiguous: " + c.Ambiguous}
	case current.equal(c.Before):
		return reversal{version: current}
	case beforeReason != "":
		return reversal{isSkipped: true, note: "its earlier content is not available: " + beforeReason}
	case isUncopied && (!c.Before.isFile() || c.Inexact), c.After.isFile() && c.After.Hash == "":
		// It may be the only copy of a renamed file, or of the user's last edits.
		return reversal{isSkipped: true, note: "its content was not copied: " + c.After.Omitted}
	case c.IsMovedIn && c.After.isFile():
		return reversal{isSkipped: true, note: noteMovedIn}
	case current.equal(c.After):
		if isUncopied {
			result.note = noteIrreversible + c.After.Omitted
			t.omissionReasons[c.After.Hash] = c.After.Omitted
		}
		return result
	case current.isDir() && c.After.isDir():
		return reversal{isSkipped: true} // someone else has changed its permissions
	case current.isDir() && c.Before.isDir():
		return reversal{version: current}
	case !c.concernsFile() && !current.Exists:
		return reversal{version: current}
	}
	return t.mergeLaterEdits(c, current, result.note)
}

func (t *treePlan) mergeLaterEdits(c change, current version, note string) reversal {
	conflict := reversal{isConflict: true}
	switch {
	case !current.Exists:
		conflict.note = "it was deleted afterwards"
	case !c.After.Exists:
		conflict.note = "it was created again afterwards"
	case !c.Before.Exists:
		conflict.note = "it would be removed, but was changed afterwards"
	case !(c.Before.Mode | c.After.Mode | current.Mode).IsRegular():
		conflict.note = "it was replaced afterwards"
	}
	if conflict.note != "" {
		return conflict
	}
	base, baseReason := t.contents.getContent(c.After)
	content, currentReason := t.contents.getContent(current)
	var merged []byte
	ok := true
	switch {
	case c.Before.Hash == c.After.Hash:
		merged = content
	case current.Hash == c.After.Hash:
		merged = t.contents[c.Before.Hash]
	case baseReason != "":
		ok = false
	default:
		merged, ok = mergeText(base, t.contents[c.Before.Hash], content)
	}
	if !ok || currentReason != "" {
		conflict.note = "it was changed afterwards, and the changes cannot be merged"
		return conflict
	}
	result := version{Exists: true, Mode: current.Mode, Hash: events.ContentHash(merged)}
	if current.Mode == c.After.Mode {
		result.Mode = c.Before.Mode
	}
	t.contents[result.Hash] = merged
	note = cmp.Or(note, "keeps later edits")
	if redact.AddsSecret(t.contents[c.Before.Hash], content) {
		t.omissionReasons[current.Hash] = omittedSecretAdded
		t.omissionReasons[result.Hash] = omittedSecretAdded
		note += "; " + noteIrreversible + omittedSecretAdded
	}
	return reversal{version: result, note: note}
}
