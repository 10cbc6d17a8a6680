package codex

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/transcript"
)

// openScript is a call of scriptTool without an output yet.
type openScript struct {
	Code string `json:"code"`
	// HasCall says that one of its nested calls has a record.
	HasCall bool `json:"has_call,omitempty"`
}

// parseResponseItem reads the conversation as the model sees it. Its messages repeat the events, and add injected text.
func (p *parser) parseResponseItem(object gjson.Result) {
	switch object.Get("type").Str {
	case "function_call":
		it := decodeItem(object)
		p.openCall(it.callID, normalizeToolName(it.namespace, it.name), gjson.Parse(it.arguments.Str))
	case "custom_tool_call":
		it := decodeItem(object)
		p.openCall(it.callID, it.name, it.arguments)
	case "local_shell_call":
		p.openCall(object.Get("call_id").Str, shellTool, object.Get("action"))
	case "web_search_call":
		p.addWebSearch(object)
	case "function_call_output", "custom_tool_call_output":
		p.addOutput(object)
	case "agent_message":
		p.addAgentMessage(object)
	}
}

func (p *parser) openCall(callID, tool string, input gjson.Result) {
	p.InheritsTotal = false
	if tool == scriptTool {
		p.OpenScripts[callID] = &openScript{Code: input.Str}
		return
	}
	p.record.Entries = newCallEntries(callID, tool, input, p.Dir)
	p.OpenCalls[callID] = len(p.record.Entries)
}

// closeCall reports whether the call has entries already. If it has none, it is nested in a script.
func (p *parser) closeCall(callID string) (wasOpen bool) {
	_, wasOpen = p.OpenCalls[callID]
	delete(p.OpenCalls, callID)
	if !wasOpen {
		for _, script := range p.OpenScripts {
			script.HasCall = true
		}
	}
	return wasOpen
}

// endTurn bounds the state. A command that outlives its turn has a complete record when it ends.
func (p *parser) endTurn() {
	clear(p.OpenCalls)
	clear(p.OpenScripts)
}

// addWebSearch adds a call that the API runs itself, and whose result the transcript does not have.
func (p *parser) addWebSearch(object gjson.Result) {
	callID := cmp.Or(object.Get("id").Str, fmt.Sprint("web-search-", p.record.Time.UnixMilli()))
	p.record.Entries = newCallEntries(callID, "web_search", object.Get("action"), p.Dir)
	p.addEntry(newResultEntry(callID, "", object.Get("status").Str))
}

func (p *parser) addAgentMessage(object gjson.Result) {
	kind := transcript.Teammate
	if p.IsSubagent && !p.HasTask && !p.IsReplaying {
		kind = transcript.Delegation
		p.HasTask = true
	}
	text := joinContent(object.Get("content"))
	if _, body, hasHeader := strings.Cut(text, "\nPayload:\n"); hasHeader && strings.HasPrefix(text, "Message Type: ") {
		text = cmp.Or(body, "[encrypted]")
	}
	p.addEntry(transcript.Entry{Kind: kind, Text: text})
}

func newResultEntry(callID, text, status string) transcript.Entry {
	entry := transcript.Entry{Kind: transcript.ToolResult, CallID: callID, Text: text, Failed: status == "failed" || status == "declined"}
	if status == "declined" {
		entry.StopCause = transcript.CallRefused
	}
	return entry
}

func (p *parser) addCommand(callID string, it item) {
	output := it.aggregatedOutput
	if it.source == "user_shell" {
		p.addEntry(transcript.Entry{Kind: transcript.Shell, Text: formatCommand(it.command)})
		p.addEntry(transcript.Entry{Kind: transcript.Injected, Text: output})
		return
	}
	if !p.closeCall(callID) {
		p.addEntry(newShellEntry(callID, formatCommand(it.command)))
	}
	result := newResultEntry(callID, output, it.status)
	result.Failed = result.Failed || it.exitCode.Int() != 0
	p.addEntry(result)
}

func (p *parser) addMCPCall(it item) {
	callID := it.id
	if !p.closeCall(callID) {
		p.record.Entries = newCallEntries(callID, mcpToolPrefix+it.server+"__"+it.tool, it.arguments, p.Dir)
	}
	result := newResultEntry(callID, cmp.Or(joinContent(it.result), it.failure.Get("message").Str), it.status)
	result.Failed = result.Failed || it.result.Get("isError").Bool()
	p.addEntry(result)
}

// addFileChange adds a result for each file of a patch, with the diff that Codex recorded.
func (p *parser) addFileChange(callID string, it item) {
	status := it.status
	if status == "" && it.success.Type == gjson.False {
		status = "failed"
	}
	wasOpen := p.closeCall(callID)
	for i, file := range decodeChanges(it.changes) {
		if !wasOpen {
			p.addEntry(patchedFile{path: file.path}.toCallEntry(callID, i))
		}
		result := newResultEntry(transcript.FormatPartID(callID, i), "", status)
		if i == 0 {
			result.Text = cmp.Or(it.stderr, it.stdout)
		}
		result.Patch = file.body
		result.Created = file.operation == addFile && !result.Failed
		p.addEntry(result)
	}
}

// decodeChanges returns files whose bodies are the hunks of a unified diff.
func decodeChanges(changes gjson.Result) (files []patchedFile) {
	for path, change := range changes.ForEach {
		fields := change.Map()
		file := patchedFile{path: path.Str, body: fields["unified_diff"].Str}
		switch {
		case fields["type"].Str == "add":
			file.operation = addFile
			file.body = formatWholeFileHunk("@@ -0,0 +1,%d @@\n", '+', fields["content"].Str)
		case fields["type"].Str == "delete":
			file.body = formatWholeFileHunk("@@ -1,%d +0,0 @@\n", '-', fields["content"].Str)
		case fields["move_path"].Str != "":
			files = append(files, patchedFile{path: path.Str, operation: moveFrom})
			file.path = fields["move_path"].Str
		}
		files = append(files, file)
	}
	return sortFiles(files)
}

func formatWholeFileHunk(headerFormat string, sign byte, content string) string {
	if content == "" {
		return ""
	}
	content = strings.TrimSuffix(content, "\n")
	prefix := string(sign)
	return fmt.Sprintf(headerFormat, strings.Count(content, "\n")+1) + prefix + strings.ReplaceAll(content, "\n", "\n"+prefix) + "\n"
}

// addOutput ends a call that has no item. The output of any other call only repeats its item, and is not decoded.
func (p *parser) addOutput(object gjson.Result) {
	callID := object.Get("call_id").Str
	if script := p.OpenScripts[callID]; script != nil {
		delete(p.OpenScripts, callID)
		p.addScriptOutput(callID, script, object)
		return
	}
	entryCount, isOpen := p.OpenCalls[callID]
	if !isOpen {
		return
	}
	result, isRunning := decodeOutput(joinContent(object.Get("output")))
	if isRunning && p.HasItems {
		return
	}
	delete(p.OpenCalls, callID)
	p.addResults(callID, entryCount, result)
}

// addScriptOutput counts a script as a call if it failed or called nothing. A nested call that is denied, or a patch
// that does not apply, leaves no other record.
func (p *parser) addScriptOutput(callID string, script *openScript, object gjson.Result) {
	status := cmp.Or(object.Get("output.0.text").Str, object.Get("output").Str)
	hasFailed := strings.HasPrefix(status, "Script failed") || strings.HasPrefix(status, "aborted") && !script.HasCall
	if !hasFailed && (script.HasCall || strings.HasPrefix(status, "Script running")) {
		return
	}
	text := joinContent(object.Get("output"))
	result := transcript.Entry{Text: text, Failed: hasFailed, StopCause: findStopCause(text)}
	if _, cause, hasCause := strings.Cut(text, "Script error:\n"); hasCause && hasFailed {
		result.Text = cause
		result.StopCause = findStopCause(cause)
	}
	if hasFailed && !script.HasCall {
		p.record.Entries = newScriptEntries(callID, script.Code, p.Dir)
	} else {
		p.addEntry(transcript.Entry{Kind: transcript.ToolCall, CallID: callID, Tool: scriptTool, Text: script.Code})
	}
	p.addResults(callID, len(p.record.Entries), result)
}

func (p *parser) addResults(callID string, entryCount int, result transcript.Entry) {
	result.Kind = transcript.ToolResult
	for i := range entryCount {
		result.CallID = transcript.FormatPartID(callID, i)
		p.addEntry(result)
	}
}

// decodeOutput interprets the text that the model gets for a call, in which Codex states the outcome before the output.
func decodeOutput(text string) (result transcript.Entry, isRunning bool) {
	if strings.HasPrefix(text, `{"output":`) {
		return transcript.Entry{Text: gjson.Get(text, "output").Str, Failed: gjson.Get(text, "metadata.exit_code").Int() != 0}, false
	}
	result = transcript.Entry{Text: text, StopCause: findStopCause(text)}
	result.Failed = result.StopCause != "" ||
		hasAnyPrefix(text, "apply_patch verification failed", "unsupported call", "unsupported custom tool call", "failed to parse function arguments",
			"exec_command failed", "write_stdin failed", "execution error", "failed in sandbox")
	status, output, hasStatus := strings.Cut(text, "\nOutput:\n")
	if !hasStatus || !hasAnyPrefix(text, "Chunk ID: ", "Wall time: ", "Exit code: ", "Command: ") {
		return result, false
	}
	result.Text = output
	for line := range strings.SplitSeq(status, "\n") {
		isRunning = isRunning || strings.HasPrefix(line, "Process running")
		if hasAnyPrefix(line, "Process exited with code ", "Exit code: ") {
			result.Failed = !strings.HasSuffix(line, " 0")
		}
	}
	return result, isRunning
}

// findStopCause recognizes Codex's own messages. They begin the text, so a command's output cannot match.
func findStopCause(text string) transcript.StopCause {
	firstLine, _, _ := strings.Cut(text, "\n")
	switch {
	case hasAnyPrefix(text, "Command blocked by PreToolUse hook", "Tool call blocked by PreToolUse hook", "exec command rejected", "patch rejected"),
		strings.HasPrefix(text, "exec_command failed") && strings.Contains(firstLine, "Rejected("):
		return transcript.CallRefused
	case text == "aborted", strings.HasPrefix(text, "aborted by user"), strings.HasPrefix(text, "Wall time: ") && strings.HasSuffix(text, " seconds\naborted by user"):
		return transcript.CallInterrupted
	}
	return ""
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}
