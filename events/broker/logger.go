package broker

import (
	"fmt"
	"log/slog"
	"sync/atomic"
)

// serverLogger implements server.Logger. It forwards the server's warnings and errors.
type serverLogger struct {
	*slog.Logger
	fatalMessage atomic.Pointer[string]
}

func (*serverLogger) Noticef(string, ...any) {}
func (*serverLogger) Debugf(string, ...any)  {}
func (*serverLogger) Tracef(string, ...any)  {}

func (l *serverLogger) Warnf(format string, args ...any) {
	l.Warn("broker: " + fmt.Sprintf(format, args...))
}

func (l *serverLogger) Errorf(format string, args ...any) {
	l.Error("broker: " + fmt.Sprintf(format, args...))
}

func (l *serverLogger) Fatalf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	l.fatalMessage.Store(&message)
	l.Error("broker: " + message)
}
