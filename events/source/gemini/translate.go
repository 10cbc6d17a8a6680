package gemini

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
)

// object builds a JSON object. In the hook, encoding/json's first use of a type would cost more than the guard.
type object struct{ members []byte }

// addRaw omits an empty value.
func (o *object) addRaw(name, value string) {
	if value == "" {
		return
	}
	o.members = gjson.AppendJSONString(append(o.members, ','), name)
	o.members = append(append(o.members, ':'), value...)
}

// addString omits an empty value.
func (o *object) addString(name, value string) {
	if value != "" {
		o.addRaw(name, string(gjson.AppendJSONString(nil, value)))
	}
}

func (o *object) String() string { return "{" + strings.TrimPrefix(string(o.members), ",") + "}" }

// publicCall is a call with the tool and argument names of the public hooks API.
type publicCall struct{ tool, input, dir string }

// TranslateHook implements source.HookProtocol.
func (Source) TranslateHook(payload string) (translated []string) {
	payload = strings.TrimSpace(strings.TrimPrefix(payload, "\ufeff"))
	fields := gjson.Parse(payload).Map()
	kind := getEventKind(fields["hook_event_name"].Str)
	var common object
	common.addString("session_id", fields["session_id"].Str)
	if kind == events.PostToolUse {
		result := parseHookResult(fields["tool_response"]).toEntry("", fields["tool_name"].Str)
		if result.Failed {
			kind = events.PostToolUseFailure
			common.addString("error", result.Text)
		} else {
			common.addString("tool_response", result.Text)
		}
	}
	name, _ := kind.HookName()
	common.addString("hook_event_name", name)
	for _, call := range translateCall(fields) {
		own := object{slices.Clone(common.members)}
		own.addString("cwd", resolvePath(fields["cwd"].Str, call.dir))
		own.addString("tool_name", call.tool)
		own.addRaw("tool_input", call.input)
		text := own.String()
		if !strings.HasSuffix(payload, "}") { // hooks.FromPayload repairs a truncated input only if no brace follows it
			text = strings.TrimSuffix(text, "}")
		}
		translated = append(translated, text)
	}
	return translated
}

func resolvePath(dir, path string) string {
	if filepath.IsAbs(path) || dir == "" {
		return cmp.Or(path, dir)
	}
	return filepath.Join(dir, path)
}

// translateCall returns at least one call.
func translateCall(fields map[string]gjson.Result) []publicCall {
	tool, input := fields["tool_name"].Str, fields["tool_input"]
	getFirst := func(names ...string) (value string) {
		for _, name := range names {
			value = cmp.Or(value, input.Get(name).Str)
		}
		return value
	}
	var arguments object
	switch tool {
	case shellTool:
		return []publicCall{{tool: "Bash", input: input.Raw, dir: getFirst("dir_path", "directory")}}
	case writeTool:
		return []publicCall{{tool: "Write", input: input.Raw}}
	case editTool:
		return []publicCall{{tool: "Edit", input: input.Raw}}
	case readTool:
		arguments.addString("file_path", getFirst("file_path", "absolute_path"))
		return []publicCall{{tool: "Read", input: arguments.String()}}
	case readManyTool:
		return translateReadMany(input)
	case grepTool, oldGrepTool:
		arguments.addString("pattern", getFirst("pattern"))
		arguments.addString("path", getFirst("dir_path", "path"))
		arguments.addString("glob", getFirst("include_pattern", "include"))
		return []publicCall{{tool: "Grep", input: arguments.String()}}
	case globTool:
		return []publicCall{{tool: "Glob", input: input.Raw}}
	case listTool:
		return []publicCall{{tool: "LS", input: input.Raw}}
	}
	if context := fields["mcp_context"]; context.IsObject() {
		tool = "mcp__" + context.Get("server_name").Str + "__" + cmp.Or(context.Get("tool_name").Str, tool)
	}
	return []publicCall{{tool: tool, input: input.Raw}}
}

// translateReadMany returns a call for each path or glob pattern.
func translateReadMany(input gjson.Result) (calls []publicCall) {
	for _, pattern := range append(input.Get("include").Array(), input.Get("paths").Array()...) {
		call := publicCall{tool: "Read"}
		var arguments object
		if strings.ContainsAny(pattern.Str, "*?[{") {
			call.tool = "Grep"
			arguments.addString("glob", pattern.Str)
		} else {
			arguments.addString("file_path", pattern.Str)
		}
		call.input = arguments.String()
		calls = append(calls, call)
	}
	if len(calls) == 0 {
		return []publicCall{{tool: readManyTool, input: input.Raw}}
	}
	return calls
}

// FindWrittenPath implements source.HookProtocol.
func (Source) FindWrittenPath(tool, input string) string {
	if tool != "Write" && tool != "Edit" {
		return ""
	}
	return gjson.Get(input, "file_path").Str
}
