package testenv

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
)

// Object is a JSON object built by a test.
type Object = map[string]any

// Session is a simulated client. It writes a transcript and calls the hook as Claude Code does, but runs no tool.
type Session struct {
	ID, Dir, TranscriptPath string
	Model                   string
	HookVars                []string      // additional environment variables of the hook process
	HooksDisabled           bool          // only write the transcript, as before hookwake was installed
	TokensPerMessage        events.Tokens // token usage of each assistant message
	Clock                   time.Time     // if set, the timestamp of the last record; each record advances it by 7 s

	TotalTokens events.Tokens // sum over all assistant messages so far
	HookCount   int           // number of hook invocations so far

	environment *Environment
	parentUUID  any
	agentID     string
}

// NewID returns a random UUID.
func NewID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	b[6] = b[6]&0x0f | 0x40 // version 4
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// TranscriptsDir returns the directory of the client's transcripts.
func (env *Environment) TranscriptsDir() string {
	return filepath.Join(env.UserHome, ".claude", "projects")
}

// NewSession returns a session that has not started, in dir or by default in the environment's project directory.
func (env *Environment) NewSession(dir ...string) *Session {
	session := &Session{
		ID: NewID(), Dir: append(dir, env.ProjectDir)[0], Model: "claude-sonnet-4-5", environment: env,
		TokensPerMessage: events.Tokens{Input: 10, Output: 50, CacheCreation: 200, CacheRead: 1000},
	}
	session.TranscriptPath = filepath.Join(env.TranscriptsDir(), strings.ReplaceAll(session.Dir, "/", "-"), session.ID+".jsonl")
	return session
}

// Fork returns a new session whose transcript begins as a copy of this one's.
func (session *Session) Fork() *Session {
	history, err := os.ReadFile(session.TranscriptPath)
	session.environment.RequireNoError(err)
	fork := session.environment.NewSession(session.Dir)
	fork.HooksDisabled = session.HooksDisabled
	fork.parentUUID = session.parentUUID
	session.environment.WriteFile(fork.TranscriptPath, string(history))
	return fork
}

// BuildPayload returns the JSON that the client writes to a hook's stdin for event.
func (session *Session) BuildPayload(event string, fields Object) string {
	payload := Object{"session_id": session.ID, "transcript_path": session.TranscriptPath, "cwd": session.Dir, "hook_event_name": event}
	maps.Copy(payload, fields)
	if session.agentID != "" {
		payload["agent_id"] = session.agentID
		payload["agent_type"] = "Explore"
	}
	data, err := json.Marshal(payload)
	session.environment.RequireNoError(err)
	return string(data) + "\n"
}

// FireHook runs the hook for event and returns its stdout. The test fails on a non-zero exit code or any output on
// stderr.
func (session *Session) FireHook(event string, fields Object) string {
	session.environment.T.Helper()
	if session.HooksDisabled {
		return ""
	}
	session.HookCount++
	result := session.environment.RunHook(session.BuildPayload(event, fields), append([]string{"CLAUDE_PROJECT_DIR=" + session.Dir}, session.HookVars...)...)
	if result.ExitCode != 0 || result.Stderr != "" {
		session.environment.T.Fatalf("%s hook: got %+v, expected exit code 0 and empty stderr", event, result)
	}
	return result.Stdout
}

// AppendRecord appends a conversation record to the transcript.
func (session *Session) AppendRecord(kind string, fields Object) {
	session.environment.T.Helper()
	timestamp := time.Now()
	if !session.Clock.IsZero() {
		session.Clock = session.Clock.Add(7 * time.Second)
		timestamp = session.Clock
	}
	record := Object{
		"type": kind, "uuid": NewID(), "parentUuid": session.parentUUID, "sessionId": session.ID, "cwd": session.Dir, "isSidechain": session.agentID != "",
		"gitBranch": "main", "timestamp": timestamp.UTC().Format("2006-01-02T15:04:05.000Z"),
	}
	path := session.TranscriptPath
	if session.agentID != "" {
		record["agentId"] = session.agentID
		path = session.getAgentFilePath(".jsonl")
	}
	maps.Copy(record, fields)
	session.parentUUID = record["uuid"]
	line, err := json.Marshal(record)
	session.environment.RequireNoError(errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	session.environment.RequireNoError(err)
	_, err = file.Write(append(line, '\n'))
	session.environment.RequireNoError(errors.Join(err, file.Close()))
}

func (session *Session) getAgentFilePath(suffix string) string {
	return filepath.Join(filepath.Dir(session.TranscriptPath), session.ID, "subagents", "agent-"+session.agentID+suffix)
}

func (session *Session) appendUserMessage(content any) {
	session.AppendRecord("user", Object{"message": Object{"role": "user", "content": content}})
}

func (session *Session) appendAssistantMessage(block Object) {
	usage := session.TokensPerMessage
	session.TotalTokens = session.TotalTokens.AddScaled(usage, 1)
	session.AppendRecord("assistant", Object{"message": Object{
		"id": "msg_" + rand.Text(), "role": "assistant", "model": session.Model, "content": []Object{block},
		"usage": Object{"input_tokens": usage.Input, "output_tokens": usage.Output, "cache_creation_input_tokens": usage.CacheCreation, "cache_read_input_tokens": usage.CacheRead},
	}})
}

// Start fires SessionStart and returns the hook's stdout.
func (session *Session) Start() string {
	return session.FireHook("SessionStart", Object{"source": "startup"})
}

// SubmitPrompt fires UserPromptSubmit and appends the user message.
func (session *Session) SubmitPrompt(text string) {
	session.FireHook("UserPromptSubmit", Object{"prompt": text})
	session.appendUserMessage(text)
}

// AppendText appends an assistant text message without ending the turn.
func (session *Session) AppendText(text string) {
	session.appendAssistantMessage(Object{"type": "text", "text": text})
}

// FinishTurn appends an assistant text message and fires Stop.
func (session *Session) FinishTurn(text string) {
	session.AppendText(text)
	session.FireHook("Stop", Object{"last_assistant_message": text, "stop_hook_active": false, "background_tasks": []Object{}})
}

// End fires SessionEnd.
func (session *Session) End() { session.FireHook("SessionEnd", Object{"reason": "other"}) }

// RunSingleTurn simulates a complete session with one turn.
func (session *Session) RunSingleTurn(prompt, reply string) *Session {
	session.environment.T.Helper()
	session.Start()
	session.SubmitPrompt(prompt)
	session.FinishTurn(reply)
	session.End()
	return session
}

// ToolCall is a tool call in progress.
type ToolCall struct {
	HookOutput string // stdout of the PreToolUse hook
	session    *Session
	fields     Object
}

// BeginToolCall appends a tool_use block and fires PreToolUse.
func (session *Session) BeginToolCall(tool string, input Object) ToolCall {
	fields := Object{"tool_name": tool, "tool_input": input, "tool_use_id": "toolu_" + rand.Text()}
	session.appendAssistantMessage(Object{"type": "tool_use", "id": fields["tool_use_id"], "name": tool, "input": input})
	return ToolCall{session.FireHook("PreToolUse", fields), session, fields}
}

// Succeed ends the call with a result.
func (call ToolCall) Succeed(output string) {
	call.fields["tool_response"] = Object{"stdout": output, "stderr": ""}
	call.session.FireHook("PostToolUse", call.fields)
	call.appendResult(output, false)
}

// Fail ends the call with an error.
func (call ToolCall) Fail(message string) {
	call.fields["error"] = message
	call.session.FireHook("PostToolUseFailure", call.fields)
	call.appendResult(message, true)
}

// Deny appends the error result of a call that was not executed. It fires no hook.
func (call ToolCall) Deny(message string) { call.appendResult(message, true) }

func (call ToolCall) appendResult(text string, failed bool) {
	call.session.appendUserMessage([]Object{{"type": "tool_result", "tool_use_id": call.fields["tool_use_id"], "content": text, "is_error": failed}})
}

// SimulateBash simulates a successful shell call. The command is not executed.
func (session *Session) SimulateBash(command, output string) {
	session.BeginToolCall("Bash", Object{"command": command}).Succeed(output)
}

// EditFile simulates an Edit or Write call and writes content to the project file name.
func (session *Session) EditFile(name, content string) {
	path := filepath.Join(session.Dir, name)
	tool := "Write"
	input := Object{"file_path": path, "content": content}
	if old, err := os.ReadFile(path); err == nil {
		tool = "Edit"
		input = Object{"file_path": path, "old_string": string(old), "new_string": content}
	}
	call := session.BeginToolCall(tool, input)
	session.environment.RequireNoError(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
	call.Succeed("The file has been updated.")
}

// RunSubagent simulates a subagent. Records appended during work go to its transcript; work returns its final message.
func (session *Session) RunSubagent(task string, work func() (report string)) {
	call := session.BeginToolCall("Agent", Object{"description": task, "prompt": task, "subagent_type": "Explore"})
	parent := session.parentUUID
	session.agentID = "a" + strings.ToLower(rand.Text()[:8])
	session.parentUUID = nil
	session.environment.WriteFile(session.getAgentFilePath(".meta.json"), fmt.Sprintf(`{"agentType":"Explore","toolUseId":%q}`, call.fields["tool_use_id"]))
	session.appendUserMessage(task)
	report := work()
	session.AppendText(report)
	session.FireHook("SubagentStop", Object{"last_assistant_message": report})
	session.agentID = ""
	session.parentUUID = parent
	call.Succeed(report)
}
