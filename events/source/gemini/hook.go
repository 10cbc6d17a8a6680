package gemini

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

// emptyReply is the prompt_response of a turn in which the model wrote no text, as after an API error.
const emptyReply = "[no response text]"

// renamedEvents has the events that have another name in the public hooks API.
var renamedEvents = [...]struct {
	name string
	kind events.Kind
}{
	{"BeforeAgent", events.UserPromptSubmit},
	{"AfterAgent", events.Stop},
	{"BeforeTool", events.PreToolUse},
	{"AfterTool", events.PostToolUse},
	{"AfterTool", events.PostToolUseFailure},
}

// getEventKind returns the kind that records an event. PreCompress is not events.PreCompact, because it fires before
// every request.
func getEventKind(name string) events.Kind {
	for _, renamed := range renamedEvents {
		if renamed.name == name {
			return renamed.kind
		}
	}
	if name == "" {
		return ""
	}
	return events.HookKind(name)
}

// getEventName is the inverse of getEventKind.
func getEventName(kind events.Kind) string {
	for _, renamed := range renamedEvents {
		if renamed.kind == kind {
			return renamed.name
		}
	}
	name, _ := kind.HookName()
	return name
}

// RecognizeHook implements source.HookProtocol. Another coding agent that Gemini CLI runs inherits its variables.
func (Source) RecognizeHook(payload string, getenv func(string) string) bool {
	if session := getenv("GEMINI_SESSION_ID"); session != "" && session == gjson.Get(payload, "session_id").Str {
		return true
	}
	name := gjson.Get(payload, "hook_event_name").Str
	return name != "" && getEventKind(name) != events.HookKind(name)
}

// DecodeHook implements source.HookProtocol.
func (Source) DecodeHook(payload []byte) source.HookEvent {
	fields := source.ParseJSON(payload).Map()
	hook := source.HookEvent{
		Kind:           getEventKind(fields["hook_event_name"].Str),
		Session:        fields["session_id"].Str,
		Dir:            fields["cwd"].Str,
		TranscriptPath: fields["transcript_path"].Str,
	}
	switch hook.Kind {
	case events.SessionStart:
		if fields["source"].Str == "resume" {
			hook.StartReason = source.StartResumed
			hook.TranscriptPath = "" // a temporary file, which is about to be deleted
		}
	case events.SessionEnd:
		hook.EndReason = fields["reason"].Str
	case events.UserPromptSubmit:
		hook.Prompt = transcript.Entry{Kind: transcript.Injected}
		if entries := splitInput(fields["prompt"].Str); len(entries) > 0 {
			hook.Prompt = entries[0]
		}
	case events.PreToolUse, events.PostToolUse:
		hook.Call = newCallEntry("", fields["tool_name"].Str, fields["tool_input"])
		if hook.Call.ToolClass == transcript.ToolQuestion {
			hook.Question = formatQuestions(fields["tool_input"])
		}
		if hook.Kind == events.PostToolUse {
			decodeResult(&hook, fields["tool_response"])
		}
	case events.Notification:
		hook.Message = fields["message"].Str
		hook.NeedsInput = fields["notification_type"].Str == "ToolPermission"
		details := fields["details"].Map()
		hook.RequestSubject = cmp.Or(details["command"].Str, details["filePath"].Str, details["toolName"].Str)
	case events.Stop:
		hook.Reply = strings.TrimSpace(strings.TrimSuffix(fields["prompt_response"].Str, emptyReply))
		hook.IsResolvedByTranscript = true
		hook.Continued = fields["stop_hook_active"].Bool()
	}
	return hook
}

func parseHookResult(response gjson.Result) toolResult {
	fields := response.Map()
	failure := fields["error"]
	return toolResult{
		output:       joinParts(fields["llmContent"]),
		errorMessage: cmp.Or(failure.Get("message").Str, failure.Get("type").Str, failure.Str),
		display:      fields["returnDisplay"],
	}
}

func decodeResult(hook *source.HookEvent, response gjson.Result) {
	result := parseHookResult(response)
	entry := result.toEntry("", hook.Call.Tool)
	if entry.Failed {
		hook.Kind = events.PostToolUseFailure
		hook.Error = entry.Text
		hook.StopCause = entry.StopCause
		return
	}
	hook.Output = entry.Text
	hook.Patch = entry.Patch
	hook.Created = entry.Created
	// BeforeTool fires before the permission dialog, during which the user can change the file.
	original := result.display.Get("originalContent")
	if hook.Call.ToolClass == transcript.ToolFileWrite && !entry.Created && original.Type == gjson.String && !strings.Contains(original.Str, redact.Mark) {
		hook.OriginalContent = &original.Str
		hook.WrittenContent = new(result.display.Get("newContent").Str)
	}
}

// SummarizeHook implements source.HookProtocol.
func (s Source) SummarizeHook(payload []byte) string {
	hook := s.DecodeHook(payload)
	return hook.Call.Tool + " " + cmp.Or(hook.Call.Text, hook.Reply, hook.Prompt.Text, hook.Message, hook.EndReason, gjson.GetBytes(payload, "source").Str)
}

// EncodeProbe implements source.HookProtocol.
func (Source) EncodeProbe(nonce string) []byte {
	payload, _ := json.Marshal(map[string]string{"hook_event_name": getEventName(events.Probe), "probe": nonce})
	return payload
}

// EncodeResponse implements source.HookProtocol. Gemini CLI's "ask" is undocumented, and hangs a scripted run, so any
// decision is a denial.
func (Source) EncodeResponse(eventName string, response source.Response) []byte {
	output := object{}
	switch response.Decision {
	case "":
		specific := object{}
		specific.addString("hookEventName", getEventName(events.HookKind(eventName)))
		specific.addString("additionalContext", response.Context)
		output.addRaw("hookSpecificOutput", specific.String())
	default:
		output.addString("decision", "deny")
		output.addString("reason", response.Reason)
	}
	output.addString("systemMessage", response.Notice)
	return []byte(output.String() + "\n")
}
