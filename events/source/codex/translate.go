package codex

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
)

// The tools of the public hooks API that a patch becomes.
const (
	writeTool = "Write"
	editTool  = "Edit"
)

// TranslateHook implements source.HookProtocol. Only a patch differs from the public API: it becomes a call for each
// of its files.
func (Source) TranslateHook(payload string) []string {
	tool := gjson.Get(payload, "tool_name").Str
	if tool != patchTool && (tool != shellTool || !strings.Contains(payload, "Begin Patch")) {
		return []string{payload}
	}
	fields := gjson.Parse(payload).Map()
	isBeforeCall := events.HookKind(fields["hook_event_name"].Str) == events.PreToolUse
	patch, dir := readCommand(fields["tool_input"]), fields["cwd"].Str
	var calls []string
	if tool == shellTool {
		calls = append(calls, payload)
		if !isBeforeCall { // the command may have failed
			return calls
		}
		patch, dir, _ = findShellPatch(patch, dir)
	}
	// Before the call, whatever Codex could take for a file's header is checked.
	for _, file := range parsePatch(patch, dir, isBeforeCall) {
		fileTool := editTool
		if file.operation == addFile {
			fileTool = writeTool
		}
		calls = append(calls, replaceCall(fields, fileTool, `{"file_path":`+quoteJSON(file.path)+`}`))
		if file.operation == deleteFile && isBeforeCall {
			calls = append(calls, replaceCall(fields, shellTool, `{"command":`+quoteJSON("rm -- "+plain.ShellQuote(file.path))+`}`))
		}
	}
	if len(calls) == 0 {
		return []string{payload}
	}
	return calls
}

// readCommand returns the command of a tool's input, also from a payload that is cut off inside it.
func readCommand(input gjson.Result) string {
	if command := input.Get("command"); command.Exists() {
		return command.Str
	}
	return gjson.Get(strings.TrimRight(input.Raw, `\`)+`"}`, "command").Str
}

// replaceCall returns a payload with another tool and input.
func replaceCall(fields map[string]gjson.Result, tool, input string) string {
	payload := `{"cwd":` + quoteJSON(getSessionDir(fields)) + ","
	for _, name := range []string{"hook_event_name", "session_id", "tool_use_id"} {
		payload += quoteJSON(name) + ":" + quoteJSON(fields[name].Str) + ","
	}
	if fields["tool_response"].Exists() {
		payload += `"tool_response":{},`
	}
	return payload + `"tool_name":` + quoteJSON(tool) + `,"tool_input":` + input + "}"
}

// FindWrittenPath implements source.HookProtocol.
func (Source) FindWrittenPath(tool, input string) string {
	if tool != writeTool && tool != editTool {
		return ""
	}
	return gjson.Get(input, "file_path").Str
}
