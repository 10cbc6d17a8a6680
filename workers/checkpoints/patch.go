package checkpoints

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hookwake/hookwake/events/redact"
)

// formatPatch returns a change in the format that `git apply` reads.
func formatPatch(c change, before, after []byte) string {
	oldMode, newMode := c.Before.getGitMode(), c.After.getGitMode()
	if oldMode != "" && newMode != "" && (oldMode == gitModeLink) != (newMode == gitModeLink) {
		return formatPatch(change{Path: c.Path, Before: c.Before}, before, nil) + formatPatch(change{Path: c.Path, After: c.After}, nil, after)
	}
	oldName, newName := quotePath("a/"+c.Path), quotePath("b/"+c.Path)
	header := fmt.Sprintf("diff --git %s %s\n", oldName, newName)
	switch {
	case oldMode == "":
		header += "new file mode " + newMode + "\n"
		oldName = "/dev/null"
	case newMode == "":
		header += "deleted file mode " + oldMode + "\n"
		newName = "/dev/null"
	case oldMode != newMode:
		header += "old mode " + oldMode + "\nnew mode " + newMode + "\n"
	case bytes.Equal(before, after):
		return "" // only permissions that git does not record have changed
	}
	switch {
	case bytes.Equal(before, after):
		return header
	case !isText(before) || !isText(after):
		return header + fmt.Sprintf("Binary files %s and %s differ\n", oldName, newName)
	}
	// The whole file is masked, since the lines around a value can be what makes it a secret.
	return header + udiff.Unified(oldName, newName, redact.Text(string(before)), redact.Text(string(after)))
}

// isText reports whether content is UTF-8 that cannot control a terminal.
func isText(content []byte) bool {
	return utf8.Valid(content) && !bytes.ContainsFunc(content, func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\n\f\r", r) })
}

// quotePath quotes a path as git does, if it has a space or a character that is not printable.
func quotePath(path string) string {
	needsEscape := func(r rune) bool { return !unicode.IsPrint(r) || r == utf8.RuneError || r == '"' || r == '\\' }
	if !strings.ContainsFunc(path, needsEscape) && !strings.Contains(path, " ") {
		return path
	}
	var quoted strings.Builder
	for len(path) > 0 {
		r, size := utf8.DecodeRuneInString(path)
		for _, b := range []byte(path[:size]) {
			if needsEscape(r) {
				fmt.Fprintf(&quoted, `\%03o`, b)
			} else {
				quoted.WriteByte(b)
			}
		}
		path = path[size:]
	}
	return `"` + quoted.String() + `"`
}

// mergeText applies the edits from base to target to current, another descendant of base. As in git, edits of the same
// or adjacent lines conflict.
func mergeText(base, target, current []byte) (merged []byte, ok bool) {
	if slices.ContainsFunc([][]byte{base, target, current}, func(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }) {
		return nil, false
	}
	otherEdits := udiff.Lines(string(base), string(current))
	edits := slices.Clone(otherEdits)
	for _, edit := range udiff.Lines(string(base), string(target)) {
		if slices.Contains(otherEdits, edit) {
			continue
		}
		if slices.ContainsFunc(otherEdits, func(other udiff.Edit) bool { return other.Start <= edit.End && edit.Start <= other.End }) {
			return nil, false
		}
		edits = append(edits, edit)
	}
	merged, err := udiff.ApplyBytes(base, edits)
	return merged, err == nil
}
