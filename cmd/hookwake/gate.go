package main

import (
	"encoding/json"
	"io"
	"os"
	"runtime/debug"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookwake/hookwake/cmd/internal/home"
)

const (
	maxGateInputBytes = 64 << 20
	gateTimeout       = 2 * time.Second
	// exitStatusBlock makes Claude Code block the action and show the hook's stderr.
	exitStatusBlock exitStatus = 2
)

// runGate runs a blocking hook. It blocks only if check returns a reason: an error, a panic or a timeout allows the
// action.
func (a *app) runGate(check func(dir home.Dir, payload []byte) (blockReason string)) error {
	debug.SetTraceback("crash") // a fatal error would otherwise exit 2
	result := make(chan string, 1)
	go func() {
		defer close(result)
		defer func() { _ = recover() }()
		dir, err := a.resolveHome()
		if err != nil {
			return
		}
		input := transform.NewReader(io.LimitReader(os.Stdin, maxGateInputBytes), unicode.UTF8BOM.NewDecoder())
		var payload json.RawMessage
		if err := json.NewDecoder(input).Decode(&payload); err != nil {
			return
		}
		result <- check(dir, payload)
	}()
	select {
	case blockReason := <-result:
		if blockReason != "" {
			a.printNote("%s", blockReason)
			return exitStatusBlock
		}
	case <-time.After(gateTimeout):
	}
	return nil
}
