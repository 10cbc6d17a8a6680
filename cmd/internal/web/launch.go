package web

import (
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// buildRedirectPage returns an HTML page that redirects to targetURL.
func buildRedirectPage(targetURL string) []byte {
	return fmt.Appendf(nil, `<!doctype html><meta name="color-scheme" content="light dark"><title>hookwake</title>`+
		`<meta http-equiv="refresh" content="0;url=%[1]s"><a href="%[1]s">Open hookwake</a>`, html.EscapeString(targetURL))
}

// Launch opens the page in the user's browser. Any local user can read a command line, so the browser gets the path of
// an owner-only file that redirects to the login URL. Launch blocks and keeps that file until ctx ends or the opener
// fails.
func (s *Server) Launch(ctx context.Context) error {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	} else if os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") == "" {
		return errors.New("there is no display")
	}
	path := s.home.Path("ui-" + s.auth.port + ".html")
	defer os.Remove(path)
	if err := errors.Join(s.home.Create(), os.WriteFile(path, buildRedirectPage(s.Link()), 0o600)); err != nil {
		return err
	}
	cmd := exec.Command(opener, path)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C must not close a browser that this started
	failed := make(chan error, 1)
	go func() {
		if err := cmd.Run(); err != nil {
			failed <- fmt.Errorf("%s: %w", opener, err)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}
