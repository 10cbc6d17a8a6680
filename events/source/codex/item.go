package codex

import (
	"strings"

	"github.com/tidwall/gjson"
)

// item has the fields of an item, of a response item, or of the event that earlier versions write in place of an item.
type item struct {
	id, callID, status, source, kind, agentThreadID string
	namespace, name, server, tool                   string
	text, aggregatedOutput, stdout, stderr          string

	content, command, arguments, exitCode, changes, success, result, failure gjson.Result
}

// decodeItem costs about half of what gjson's Map does.
func decodeItem(object gjson.Result) (it item) {
	for key, value := range object.ForEach {
		switch key.Str {
		case "id":
			it.id = value.Str
		case "call_id":
			it.callID = value.Str
		case "status":
			it.status = value.Str
		case "source":
			it.source = value.Str
		case "kind":
			it.kind = value.Str
		case "agent_thread_id":
			it.agentThreadID = value.Str
		case "namespace":
			it.namespace = value.Str
		case "name":
			it.name = value.Str
		case "server":
			it.server = value.Str
		case "tool":
			it.tool = value.Str
		case "text":
			it.text = value.Str
		case "aggregated_output":
			it.aggregatedOutput = value.Str
		case "stdout":
			it.stdout = value.Str
		case "stderr":
			it.stderr = value.Str
		case "content", "fragments":
			it.content = value
		case "command":
			it.command = value
		case "arguments", "input":
			it.arguments = value
		case "exit_code":
			it.exitCode = value
		case "changes":
			it.changes = value
		case "success":
			it.success = value
		case "result":
			it.result = value
		case "error":
			it.failure = value
		}
	}
	return it
}

// getNested returns an object's member whose key, with its quotes and colon, follows only a few short fields, as Codex
// writes it. Unlike Get, it does not scan for the member's end.
func getNested(object gjson.Result, key string) gjson.Result {
	const maxOffset = 192
	if index := strings.Index(object.Raw[:min(len(object.Raw), maxOffset)], key); index >= 0 {
		return gjson.Parse(object.Raw[index+len(key):])
	}
	return object.Get(strings.Trim(key, `":`))
}
