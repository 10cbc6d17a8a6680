package gemini

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

// The tools whose arguments the adapter reads. Early releases call the search tool search_file_content.
const (
	shellTool    = "run_shell_command"
	writeTool    = "write_file"
	editTool     = "replace"
	readTool     = "read_file"
	readManyTool = "read_many_files"
	grepTool     = "grep_search"
	oldGrepTool  = "search_file_content"
	globTool     = "glob"
	listTool     = "list_directory"

	ownToolPrefix = "mcp_" + source.MCPServerName + "_"
)

func classifyTool(tool string) transcript.ToolClass {
	switch tool {
	case shellTool:
		return transcript.ToolShell
	case readTool, readManyTool, grepTool, oldGrepTool, globTool, listTool:
		return transcript.ToolFileRead
	case writeTool, editTool:
		return transcript.ToolFileWrite
	case "web_fetch", "google_web_search":
		return transcript.ToolWeb
	case "invoke_agent", "delegate_to_agent", "codebase_investigator":
		return transcript.ToolSubagent
	case "ask_user":
		return transcript.ToolQuestion
	case "activate_skill":
		return transcript.ToolSkill
	case ownToolPrefix + source.MCPMemoryTool:
		return transcript.ToolOther
	}
	switch {
	case strings.HasPrefix(tool, ownToolPrefix):
		return transcript.ToolHistory
	case strings.Contains(tool, "mcp_"), strings.Contains(tool, "__"): // early releases write SERVER__TOOL
		return transcript.ToolMCP
	}
	return transcript.ToolOther
}

func newCallEntry(id, tool string, arguments gjson.Result) transcript.Entry {
	entry := transcript.Entry{Kind: transcript.ToolCall, CallID: id, Tool: tool, ToolClass: classifyTool(tool)}
	if entry.ToolClass == transcript.ToolFileWrite {
		setWriteArguments(&entry, arguments)
		return entry
	}
	var mainName string
	var lines []string
	arguments.ForEach(func(key, value gjson.Result) bool {
		name, text := key.Str, value.String()
		if rankArgument(name) > rankArgument(mainName) {
			name, mainName = mainName, name
			text, entry.Text = entry.Text, text
		}
		if name != "" && name != "wait_for_previous" { // a hook does not get that one
			lines = append(lines, name+": "+text)
		}
		return true
	})
	entry.New = strings.Join(lines, "\n")
	return entry
}

func setWriteArguments(entry *transcript.Entry, arguments gjson.Result) {
	if entry.Tool == writeTool {
		entry.EditScope = transcript.ReplacesContent
	}
	arguments.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "file_path":
			entry.Text = value.Str
		case "old_string":
			entry.Old = value.Str
		case "new_string", "content":
			entry.New = value.Str
		case "allow_multiple", "expected_replacements":
			if value.Type == gjson.True || value.Num > 1 {
				entry.EditScope = transcript.ReplacesAll
			}
		}
		return true
	})
}

// rankArgument orders the arguments that can be a call's main argument. The highest rank wins.
func rankArgument(name string) int {
	switch name {
	case "command", "file_path", "absolute_path":
		return 3
	case "pattern", "url", "query", "prompt", "include":
		return 2
	case "dir_path", "path", "name":
		return 1
	}
	return 0
}

func formatQuestions(arguments gjson.Result) string {
	var questions []source.Question
	for _, asked := range arguments.Get("questions").Array() {
		question := source.Question{Text: asked.Get("question").Str}
		for _, option := range asked.Get("options").Array() {
			question.Options = append(question.Options, source.Option{Label: option.Get("label").Str, Description: option.Get("description").Str})
		}
		questions = append(questions, question)
	}
	return source.FormatQuestions(questions)
}

// toolResult is what a hook payload or a transcript says about the end of a call.
type toolResult struct {
	output, errorMessage string
	display              gjson.Result // what the user was shown
}

func (r toolResult) toEntry(id, tool string) transcript.Entry {
	entry := transcript.Entry{Kind: transcript.ToolResult, CallID: id, Text: unwrapOutput(cmp.Or(r.errorMessage, r.output))}
	entry.Failed = r.errorMessage != ""
	switch {
	case entry.Failed:
		entry.StopCause = classifyError(entry.Text)
	case tool == shellTool && strings.HasPrefix(entry.Text, "Command was cancelled by user"):
		entry.Failed = true
		entry.StopCause = transcript.CallInterrupted
	case tool == shellTool:
		entry.Text, entry.Failed = parseShellOutput(entry.Text)
	case classifyTool(tool) == transcript.ToolFileWrite:
		if diff := r.display.Get("fileDiff").Str; strings.Contains(diff, "\n@@ ") {
			entry.Patch = diff[strings.Index(diff, "\n@@ ")+1:]
		}
		entry.Created = strings.HasPrefix(entry.Text, "Successfully created") || strings.HasPrefix(entry.Text, "Created new file")
	}
	return entry
}

// unwrapOutput removes the tags that mark a result as untrusted, and the text that a hook has appended.
func unwrapOutput(output string) string {
	output = trimHookContextSuffix(output)
	if content, isWrapped := strings.CutPrefix(output, "<untrusted_context>\n"); isWrapped {
		return strings.TrimSuffix(content, "\n</untrusted_context>")
	}
	return output
}

// parseShellOutput removes the label and the process group. A failed command has the status "success", and only the
// lines after its output give the exit code or the signal.
func parseShellOutput(output string) (text string, failed bool) {
	if strings.HasPrefix(output, "Command was automatically cancelled") {
		return output, true
	}
	text = strings.TrimPrefix(output, "Output: ")
	remaining := text
	for _, label := range [...]string{"Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "} {
		lineStart := strings.LastIndexByte(remaining, '\n') + 1
		value, found := strings.CutPrefix(remaining[lineStart:], label)
		if !found || lineStart == 0 {
			continue
		}
		remaining = remaining[:lineStart-1]
		switch label {
		case "Process Group PGID: ":
			text = remaining
		case "Signal: ", "Exit Code: ":
			failed = failed || value != "0" && value != "(none)" // early releases always write both
		}
	}
	return text, failed
}

// classifyError recognizes Gemini CLI's own messages. They begin the text, so a command's output cannot match.
func classifyError(message string) transcript.StopCause {
	reason, isCancelled := strings.CutPrefix(message, "[Operation Cancelled]")
	firstLine, _, _ := strings.Cut(message, "\n")
	switch {
	case isCancelled && (strings.Contains(reason, "User denied") || strings.Contains(reason, "User did not allow")):
		return transcript.CallRefused
	case isCancelled:
		return transcript.CallInterrupted
	case strings.HasPrefix(message, "Tool execution blocked"), strings.HasPrefix(message, "Agent execution stopped by hook"),
		strings.HasPrefix(message, "Tool execution ") && strings.Contains(firstLine, "denied by policy"):
		return transcript.CallRefused
	}
	return ""
}
