package client

import (
	"io"
	"log/slog"

	"github.com/hookwake/hookwake/events/redact"
)

// NewLogger returns a text logger that masks secrets.
func NewLogger(output io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(redactingWriter{output}, nil))
}

// redactingWriter masks secrets in log lines, in case an error message contains one.
type redactingWriter struct{ io.Writer }

func (w redactingWriter) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.Writer, redact.Text(string(line)))
	return len(line), err
}
