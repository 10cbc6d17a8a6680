package runner

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/workers/internal/git"
	"github.com/hookwake/hookwake/workers/internal/journal"
)

// sanitizeText masks secrets and replaces terminal control characters with spaces.
func sanitizeText(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, redact.Text(text))
}

func sanitizeLine(text string) string { return strings.Join(strings.Fields(sanitizeText(text)), " ") }

func formatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// isConcurrentChange reports whether another process changed a file or the branch during the run.
func isConcurrentChange(err error) bool {
	return errors.Is(err, journal.ErrChanged) || errors.Is(err, git.ErrConcurrentUpdate)
}

func isTransient(err error) bool {
	return isConcurrentChange(err) || errors.Is(err, git.ErrLocked) || errors.Is(err, ErrBusy)
}

// redactedError wraps every error of Run, Plan and Recover. The message can quote a git hook or a file, so it is
// masked.
type redactedError struct{ cause error }

func (e redactedError) Error() string        { return sanitizeText(e.cause.Error()) }
func (e redactedError) Unwrap() error        { return e.cause }
func (e redactedError) Is(target error) bool { return target == ErrBusy && isTransient(e.cause) }

func redactError(err error) error {
	if err == nil {
		return nil
	}
	return redactedError{err}
}
