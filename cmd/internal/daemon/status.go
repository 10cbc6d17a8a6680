package daemon

import (
	"context"
	"encoding/json"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/workers"
)

// statusWriter maintains the status file of this process.
type statusWriter struct {
	path   string
	mu     sync.Mutex
	status client.DaemonStatus
}

func newStatusWriter(options Options) *statusWriter {
	return &statusWriter{
		path: client.DaemonStatusPath(options.Home, options.Only),
		status: client.DaemonStatus{
			PID:             os.Getpid(),
			Background:      options.Background,
			DeadLetterCount: client.LastDeadLetterCount(options.Home),
			ComponentErrors: map[string]string{},
		},
	}
}

// resetErrors clears the component errors and records the running executable.
func (w *statusWriter) resetErrors(executable client.Executable) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.status.Executable = executable
	clear(w.status.ComponentErrors)
	w.writeFile()
}

// setComponentError records the error of component, or clears it if err is nil. It reports whether that was a change.
func (w *statusWriter) setComponentError(component string, err error) (changed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	message := ""
	if err != nil {
		message = redact.Text(err.Error())
	}
	if w.status.ComponentErrors[component] == message {
		return false
	}
	if message == "" {
		delete(w.status.ComponentErrors, component)
	} else {
		w.status.ComponentErrors[component] = message
	}
	w.writeFile()
	return true
}

func (w *statusWriter) updateDeadLetterCount(queues *workers.Queues) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	count, err := queues.CountDeadLetters(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && int(count) != w.status.DeadLetterCount {
		w.status.DeadLetterCount = int(count)
		w.writeFile()
	}
}

func (w *statusWriter) updateGoroutineCount() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.status.IdleGoroutineCount = runtime.NumGoroutine()
	w.writeFile()
}

// writeFile requires w.mu to be held.
func (w *statusWriter) writeFile() {
	data, _ := json.Marshal(w.status)
	_ = os.WriteFile(w.path, data, 0o600) // commands detect a full disk themselves
}
