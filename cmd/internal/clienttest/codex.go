package clienttest

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
)

// NewCodex returns Codex CLI, for `codex exec`. Each response reports 100 input, 1000 cached and 50 output tokens.
func NewCodex() HeadlessClient {
	return HeadlessClient{Variable: "HOOKWAKE_TEST_CODEX", Configure: configureCodex, Respond: respondToCodex}
}

// configureCodex passes the settings as arguments, so that config.toml has only what `hookwake install` wrote.
func configureCodex(options Options, url string) (args, env []string, err error) {
	args = []string{"exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "--sandbox", "workspace-write"}
	// The sandbox creates a .git directory in each writable root, and one in /tmp would change other tests' projects.
	args = append(args, "-c", "sandbox_workspace_write.exclude_slash_tmp=true")
	for _, setting := range []string{
		`model_provider="mock"`, "check_for_update_on_startup=false", "analytics.enabled=false", "feedback.enabled=false",
		"features.daemon_updates=false", "features.plugins=false", "features.apps=false",
		`model_providers.mock={name="mock", base_url="` + url + `/v1", wire_api="responses", env_key="MOCK_API_KEY", request_max_retries=0, stream_max_retries=0}`,
	} {
		args = append(args, "--config", setting)
	}
	return args, []string{"MOCK_API_KEY=" + dummyKey}, os.MkdirAll(filepath.Join(options.Home, ".codex"), 0o700)
}

// NewCodexCall returns a script that calls one of Codex's tools with a JavaScript expression.
func NewCodexCall(tool, argument string) ToolCall {
	return ToolCall{Name: "exec", Input: "text(await tools." + tool + "(" + argument + "));"}
}

// NewCodexShellCall returns a script that runs command.
func NewCodexShellCall(command string) ToolCall {
	return NewCodexCall("exec_command", "{cmd: "+strconv.Quote(command)+"}")
}

// NewCodexPatchCall returns a script that applies a patch with the given lines between its first and last.
func NewCodexPatchCall(lines string) ToolCall {
	return NewCodexCall("apply_patch", strconv.Quote("*** Begin Patch\n"+lines+"\n*** End Patch"))
}

// respondToCodex is the Responses API.
func respondToCodex(w http.ResponseWriter, r *http.Request, nextTurn func() (string, Turn)) {
	if r.Method != http.MethodPost || r.URL.Path != "/v1/responses" {
		http.NotFound(w, r)
		return
	}
	id, turn := nextTurn()
	if turn.ErrorStatus != 0 {
		w.WriteHeader(turn.ErrorStatus)
		_, _ = w.Write(encodeJSON(object{"error": object{"message": "Scripted failure"}}))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	sendEvent := func(kind string, event object) {
		event["type"] = kind
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encodeJSON(event))
	}
	sendEvent("response.created", object{"response": object{"id": "resp_" + id}})
	if turn.Text != "" {
		content := []object{{"type": "output_text", "text": turn.Text}}
		sendEvent("response.output_item.done", object{"item": object{"type": "message", "id": "msg_" + id, "role": "assistant", "content": content}})
	}
	for i, tool := range turn.Tools {
		callID := fmt.Sprintf("call_%s_%d", id, i)
		sendEvent("response.output_item.done", object{"item": object{"type": "custom_tool_call", "call_id": callID, "name": tool.Name, "input": tool.Input}})
	}
	usage := object{"input_tokens": 1100, "input_tokens_details": object{"cached_tokens": 1000}, "output_tokens": 50, "total_tokens": 1150}
	sendEvent("response.completed", object{"response": object{"id": "resp_" + id, "usage": usage}})
}
