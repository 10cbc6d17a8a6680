package claudecode

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/valyala/fastjson"

	"github.com/hookwake/hookwake/events/transcript"
)

// ClassifyTool returns the class of the tool with that name.
func ClassifyTool(tool string) transcript.ToolClass {
	switch tool {
	case "Bash":
		return transcript.ToolShell
	case "Read", "NotebookRead", "Grep", "Glob":
		return transcript.ToolFileRead
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		return transcript.ToolFileWrite
	case "WebFetch", "WebSearch":
		return transcript.ToolWeb
	case "Agent", "Task":
		return transcript.ToolSubagent
	case "AskUserQuestion":
		return transcript.ToolQuestion
	case "Skill":
		return transcript.ToolSkill
	}
	if strings.HasPrefix(tool, "mcp__") || strings.Contains(tool, "McpResource") {
		return classifyMCPTool(tool)
	}
	return transcript.ToolOther
}

// FindWrittenPath implements source.HookProtocol.
func (Source) FindWrittenPath(tool, input string) string {
	if ClassifyTool(tool) != transcript.ToolFileWrite {
		return ""
	}
	return cmp.Or(gjson.Get(input, "file_path").Str, gjson.Get(input, "notebook_path").Str)
}

func newCallEntry(id, tool string, input *fastjson.Value) transcript.Entry {
	entry := transcript.Entry{Kind: transcript.ToolCall, CallID: id, Tool: tool, ToolClass: ClassifyTool(tool)}
	entry.EditScope = findEditScope(tool, input)
	writesFile := entry.ToolClass == transcript.ToolFileWrite
	bestRank := 0
	var otherArguments []string
	input.GetObject().Visit(func(key []byte, value *fastjson.Value) {
		name := string(key)
		text := formatValue(value)
		rank := rankArgument(name)
		switch {
		case writesFile && name == "old_string":
			entry.Old = text
		case writesFile && (name == "new_string" || name == "content" || name == "new_source"):
			entry.New = text
		case writesFile && name == "edits":
			for _, edit := range value.GetArray() {
				entry.Old = joinLines(entry.Old, copyString(edit, "old_string"))
				entry.New = joinLines(entry.New, copyString(edit, "new_string"))
			}
		case rank > bestRank:
			if bestRank > 0 {
				otherArguments = append(otherArguments, entry.Text)
			}
			bestRank = rank
			entry.Text = text
		default:
			otherArguments = append(otherArguments, name+": "+text)
		}
	})
	if !writesFile {
		entry.New = strings.Join(otherArguments, "\n")
	}
	return entry
}

// rankArgument orders the arguments that can be a call's main argument. The highest rank wins.
func rankArgument(name string) int {
	switch name {
	case "command", "file_path", "notebook_path", "skill":
		return 3
	case "pattern", "url", "query":
		return 2
	case "description", "path":
		return 1
	}
	return 0
}

// extractOutput returns the readable part of a hook's tool_response, whose shape depends on the tool.
func extractOutput(response gjson.Result) string {
	if stdout := response.Get("stdout"); stdout.Exists() {
		return strings.TrimSpace(stdout.Str + "\n" + response.Get("stderr").Str)
	}
	if content := response.Get("file.content"); content.Exists() {
		return content.Str
	}
	if response.Get("filePath").Exists() || response.Get("file.base64").Exists() {
		return ""
	}
	return response.String()
}
