package home

import (
	"os"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events/redact"
)

const (
	maxHookErrorLogSize = 64 << 10
	maxHookErrorSize    = 500
)

// HookErrorLog is where hooks, which must print nothing, record their errors for doctor.
func (d Dir) HookErrorLog() string { return d.Path("hook-problems.log") }

// LogHookError appends an error to the log. If that fails too, doctor finds the cause by running the hook.
func (d Dir) LogHookError(cause error) {
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if info, err := os.Stat(d.HookErrorLog()); err == nil && info.Size() > maxHookErrorLogSize {
		flags |= os.O_TRUNC
	}
	_ = d.Create()
	file, err := os.OpenFile(d.HookErrorLog(), flags, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	text := strings.ReplaceAll(redact.Text(cause.Error()), "\n", "; ")
	_, _ = file.WriteString(time.Now().UTC().Format(time.RFC3339) + " " + text[:min(len(text), maxHookErrorSize)] + "\n")
}

// ListHookErrors returns the errors that hooks have logged since the given time, oldest first.
func (d Dir) ListHookErrors(since time.Time) []string {
	log, _ := os.ReadFile(d.HookErrorLog())
	var messages []string
	for line := range strings.Lines(string(log)) {
		timestamp, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if at, err := time.Parse(time.RFC3339, timestamp); err == nil && at.After(since) {
			messages = append(messages, text)
		}
	}
	return messages
}
