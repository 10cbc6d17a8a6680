package codex

import (
	"bytes"
	"cmp"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/source"
)

// header is the first line of a rollout.
type header struct {
	threadID  string
	session   string // the root thread; it differs from threadID for a subagent
	agentType string
}

// parseHeader reads the start of a rollout, which may end inside the first line.
func parseHeader(head []byte) header {
	line, _, _ := bytes.Cut(source.TrimJSON(head), []byte("\n"))
	record := source.ParseJSON(line)
	if record.Get("type").Str == "session_meta" {
		return decodeHeader(record.Get("payload").Map())
	}
	if isUnversionedHeader(record) {
		return header{threadID: record.Get("id").Str, session: record.Get("id").Str}
	}
	return header{}
}

func isUnversionedHeader(record gjson.Result) bool {
	return !record.Get("type").Exists() && record.Get("id").Str != "" && record.Get("timestamp").Exists() &&
		strings.Contains(record.Raw, `"instructions"`)
}

func decodeHeader(fields map[string]gjson.Result) header {
	h := header{threadID: fields["id"].Str}
	subagent := fields["source"].Get("subagent")
	spawn := subagent.Get("thread_spawn")
	h.session = cmp.Or(fields["session_id"].Str, h.threadID)
	if h.session == h.threadID && subagent.Exists() { // earlier versions name only the parent
		h.session = cmp.Or(fields["parent_thread_id"].Str, spawn.Get("parent_thread_id").Str, h.threadID)
	}
	h.agentType = cmp.Or(spawn.Get("agent_role").Str, subagent.Str)
	if agentPath := spawn.Get("agent_path").Str; h.agentType == "" && agentPath != "" {
		h.agentType = path.Base(agentPath)
	}
	return h
}

// isTimeOrderedID reports whether id is a UUIDv7. Two of those sort by the time of their creation.
func isTimeOrderedID(id string) bool { return len(id) == threadIDLength && id[14] == '7' }
