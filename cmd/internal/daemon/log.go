package daemon

import (
	"io"
	"log/slog"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/hookwake/hookwake/cmd/internal/client"
)

const maxLogMegabytes = 2

// openLog returns a logger for the log file of the home, which is rotated with one backup. An externally supervised
// process logs only to stderr, because several can share the home.
func openLog(options Options) (logger *slog.Logger, closeLog func()) {
	if len(options.Only) > 0 {
		return client.NewLogger(os.Stderr), func() {}
	}
	file := &lumberjack.Logger{Filename: options.Home.Log(), MaxSize: maxLogMegabytes, MaxBackups: 1}
	closeLog = func() { _ = file.Close() }
	crashFile, err := os.OpenFile(options.Home.Log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		defer crashFile.Close()
		// A detached daemon's stderr is /dev/null, where the runtime's reports of crashes and data races would be lost.
		if options.Background {
			if err := unix.Dup2(int(crashFile.Fd()), unix.Stderr); err == nil {
				return client.NewLogger(file), closeLog
			}
		}
		_ = debug.SetCrashOutput(crashFile, debug.CrashOptions{})
	}
	return client.NewLogger(io.MultiWriter(file, os.Stderr)), closeLog
}
