package codex

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events/transcript"
)

const patchStart = "*** Begin Patch"

// fileOperation is what a patch does to a file.
type fileOperation int

const (
	updateFile fileOperation = iota
	addFile
	deleteFile
	moveFrom // the old name of a moved file
)

// patchedFile is one file of a patch. A moved file has one for each of its names.
type patchedFile struct {
	path      string
	operation fileOperation
	body      string // the patch's lines for the file
}

func parseFileHeader(line string) (file patchedFile, isHeader bool) {
	rest, hasMarker := strings.CutPrefix(strings.TrimSpace(line), "*** ")
	if !hasMarker {
		return file, false
	}
	label, path, _ := strings.Cut(rest, ":")
	file.path = strings.TrimSpace(path)
	switch label {
	case "Add File":
		file.operation = addFile
	case "Delete File":
		file.operation = deleteFile
	case "Move to":
		file.operation = moveFrom
	case "Update File":
	default:
		return file, false
	}
	return file, file.path != ""
}

// parsePatch returns the files of an apply_patch input in its order, with paths resolved against dir. Inside an update
// an indented header is a line of context, unless acceptsIndent is set.
func parsePatch(patch, dir string, acceptsIndent bool) (files []patchedFile) {
	offset, bodyStart := 0, 0
	for line := range strings.Lines(patch) {
		offset += len(line)
		last := len(files) - 1
		file, isHeader := parseFileHeader(line)
		if isHeader && !acceptsIndent && line[0] == ' ' && last >= 0 && files[last].operation == updateFile {
			isHeader = false
		}
		if !isHeader {
			if last >= 0 && !strings.HasPrefix(line, "*** ") {
				files[last].body = patch[bodyStart:offset]
			}
			if strings.TrimSpace(line) == "*** End Patch" && !acceptsIndent {
				break
			}
			continue
		}
		if file.operation == moveFrom {
			file.operation = updateFile
			if last >= 0 {
				files[last].operation = moveFrom
			}
		}
		file.path = resolvePath(dir, file.path)
		files = append(files, file)
		bodyStart = offset
	}
	return files
}

func resolvePath(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// sortFiles gives a patch's files the same order in a hook's payload and in a transcript, with each path once.
func sortFiles(files []patchedFile) []patchedFile {
	slices.SortStableFunc(files, func(a, b patchedFile) int { return strings.Compare(a.path, b.path) })
	return slices.CompactFunc(files, func(a, b patchedFile) bool { return a.path == b.path })
}

// newPatchEntries returns a call entry for each file of a patch, or one without a path if the patch names none.
func newPatchEntries(callID, patch, dir string) (entries []transcript.Entry) {
	for i, file := range sortFiles(parsePatch(patch, dir, false)) {
		entries = append(entries, file.toCallEntry(callID, i))
	}
	if len(entries) == 0 {
		return []transcript.Entry{{Kind: transcript.ToolCall, CallID: callID, Tool: patchTool, New: patch}}
	}
	return entries
}

func (f patchedFile) toCallEntry(callID string, index int) transcript.Entry {
	entry := transcript.Entry{
		Kind: transcript.ToolCall, CallID: transcript.FormatPartID(callID, index), Tool: patchTool,
		ToolClass: transcript.ToolFileWrite, Text: f.path,
	}
	if f.operation == deleteFile {
		entry.EditScope = transcript.ReplacesContent
	}
	var before, after strings.Builder
	for line := range strings.Lines(f.body) {
		if line[0] == '-' || line[0] == ' ' {
			before.WriteString(line[1:])
		}
		if line[0] == '+' || line[0] == ' ' {
			after.WriteString(line[1:])
		}
	}
	entry.Old = before.String()
	entry.New = after.String()
	return entry
}

// findShellPatch returns the patch that a shell command contains, if any, and the directory that the command last
// changes to before it. isWhole says that the command does nothing else, so that Codex applies the patch itself.
func findShellPatch(command, dir string) (patch, patchDir string, isWhole bool) {
	start := strings.Index(command, patchStart)
	if start < 0 || !strings.Contains(command, patchTool) && !strings.Contains(command, "applypatch") {
		return "", dir, false
	}
	var otherCommands []string
	for segment := range strings.FieldsFuncSeq(command[:start], func(r rune) bool { return strings.ContainsRune("&;(\n", r) }) {
		segment = strings.TrimSpace(segment)
		if target, changesDir := strings.CutPrefix(segment, "cd "); changesDir {
			dir = resolvePath(dir, strings.Trim(target, ` "'`))
		} else if segment != "" {
			otherCommands = append(otherCommands, segment)
		}
	}
	_, trailer, _ := strings.Cut(command[start:], "\n*** End Patch")
	isWhole = len(otherCommands) == 1 && strings.HasPrefix(otherCommands[0], "apply") && len(strings.Fields(trailer)) <= 1
	return command[start:], dir, isWhole
}
