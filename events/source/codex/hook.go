package codex

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

// RecognizeHook implements source.HookProtocol.
func (Source) RecognizeHook(payload string, _ func(string) string) bool {
	path := gjson.Get(payload, "transcript_path")
	if path.Exists() && path.Type == gjson.Null { // a session that keeps no transcript
		return gjson.Get(payload, "turn_id").Exists() || gjson.Get(payload, "model").Exists()
	}
	return strings.HasPrefix(filepath.Base(path.Str), rolloutPrefix)
}

// DecodeHook implements source.HookProtocol.
func (Source) DecodeHook(payload []byte) source.HookEvent {
	fields := source.ParseJSON(payload).Map()
	hook := source.HookEvent{
		Session:          fields["session_id"].Str,
		Dir:              getSessionDir(fields),
		Agent:            fields["agent_id"].Str,
		AgentType:        fields["agent_type"].Str,
		EndReason:        fields["reason"].Str,
		Prompt:           newPromptEntry(fields["prompt"].Str),
		Reply:            fields["last_assistant_message"].Str,
		Continued:        fields["stop_hook_active"].Bool(),
		ManualCompaction: fields["trigger"].Str == "manual",
	}
	if name := fields["hook_event_name"].Str; name != "" {
		hook.Kind = events.HookKind(name)
	}
	if hook.Agent == "" { // a subagent's events name its own file
		hook.TranscriptPath = fields["transcript_path"].Str
	}
	switch fields["source"].Str {
	case "resume", "fork":
		hook.StartReason = source.StartResumed
	case "compact":
		hook.StartReason = source.StartCompacted
	}
	if fields["tool_name"].Exists() {
		decodeCall(&hook, fields)
	}
	return hook
}

func decodeCall(hook *source.HookEvent, fields map[string]gjson.Result) {
	// A patch that is sent through the shell is reported again under a new id, and the transcript has the first.
	callID := cmp.Or(fields["parent_tool_use_id"].Str, fields["tool_use_id"].Str)
	entries := newCallEntries(callID, normalizeToolName("", fields["tool_name"].Str), fields["tool_input"], fields["cwd"].Str)
	hook.Call = entries[0]
	hook.CallParts = entries[1:]
	hook.Output = joinContent(fields["tool_response"])
	if hook.Call.ToolClass == transcript.ToolQuestion {
		hook.Question = source.FormatQuestions(decodeQuestions(fields["tool_input"]))
	}
	if hook.Kind == events.PermissionRequest {
		hook.Message = "Codex needs your permission"
		hook.NeedsInput = true
		hook.IsPermissionPrompt = true
	}
	// A result has no exit code, and a nested call that does not run is in the transcript under its script's id.
	hasTranscript := fields["transcript_path"].Str != ""
	hook.Unconfirmed = hasTranscript && (hook.Kind == events.PostToolUse || strings.HasPrefix(callID, nestedCallPrefix))
}

// getSessionDir differs from cwd for a patch that is sent through the shell, whose paths are relative to cwd.
func getSessionDir(fields map[string]gjson.Result) string {
	return cmp.Or(fields["workspace_cwd"].Str, fields["cwd"].Str)
}

// newPromptEntry marks the context that the IDE extension puts before the user's words as the preface.
func newPromptEntry(text string) transcript.Entry {
	const requestHeading = "## My request for Codex:"
	entry := transcript.Entry{Kind: transcript.Prompt, Text: text}
	if index := strings.LastIndex(text, requestHeading); index >= 0 {
		entry.PrefaceSize = index + len(requestHeading)
	}
	return entry
}

// SummarizeHook implements source.HookProtocol.
func (s Source) SummarizeHook(payload []byte) string {
	hook := s.DecodeHook(payload)
	return hook.Call.Tool + " " + cmp.Or(hook.Prompt.Text, hook.Call.Text, hook.Reply, hook.EndReason, source.ParseJSON(payload).Get("source").Str)
}

// RecordsFailuresInTranscript implements source.FailureRecorder.
func (Source) RecordsFailuresInTranscript() {}

// EncodeProbe implements source.HookProtocol.
func (Source) EncodeProbe(nonce string) []byte {
	name, _ := events.Probe.HookName()
	return []byte(`{"hook_event_name":` + quoteJSON(name) + `,"probe":` + quoteJSON(nonce) + `}`)
}

// EncodeResponse implements source.HookProtocol. Codex runs the call if the output has a key or a decision that it
// does not know, which includes "ask", or a denial without a reason.
func (Source) EncodeResponse(eventName string, response source.Response) []byte {
	output := `{"hookSpecificOutput":{"hookEventName":` + quoteJSON(eventName)
	if response.Decision != "" {
		reason := cmp.Or(response.Reason, "hookwake's guard denied this call.")
		return []byte(output + `,"permissionDecision":"deny","permissionDecisionReason":` + quoteJSON(reason) + "}}\n")
	}
	output += `,"additionalContext":` + quoteJSON(response.Context) + "}"
	if response.Notice != "" {
		output += `,"systemMessage":` + quoteJSON(response.Notice)
	}
	return []byte(output + "}\n")
}

func quoteJSON(text string) string { return string(gjson.AppendJSONString(nil, text)) }
