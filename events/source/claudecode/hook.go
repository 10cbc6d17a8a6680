package claudecode

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/valyala/fastjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

// ProjectDirVariable names the directory in which the session started.
const ProjectDirVariable = "CLAUDE_PROJECT_DIR"

// RecognizeHook implements source.HookProtocol. A payload that no other source recognizes is Claude Code's.
func (Source) RecognizeHook(string, func(string) string) bool { return true }

// TranslateHook implements source.HookProtocol. The public hooks API has the shape of Claude Code's payloads.
func (Source) TranslateHook(payload string) []string { return []string{payload} }

// DecodeHook implements source.HookProtocol.
func (Source) DecodeHook(payload []byte) source.HookEvent {
	fields := source.ParseJSON(payload).Map()
	hook := source.HookEvent{
		Session:          fields["session_id"].Str,
		Dir:              fields["cwd"].Str,
		TranscriptPath:   fields["transcript_path"].Str,
		Agent:            fields["agent_id"].Str,
		AgentType:        fields["agent_type"].Str,
		StartReason:      decodeStartReason(fields["source"].Str),
		EndReason:        fields["reason"].Str,
		Prompt:           decodePrompt(fields["prompt"].Str),
		Call:             decodeCall(fields),
		Question:         source.FormatQuestions(decodeQuestions(fields["tool_input"])),
		CallDuration:     time.Duration(fields["duration_ms"].Int()) * time.Millisecond,
		Output:           extractOutput(fields["tool_response"]),
		Message:          fields["message"].Str,
		NeedsInput:       isInputRequest(fields["notification_type"].Str, fields["message"].Str),
		Reply:            fields["last_assistant_message"].Str,
		Continued:        fields["stop_hook_active"].Bool(),
		Error:            fields["error"].Str,
		ManualCompaction: fields["trigger"].Str == "manual",
	}
	if name := fields["hook_event_name"].Str; name != "" {
		hook.Kind = events.HookKind(name)
	}
	decodeResult(&hook, fields)
	notificationType := fields["notification_type"].Str
	hook.IsPermissionPrompt = hook.NeedsInput && (notificationType == "" || notificationType == "permission_prompt")
	hook.Idle = notificationType == "idle_prompt"
	response := fields["tool_response"]
	if hook.Call.ToolClass == transcript.ToolFileWrite && response.Get("staleRecovered").Bool() {
		hook.OriginalContent = new(response.Get("originalFile").Str)
	}
	for _, task := range fields["background_tasks"].Array() {
		status := task.Get("status").Str
		if status != "" && status != "running" && status != "pending" {
			continue
		}
		hook.HasBackgroundTask = true
		if isAwaitedTask(task.Get("type").Str) {
			hook.AwaitsBackgroundTask = true
		}
		if task.Get("type").Str == "subagent" {
			hook.HasBackgroundSubagent = true
		}
	}
	return hook
}

func decodeCall(fields map[string]gjson.Result) (call transcript.Entry) {
	decodeValue([]byte(fields["tool_input"].Raw), func(input *fastjson.Value) {
		call = newCallEntry(fields["tool_use_id"].Str, fields["tool_name"].Str, input)
	})
	return call
}

func decodeStartReason(reason string) source.StartReason {
	switch reason {
	case "resume", "fork":
		return source.StartResumed
	case "compact":
		return source.StartCompacted
	}
	return source.StartNew
}

// decodePrompt recognizes a slash command by its first word, because a hook receives it without the transcript's tags.
func decodePrompt(prompt string) transcript.Entry {
	entry := classifyInput(prompt)
	firstWord, _, _ := strings.Cut(entry.Text, " ")
	if strings.LastIndexByte(firstWord, '/') == 0 {
		entry.Kind = transcript.Command
	}
	return entry
}

// isInputRequest reports whether a notification says that a permission prompt or a question waits.
func isInputRequest(notificationType, message string) bool {
	if notificationType == "" { // early versions give no type
		return strings.Contains(message, "permission")
	}
	return strings.HasSuffix(notificationType, "permission_prompt") || strings.HasSuffix(notificationType, "_dialog") ||
		strings.HasSuffix(notificationType, "needs_input")
}

// SummarizeHook implements source.HookProtocol.
func (Source) SummarizeHook(payload []byte) string {
	fields := source.ParseJSON(payload)
	summary := ""
	for _, path := range []string{"prompt", "tool_input.command", "tool_input.file_path", "last_assistant_message", "message", "error", "reason", "source"} {
		summary = cmp.Or(summary, fields.Get(path).Str)
	}
	return fields.Get("tool_name").Str + " " + summary
}

// EncodeProbe implements source.HookProtocol.
func (s Source) EncodeProbe(nonce string) []byte {
	payload, _ := json.Marshal(map[string]string{"hook_event_name": s.HookName(events.Probe), "probe": nonce})
	return payload
}

type hookOutput struct {
	Specific hookSpecificOutput `json:"hookSpecificOutput"`
	Notice   string             `json:"systemMessage,omitempty"`
}

type hookSpecificOutput struct {
	EventName string `json:"hookEventName"`
	Decision  string `json:"permissionDecision,omitempty"`
	Reason    string `json:"permissionDecisionReason,omitempty"`
	Context   string `json:"additionalContext,omitempty"`
}

// EncodeResponse implements source.HookProtocol.
func (Source) EncodeResponse(eventName string, response source.Response) []byte {
	output := hookSpecificOutput{EventName: eventName, Decision: response.Decision, Reason: response.Reason, Context: response.Context}
	encoded, _ := json.Marshal(hookOutput{Specific: output, Notice: response.Notice})
	return append(encoded, '\n')
}

// ReadEnvironment implements source.HookProtocol.
func (Source) ReadEnvironment(getenv func(string) string) source.Environment {
	environment := source.Environment{ProjectDir: getenv(ProjectDirVariable), Attendance: readAttendance(getenv), ConfinesWorkingDir: true}
	pid, err := strconv.Atoi(getenv("CLAUDE_PID"))
	if err == nil && pid > 0 {
		environment.PID = pid
	}
	return environment
}
