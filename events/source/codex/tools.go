package codex

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

const (
	// shellTool is the hooks' name for each of Codex's shell tools.
	shellTool = "Bash"
	patchTool = "apply_patch"
	// scriptTool runs JavaScript that calls the other tools. Hooks report only those nested calls.
	scriptTool       = "exec"
	nestedCallPrefix = "exec-"
	mcpToolPrefix    = "mcp__"
	ownToolPrefix    = mcpToolPrefix + source.MCPServerName + "__"
)

// normalizeToolName gives a tool one name. A hook joins a namespace and a name that the transcript keeps apart.
func normalizeToolName(namespace, name string) string {
	if strings.HasPrefix(namespace, mcpToolPrefix) {
		return strings.TrimSuffix(namespace, "__") + "__" + name
	}
	switch name {
	case "exec_command", "shell", "shell_command", "local_shell", "container.exec":
		return shellTool
	}
	return strings.TrimPrefix(name, "collaboration")
}

func classifyTool(tool string) transcript.ToolClass {
	switch tool {
	case shellTool, "write_stdin":
		return transcript.ToolShell
	case "view_image", "read_file", "list_dir", "grep_files":
		return transcript.ToolFileRead
	case "web_search":
		return transcript.ToolWeb
	case "spawn_agent", "wait_agent":
		return transcript.ToolSubagent
	case "request_user_input":
		return transcript.ToolQuestion
	case ownToolPrefix + source.MCPMemoryTool:
		return transcript.ToolOther
	}
	switch {
	case strings.HasPrefix(tool, ownToolPrefix):
		return transcript.ToolHistory
	case strings.HasPrefix(tool, mcpToolPrefix), strings.Contains(tool, "mcp_resource"):
		return transcript.ToolMCP
	}
	return transcript.ToolOther
}

// newCallEntries returns the entries of a call that runs in dir: one, or one for each file of a patch.
func newCallEntries(callID, tool string, input gjson.Result, dir string) []transcript.Entry {
	switch tool {
	case patchTool:
		return newPatchEntries(callID, cmp.Or(input.Str, input.Get("command").Str, input.Get("input").Str), dir)
	case shellTool:
		arguments := input.Map()
		command := cmp.Or(arguments["cmd"].Str, formatCommand(arguments["command"]))
		return newShellEntries(callID, command, resolvePath(dir, arguments["workdir"].Str))
	}
	entry := transcript.Entry{Kind: transcript.ToolCall, CallID: callID, Tool: tool, ToolClass: classifyTool(tool), Text: input.Str}
	var otherArguments []string
	for name, value := range input.ForEach {
		switch {
		case name.Str == "":
		case entry.Text == "" && isMainArgument(name.Str):
			entry.Text = value.String()
		default:
			otherArguments = append(otherArguments, name.Str+": "+value.String())
		}
	}
	entry.New = strings.Join(otherArguments, "\n")
	return []transcript.Entry{entry}
}

func isMainArgument(name string) bool {
	switch name {
	case "command", "chars", "path", "file_path", "pattern", "url", "query", "question", "task_name":
		return true
	}
	return false
}

func newShellEntries(callID, command, dir string) []transcript.Entry {
	if patch, patchDir, isWhole := findShellPatch(command, dir); isWhole {
		return newPatchEntries(callID, patch, patchDir)
	}
	return []transcript.Entry{newShellEntry(callID, command)}
}

func newShellEntry(callID, command string) transcript.Entry {
	return transcript.Entry{Kind: transcript.ToolCall, CallID: callID, Tool: shellTool, ToolClass: transcript.ToolShell, Text: command}
}

// formatCommand returns a command, which is a string or an argv array, as a hook reports it: without the login shell.
func formatCommand(command gjson.Result) string {
	if !command.IsArray() {
		return command.Str
	}
	argv := command.Array()
	if len(argv) == 3 && strings.HasSuffix(filepath.Base(argv[0].Str), "sh") && (argv[1].Str == "-lc" || argv[1].Str == "-c") {
		return argv[2].Str
	}
	if len(argv) == 2 && argv[0].Str == patchTool {
		return patchTool + " <<'PATCH'\n" + argv[1].Str + "\nPATCH"
	}
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = plain.ShellQuote(word.Str)
	}
	return strings.Join(words, " ")
}

// newScriptEntries returns the entries for a script whose nested call left no record. If the script has a single call
// with a literal argument, they are that call's.
func newScriptEntries(callID, script, dir string) []transcript.Entry {
	_, call, _ := strings.Cut(script, "tools.")
	name, arguments, _ := strings.Cut(call, "(")
	if strings.Count(script, "await tools.") == 1 {
		if patch := parseLiteral(arguments); name == patchTool && patch != "" {
			return newPatchEntries(callID, patch, dir)
		}
		_, afterKey, _ := strings.Cut(arguments, "cmd")
		_, value, _ := strings.Cut(afterKey, ":")
		if command := parseLiteral(value); name == "exec_command" && command != "" {
			return newShellEntries(callID, command, dir)
		}
	}
	return []transcript.Entry{{Kind: transcript.ToolCall, CallID: callID, Tool: scriptTool, Text: script}}
}

// parseLiteral returns the double-quoted string that is the whole expression at the start of code, or "".
func parseLiteral(code string) string {
	code = strings.TrimSpace(code)
	literal := gjson.Parse(code)
	if literal.Type != gjson.String || strings.HasPrefix(strings.TrimSpace(code[len(literal.Raw):]), "+") {
		return ""
	}
	return literal.Str
}

// joinContent returns the text of a string, of an array of content blocks, or of an MCP result.
func joinContent(content gjson.Result) string {
	if content.IsObject() {
		if blocks := content.Get("content"); blocks.Exists() {
			content = blocks
		}
	}
	if !content.IsArray() {
		return content.String()
	}
	var texts []string
	for _, block := range content.ForEach {
		if text := block.Get("text").Str; text != "" {
			texts = append(texts, text)
		} else if strings.Contains(block.Get("type").Str, "image") {
			texts = append(texts, "[image]")
		}
	}
	return strings.Join(texts, "\n")
}

func decodeQuestions(input gjson.Result) (questions []source.Question) {
	for _, value := range input.Get("questions").Array() {
		question := source.Question{Text: value.Get("question").Str}
		for _, option := range value.Get("options").Array() {
			question.Options = append(question.Options, source.Option{Label: option.Get("label").Str, Description: option.Get("description").Str})
		}
		questions = append(questions, question)
	}
	return questions
}
