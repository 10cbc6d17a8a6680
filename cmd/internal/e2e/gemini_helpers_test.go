package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
)

// geminiSession writes a transcript and runs the hook in the order in which Gemini CLI does.
type geminiSession struct {
	env           *testenv.Environment
	id, dir, path string
	age           time.Duration // of its lines
}

func newGeminiSession(env *testenv.Environment, dir string, age time.Duration) *geminiSession {
	s := &geminiSession{env: env, id: testenv.NewID(), dir: dir, age: age}
	dataDir := filepath.Join(env.UserHome, ".gemini", "tmp", "shop")
	s.path = filepath.Join(dataDir, "chats", "session-2027-01-06T10-00-"+s.id[:8]+".jsonl")
	env.WriteFile(filepath.Join(dataDir, ".project_root"), dir)
	env.WriteFile(filepath.Join(env.UserHome, ".gemini", "projects.json"), s.encode(object{"projects": object{dir: "shop"}}))
	env.WriteFile(s.path, s.encode(object{"sessionId": s.id, "projectHash": "00", "startTime": s.formatTime(), "kind": "main"})+"\n")
	return s
}

func computeGeminiTokens(responseCount int64) events.Tokens {
	return events.Tokens{}.AddScaled(events.Tokens{Input: 100, CacheRead: 1000, Output: 50}, responseCount)
}

func (s *geminiSession) encode(value object) string {
	encoded, err := json.Marshal(value)
	s.env.RequireNoError(err)
	return string(encoded)
}

func (s *geminiSession) formatTime() string {
	return time.Now().Add(-s.age).UTC().Format("2006-01-02T15:04:05.000Z")
}

func (s *geminiSession) appendLine(line object) {
	file, err := os.OpenFile(s.path, os.O_APPEND|os.O_WRONLY, 0)
	s.env.RequireNoError(err)
	defer file.Close()
	_, err = file.WriteString(s.encode(line) + "\n")
	s.env.RequireNoError(err)
}

func (s *geminiSession) appendMessage(messageType, content string) (message object) {
	message = object{"id": testenv.NewID(), "timestamp": s.formatTime(), "type": messageType, "content": content}
	if messageType == "gemini" {
		message["model"] = "gemini-2.5-pro"
		message["tokens"] = object{"input": 1100, "cached": 1000, "output": 30, "thoughts": 20}
	}
	s.appendLine(message)
	s.appendLine(object{"$set": object{"lastUpdated": s.formatTime()}})
	return message
}

// fireHook returns the hook's output. The test's process stands for Gemini CLI's.
func (s *geminiSession) fireHook(event string, fields object) string {
	payload := object{"session_id": s.id, "transcript_path": s.path, "cwd": s.dir, "hook_event_name": event}
	maps.Copy(payload, fields)
	cmd := s.env.NewCommand("hookwake-hook", "--source", "gemini")
	cmd.Env = append(cmd.Env, "GEMINI_PROJECT_DIR="+s.dir)
	return s.env.RunCommand(cmd, s.encode(payload)).Stdout
}

func (s *geminiSession) submitPrompt(prompt string) {
	s.fireHook("BeforeAgent", object{"prompt": prompt})
	s.appendMessage("user", prompt)
}

func (s *geminiSession) finishTurn(reply, reportedReply string) {
	s.appendMessage("gemini", reply)
	s.fireHook("AfterAgent", object{"prompt_response": reportedReply})
}

// geminiCall is a call with the response that made it.
type geminiCall struct {
	session         *geminiSession
	message, record object
}

// scheduleCalls writes a response with a call of tool for each input.
func (s *geminiSession) scheduleCalls(tool string, inputs ...object) (calls []geminiCall) {
	message := s.appendMessage("gemini", "")
	var records []object
	for _, input := range inputs {
		records = append(records, object{"id": testenv.NewID(), "name": tool, "args": input, "status": "scheduled"})
		calls = append(calls, geminiCall{s, message, records[len(records)-1]})
	}
	message["toolCalls"] = records
	s.appendLine(message)
	return calls
}

func (c geminiCall) fireBeforeHook() string {
	return c.session.fireHook("BeforeTool", object{"tool_name": c.record["name"], "tool_input": c.record["args"]})
}

func (c geminiCall) succeed(output string, display any) {
	c.session.fireHook("AfterTool", object{
		"tool_name": c.record["name"], "tool_input": c.record["args"], "tool_response": object{"llmContent": output, "returnDisplay": display},
	})
	c.record["resultDisplay"] = display
	c.appendResult("success", object{"output": output})
}

func (c geminiCall) appendResult(status string, response object) {
	time.Sleep(2 * time.Millisecond) // the timestamp has only milliseconds, and must follow the hook's
	maps.Copy(c.record, object{"status": status, "timestamp": c.session.formatTime(), "result": []object{{"functionResponse": object{"response": response}}}})
	c.session.appendLine(c.message)
}
