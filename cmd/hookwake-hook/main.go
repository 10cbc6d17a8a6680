// Command hookwake-hook is the command that a coding agent runs on each event. It masks the payload, writes it to the
// spool, starts the daemon if none runs, and exits 0.
//
// A coding agent takes exit status 2 as "block", so nothing here may end that way: not a flag, a panic or a fatal
// error of the runtime.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/version"
)

const usage = `hookwake-hook records one hook event of a coding agent, read as JSON from standard input.

  --explain    record nothing; print what the hooks make of a payload or a context
  --home DIR   use DIR in place of $HOOKWAKE_HOME
  --plugin     do nothing if the client's settings also run this command
  --source NAME the coding agent: claude-code (the default), codex or gemini
  --statusline record nothing; print the status line, after the output of --wrap COMMAND
  --version    print the version

Example:
  echo '{"tool_name":"Read","tool_input":{"file_path":".env"}}' | hookwake-hook --explain
`

// hookTimeout bounds a whole run, whatever the disk does, apart from the wait for a remote answer.
const hookTimeout = 10 * time.Second

func main() {
	debug.SetTraceback("crash") // a fatal error then ends by a signal
	dir, homeErr := home.Find()
	var explaining, plugin, statusLine bool
	var wrappedCommand, modCommand, sourceName string
	for args := os.Args[1:]; len(args) > 0; args = args[1:] {
		switch {
		case args[0] == "--explain":
			explaining = true
		case args[0] == "--statusline":
			statusLine = true
		case args[0] == "--wrap" && len(args) > 1:
			wrappedCommand = args[1]
			args = args[1:]
		case args[0] == "--mod" && len(args) > 1:
			modCommand = args[1]
			args = args[1:]
		case args[0] == "--source" && len(args) > 1:
			sourceName = args[1]
			args = args[1:]
		case args[0] == "--plugin":
			plugin = true
		case args[0] == "--home" && len(args) > 1:
			dir, homeErr = home.Resolve(args[1])
			args = args[1:]
		case args[0] == "--version":
			fmt.Println("hookwake-hook version", version.String())
			return
		case args[0] == "--help" || args[0] == "-h":
			fmt.Print(usage)
			return
		}
	}
	if explaining {
		os.Exit(runExplain(dir, sourceName))
	}
	if homeErr != nil {
		dir = os.DevNull // the guard still works where nothing can be recorded
	}
	defer func() {
		if cause := recover(); cause != nil {
			dir.LogHookError(fmt.Errorf("the hook panicked: %v", cause))
		}
	}()
	if statusLine {
		printStatusLine(dir, wrappedCommand)
		return
	}
	if modCommand != "" {
		if err := runModCommand(dir, modCommand); err != nil {
			dir.LogHookError(err)
			os.Exit(1)
		}
		return
	}
	timeout := time.AfterFunc(hookTimeout, func() {
		time.AfterFunc(time.Second, func() { os.Exit(0) })
		dir.LogHookError(errors.New("the hook gave up waiting for its input or the disk"))
		os.Exit(0)
	})
	var pending pendingRequest
	if err := handleHookEvent(dir, sourceName, plugin, &pending); err != nil {
		dir.LogHookError(err)
	}
	if pending.ID != "" && timeout.Stop() {
		if err := pending.waitForAnswer(); err != nil {
			dir.LogHookError(err)
		}
	}
}
