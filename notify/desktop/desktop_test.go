package desktop

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/notify"
)

// installProgram makes script the only program on the PATH, and returns its path.
func installProgram(t *testing.T, name, script string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(path))
	return path
}

func TestNotify_PassesTextAsArguments(t *testing.T) {
	m := notify.Message{Title: `-e "$(a)"`, Body: `--help <b>&\074` + "\x00\""}
	for _, test := range []struct {
		goos, program  string
		expectedSuffix []string
	}{
		{"linux", "notify-send", []string{"--", m.Title, `--help &lt;b&gt;&amp;\\074 "`}},
		{"darwin", "osascript", []string{"end run", "hookwake", m.Title, `--help <b>&\074 "`}},
	} {
		path := installProgram(t, test.program, `printf '%s\n' "$@" > "$0.arguments"`)
		d := New()
		d.goos = test.goos
		if err := d.Notify(t.Context(), m); err != nil {
			t.Fatal(err)
		}
		written, _ := os.ReadFile(path + ".arguments")
		arguments := strings.Split(strings.TrimSpace(string(written)), "\n")
		if !slices.Equal(arguments[max(0, len(arguments)-len(test.expectedSuffix)):], test.expectedSuffix) {
			t.Errorf("%s got %q", test.program, arguments)
		}
	}
}

func TestNotify_ClassifiesFailures(t *testing.T) {
	for _, test := range []struct {
		program, script, expectedText string
		timeout                       time.Duration
		permanent                     bool
	}{
		{"other", "", "libnotify", time.Minute, true},
		{"notify-send", "echo no bus >&2; exit 1", "no bus", time.Minute, false},
		{"notify-send", "exec /bin/sleep 60", "did not finish", 50 * time.Millisecond, false},
	} {
		installProgram(t, test.program, test.script)
		err := (&Desktop{goos: "linux", timeout: test.timeout}).Notify(t.Context(), notify.Message{Title: "Hello"})
		if _, permanent := errors.AsType[*notify.PermanentError](err); permanent != test.permanent || !strings.Contains(fmt.Sprint(err), test.expectedText) {
			t.Errorf("%q: got %v", test.script, err)
		}
	}
}
