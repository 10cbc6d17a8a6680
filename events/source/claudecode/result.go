package claudecode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/valyala/fastjson"

	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

// userRejection begins the result of a call that the user refused, and also of one that the user interrupted.
const userRejection = "The user doesn't want to proceed with this tool use"

// newResultEntry takes a tool_result block and its line.
func newResultEntry(line, block *fastjson.Value) transcript.Entry {
	entry := transcript.Entry{
		Kind: transcript.ToolResult, CallID: copyString(block, "tool_use_id"), Text: joinContentText(block.Get("content")), Failed: block.GetBool("is_error"),
	}
	if entry.Failed {
		entry.StopCause = classifyError(line, entry.Text)
		return entry
	}
	entry.Patch = formatPatch(line.Get("toolUseResult"))
	// A subagent's transcript has no toolUseResult, so the text decides.
	entry.Created = strings.HasPrefix(entry.Text, "File created successfully")
	return entry
}

// classifyError returns the stop cause of an error result. Early clients write no toolDenialKind.
func classifyError(line *fastjson.Value, text string) transcript.StopCause {
	switch copyString(line, "toolDenialKind") {
	case "":
		return classifyErrorText(text)
	case "interrupted", "cancelled":
		return transcript.CallInterrupted
	}
	isRejected := hasString(line, "toolUseResult", "User rejected tool use")
	if isRejected && !line.GetBool("toolDenialBeforeRun") && marksDenialBeforeRun(copyString(line, "version")) {
		return transcript.CallInterrupted
	}
	return transcript.CallRefused
}

// marksDenialBeforeRun reports whether a client version is known to write toolDenialBeforeRun, without which a refused
// call and an interrupted one have the same record.
func marksDenialBeforeRun(version string) bool {
	var major, minor, patch int
	_, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch)
	return err == nil && slices.Compare([]int{major, minor, patch}, []int{2, 1, 328}) >= 0
}

// classifyErrorText recognizes the client's own messages. They begin the text, so a command's output cannot match.
func classifyErrorText(text string) transcript.StopCause {
	firstLine, _, _ := strings.Cut(strings.TrimPrefix(text, "<tool_use_error>"), "\n")
	hasPrefix := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(firstLine, prefix) })
	}
	switch {
	case hasPrefix("[Request interrupted by user", "[Tool call interrupted", "Interrupted by user", "Sibling tool call errored",
		"Cancelled: parallel tool call", "The user doesn't want to take this action"):
		return transcript.CallInterrupted
	case hasPrefix(userRejection, "Permission to use ", "Permission for this ", "Claude requested permissions to ", "PreToolUse:", "Hook PreToolUse:"):
		return transcript.CallRefused
	}
	return ""
}

// formatPatch returns the structuredPatch of a tool's response as the hunks of a unified diff, or "" if it has none.
func formatPatch(response *fastjson.Value) string {
	var patch []byte
	for _, hunk := range response.GetArray("structuredPatch") {
		if !hasType(hunk, fastjson.TypeObject) {
			continue
		}
		patch = fmt.Appendf(patch, "@@ -%d,%d +%d,%d @@\n", hunk.GetInt("oldStart"), hunk.GetInt("oldLines"), hunk.GetInt("newStart"), hunk.GetInt("newLines"))
		for _, line := range hunk.GetArray("lines") {
			patch = append(append(patch, line.GetStringBytes()...), '\n')
		}
	}
	return string(patch)
}

// findEditScope returns what a call of a file-writing tool replaces.
func findEditScope(tool string, input *fastjson.Value) transcript.EditScope {
	switch tool {
	case "Write":
		return transcript.ReplacesContent
	case "NotebookEdit":
		if !hasString(input, "edit_mode", "insert") {
			return transcript.ReplacesContent
		}
	case "MultiEdit":
		if slices.ContainsFunc(input.GetArray("edits"), replacesAll) {
			return transcript.ReplacesAll
		}
	case "Edit":
		if replacesAll(input) {
			return transcript.ReplacesAll
		}
	}
	return transcript.ReplacesOnce
}

func replacesAll(edit *fastjson.Value) bool { return edit.GetBool("replace_all") }

// decodeResult sets the fields of hook that describe a call's result.
func decodeResult(hook *source.HookEvent, fields map[string]gjson.Result) {
	hook.StopCause = classifyErrorText(hook.Error)
	if fields["is_interrupt"].Bool() {
		hook.StopCause = transcript.CallInterrupted
	}
	if hook.Call.ToolClass == transcript.ToolFileWrite {
		decodeValue([]byte(fields["tool_response"].Raw), func(response *fastjson.Value) {
			hook.Patch = formatPatch(response)
			hook.Created = hasString(response, "type", "create")
		})
	}
}
