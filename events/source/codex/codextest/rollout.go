// Package codextest writes transcripts in the format of Codex CLI 0.177, for tests and benchmarks.
package codextest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"time"
)

// Rollout is one thread's transcript. Each line is one second after the previous one.
type Rollout struct {
	ThreadID, Dir string
	Lines         []byte

	startedAt     time.Time
	ordinal       int
	responseCount int
	total         [3]int
}

// FormatThreadID returns a UUIDv7 for a time. serial tells the ids of one millisecond apart.
func FormatThreadID(at time.Time, serial int) string {
	milliseconds := at.UnixMilli()
	return fmt.Sprintf("%08x-%04x-7000-8000-%012x", milliseconds>>16, milliseconds&0xffff, serial)
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	encoded, _ := json.Marshal(text) // a string always encodes
	return string(encoded)
}

// NewRollout starts the transcript of a terminal session. extraFields are more members of its header, each with a
// leading comma.
func NewRollout(threadID, dir string, startedAt time.Time, extraFields string) *Rollout {
	r := &Rollout{ThreadID: threadID, Dir: dir, startedAt: startedAt.UTC()}
	r.AddLine("session_meta", `{"id":%q,"cwd":%s,"originator":"codex-tui","cli_version":"0.177.4","git":{"branch":"main"}%s}`, threadID, Quote(dir), extraFields)
	return r
}

// FormatPath returns the file's path under Codex's configuration directory.
func (r *Rollout) FormatPath(configDir string) string {
	return filepath.Join(configDir, "sessions", r.startedAt.Format("2006/01/02/rollout-2006-01-02T15-04-05-")+r.ThreadID+".jsonl")
}

// AddLine appends a record with a formatted payload.
func (r *Rollout) AddLine(recordType, payloadFormat string, args ...any) {
	timestamp := r.startedAt.Add(time.Duration(r.ordinal) * time.Second).Format("2006-01-02T15:04:05.000Z")
	r.Lines = fmt.Appendf(r.Lines, `{"timestamp":%q,"ordinal":%d,"type":%q,"payload":`, timestamp, r.ordinal, recordType)
	r.Lines = append(fmt.Appendf(r.Lines, payloadFormat, args...), "}\n"...)
	r.ordinal++
}

// AddItem appends a completed item.
func (r *Rollout) AddItem(itemFormat string, args ...any) {
	r.AddLine("event_msg", `{"type":"item_completed","thread_id":%q,"item":%s}`, r.ThreadID, fmt.Sprintf(itemFormat, args...))
}

// AddMessage appends a message as the model sees it.
func (r *Rollout) AddMessage(role, text string) {
	r.AddLine("response_item", `{"type":"message","id":%q,"role":%q,"content":[{"type":"input_text","text":%s}]}`, r.newID("msg_"), role, Quote(text))
}

func (r *Rollout) newID(prefix string) string {
	return prefix + r.ThreadID + "-" + strconv.Itoa(r.ordinal)
}

// AddPrompt starts a turn.
func (r *Rollout) AddPrompt(text string) {
	turnID := FormatThreadID(r.startedAt.Add(time.Duration(r.ordinal)*time.Second), r.ordinal)
	r.AddLine("event_msg", `{"type":"task_started","turn_id":%q}`, turnID)
	r.AddLine("turn_context", `{"turn_id":%q,"cwd":%s,"model":"gpt-6.3-astra"}`, turnID, Quote(r.Dir))
	r.AddMessage("user", text)
	r.AddItem(`{"type":"UserMessage","id":%q,"content":[{"type":"text","text":%s}]}`, r.newID(""), Quote(text))
}

// AddReply ends a turn.
func (r *Rollout) AddReply(text string) {
	r.AddItem(`{"type":"AgentMessage","id":%q,"content":[{"type":"Text","text":%s}],"phase":"final_answer"}`, r.newID("msg_"), Quote(text))
	r.AddMessage("assistant", text)
	r.AddUsage()
	r.AddLine("event_msg", `{"type":"task_complete","last_agent_message":%s}`, Quote(text))
}

// AddUsage appends a response of 100 input, 1000 cached and 50 output tokens, with the event that repeats it.
func (r *Rollout) AddUsage() {
	formatUsage := func(counts [3]int) string {
		return fmt.Sprintf(`{"input_tokens":%d,"cached_input_tokens":%d,"cache_write_input_tokens":0,"output_tokens":%d,"reasoning_output_tokens":0,"total_tokens":%d}`,
			counts[0], counts[1], counts[2], counts[0]+counts[2])
	}
	last := [3]int{1100, 1000, 50}
	for i, count := range last {
		r.total[i] += count
	}
	r.responseCount++
	r.AddLine("token_usage_record", `{"thread_id":%q,"response_id":%q,"model":"gpt-6.3-astra","usage":%s,"turn_token_usage":%s,"thread_token_usage":%[4]s}`,
		r.ThreadID, r.newID("resp_"), formatUsage(last), formatUsage(r.total))
	r.AddLine("event_msg", `{"type":"token_count","info":{"total_token_usage":%s,"last_token_usage":%s,"model_context_window":258400},"rate_limits":null}`,
		formatUsage(r.total), formatUsage(last))
}

// ResponseCount is how many responses the transcript has.
func (r *Rollout) ResponseCount() int { return r.responseCount }

// AddScript appends a script with its output. addItems appends the records of its nested calls.
func (r *Rollout) AddScript(code, status, output string, addItems func()) {
	callID := r.newID("call_")
	r.AddLine("response_item", `{"type":"custom_tool_call","status":"completed","call_id":%q,"name":"exec","input":%s}`, callID, Quote(code))
	r.AddUsage()
	addItems()
	r.AddLine("response_item", `{"type":"custom_tool_call_output","call_id":%q,"output":[{"type":"input_text","text":%s},{"type":"input_text","text":%s}]}`,
		callID, Quote(status+"\nWall time 0.1 seconds\nOutput:\n"), Quote(output))
}

// AddCommand appends a script that runs a shell command.
func (r *Rollout) AddCommand(callID, command, output string, exitCode int) {
	status := "completed"
	if exitCode != 0 {
		status = "failed"
	}
	scriptOutput := fmt.Sprintf(`{"chunk_id":"1","exit_code":%d,"output":%s}`, exitCode, Quote(output))
	r.AddScript("text(await tools.exec_command({cmd: "+Quote(command)+"}));", "Script completed", scriptOutput, func() {
		r.AddItem(`{"type":"CommandExecution","id":%q,"command":["/bin/bash","-lc",%s],"status":%q,"aggregated_output":%s,"exit_code":%d}`,
			callID, Quote(command), status, Quote(output), exitCode)
	})
}

// AddPatch appends a script that applies a patch. changes is the JSON object of its files.
func (r *Rollout) AddPatch(callID, patch, changes string) {
	r.AddScript("text(await tools.apply_patch("+Quote(patch)+"));", "Script completed", "{}", func() {
		r.AddItem(`{"type":"FileChange","id":%q,"changes":%s,"status":"completed","stdout":"Success.","stderr":""}`, callID, changes)
	})
}

// AddDeniedCommand appends a script whose command a hook has denied.
func (r *Rollout) AddDeniedCommand(command string) {
	r.AddScript("text(await tools.exec_command({cmd: "+Quote(command)+"}));", "Script failed", "Script error:\nCommand blocked by PreToolUse hook: denied", func() {})
}
