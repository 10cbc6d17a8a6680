package testenv

import (
	"bytes"
	"strings"
)

// TerminalVars are the variables that a hook gets from a client in a terminal.
func TerminalVars() []string {
	return []string{"CLAUDE_CODE_SESSION_ATTENDED=1", "CLAUDE_CODE_ENTRYPOINT=cli"}
}

// WaitingHook is a PermissionRequest hook that runs beside the test.
type WaitingHook struct {
	environment *Environment
	stdout      bytes.Buffer
	exited      chan struct{}
}

// RequestPermission starts the PermissionRequest hook for the call, and does not wait for it.
func (call ToolCall) RequestPermission() *WaitingHook {
	session := call.session
	env := session.environment
	hook := &WaitingHook{environment: env, exited: make(chan struct{})}
	cmd := env.NewCommand("hookwake-hook")
	cmd.Env = append(cmd.Env, session.HookVars...)
	cmd.Stdin = strings.NewReader(session.BuildPayload("PermissionRequest", Object{"tool_name": call.fields["tool_name"], "tool_input": call.fields["tool_input"]}))
	cmd.Stdout = &hook.stdout
	env.RequireNoError(cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(hook.exited)
	}()
	env.T.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-hook.exited
	})
	return hook
}

// Exited is closed once the hook has exited.
func (hook *WaitingHook) Exited() <-chan struct{} { return hook.exited }

// HasExited reports whether the hook has exited.
func (hook *WaitingHook) HasExited() bool {
	select {
	case <-hook.exited:
		return true
	default:
		return false
	}
}

// WaitForOutput waits until the hook has exited, and returns what it printed.
func (hook *WaitingHook) WaitForOutput() string {
	hook.environment.T.Helper()
	hook.environment.WaitUntil("the permission hook to exit", hook.HasExited)
	return hook.stdout.String()
}
