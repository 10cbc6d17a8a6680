package guard

import (
	"errors"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	_ "github.com/hookwake/hookwake/hooks/guard/internal/stackgrowth" // the parser recurses deeply
)

var errTooDeep = errors.New("nested too deeply")

// depthLimitedReader fails once its caller has recursed too far. The parser has no limit of its own, and a stack
// overflow would end the hook with the exit code that blocks the call.
type depthLimitedReader struct{ text *strings.Reader }

func (r depthLimitedReader) Read(buffer []byte) (int, error) {
	var frame [1]uintptr
	if r.text.Size() > int64(len(buffer)) && runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, errTooDeep
	}
	return r.text.Read(buffer)
}

func parseShell(text string, options ...syntax.ParserOption) (*syntax.File, error) {
	return syntax.NewParser(options...).Parse(depthLimitedReader{strings.NewReader(text)}, "")
}

// checkScript checks shell source in this shell and returns what is known of its output.
func (sh *shell) checkScript(text, stdin string) string {
	if len(text) > maxCommand {
		sh.report(unreadable, "over 512 KiB")
		return ""
	}
	if text == "" || !sh.consumeSteps(1+len(text)/stepBytes) {
		return ""
	}
	text = strings.ToValidUTF8(text, "?")
	file, err := parseShell(text)
	if err != nil && !errors.Is(err, errTooDeep) {
		file, err = parseLeniently(text, err)
	}
	switch {
	case errors.Is(err, errTooDeep):
		sh.report(unreadable, err.Error())
	case err != nil:
		sh.checkFragments(text)
	default:
		return sh.checkStatements(file.Stmts, stdin)
	}
	return unknown
}

// parseLeniently reads what Bash's grammar rejected: a here-document with no end, zsh, or a line that was cut off.
func parseLeniently(text string, cause error) (*syntax.File, error) {
	if _, word, unclosed := strings.Cut(cause.Error(), "unclosed here-document "); unclosed {
		text += "\n" + strings.Trim(word, "`'\"") + "\n"
	}
	if file, err := parseShell(text, syntax.Variant(syntax.LangZsh)); err == nil {
		return file, nil
	}
	const maxRepairs = 8
	return parseShell(text, syntax.RecoverErrors(maxRepairs))
}

// checkFragments checks text that no grammar accepts, piece by piece, since a shell runs the lines before a syntax error.
func (sh *shell) checkFragments(text string) {
	for line := range strings.Lines(text) {
		if !sh.consumeSteps(1) {
			return
		}
		if file, err := parseShell(line); err == nil {
			sh.checkStatements(file.Stmts, "")
			continue
		}
		for piece := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";&|()`", r) }) {
			words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(piece))
			for len(words) > 0 && syntax.IsKeyword(words[0]) {
				words = words[1:]
			}
			if file, err := parseShell(strings.Join(words, " ")); sh.consumeSteps(1) && err == nil {
				sh.checkStatements(file.Stmts, "")
			}
			if !sh.consumeSteps(0) {
				return
			}
		}
	}
}
