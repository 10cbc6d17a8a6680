// Package desktop shows alerts as notifications, through notify-send on Linux and osascript on macOS.
package desktop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/hookwake/hookwake/notify"
)

// maxLength exceeds what any desktop displays.
const maxLength = 600

// Desktop is a [notify.Notifier].
type Desktop struct {
	goos    string
	timeout time.Duration
}

// New returns a notifier for the local desktop. On Linux, notify-send locates it by DBUS_SESSION_BUS_ADDRESS,
// XDG_RUNTIME_DIR or DISPLAY in the environment.
func New() *Desktop {
	return &Desktop{goos: runtime.GOOS, timeout: 10 * time.Second}
}

// Notify shows as much of m as fits one notification.
func (d *Desktop) Notify(ctx context.Context, m notify.Message) error {
	pages := m.Paginate(maxLength)
	if len(pages) == 0 {
		return notify.ErrEmpty
	}
	page := pages[0]
	title := cmp.Or(page.Title, "hookwake")
	page.Title = ""
	program, arguments := d.buildCommand(title, page.Text())

	timeoutCtx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	command := exec.CommandContext(timeoutCtx, program, arguments...)
	command.WaitDelay = time.Second // A D-Bus daemon that the program started may keep its output open.
	output, err := command.CombinedOutput()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case errors.Is(err, exec.ErrNotFound):
		return &notify.PermanentError{Reason: program + " is not on the PATH", Advice: "install it (on Linux it comes with libnotify), or switch desktop alerts off"}
	case ctx.Err() != nil:
		return ctx.Err()
	case timeoutCtx.Err() != nil:
		return fmt.Errorf("%s did not finish within %s", program, d.timeout)
	}
	return fmt.Errorf("%s: %w: %.200q", program, err, strings.TrimSpace(string(output)))
}

func (d *Desktop) buildCommand(title, body string) (program string, arguments []string) {
	if d.goos == "darwin" {
		// The script is constant. "hookwake" ends option parsing, so title and body are never read as options.
		return "osascript", []string{
			"-e", "on run argv",
			"-e", "display notification (item 3 of argv) with title (item 2 of argv)",
			"-e", "end run",
			"hookwake", title, body,
		}
	}
	// In the body, but not in the title, notify-send interprets C escapes and the desktop interprets markup.
	body = strings.NewReplacer(`\`, `\\`, "&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(body)
	return "notify-send", []string{"--app-name=hookwake", "--", title, body}
}
