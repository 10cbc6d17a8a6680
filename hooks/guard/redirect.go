package guard

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// redirectInput checks a redirection that reads, and returns the command's input after it.
func (sh *shell) redirectInput(r *syntax.Redirect, stdin string) string {
	switch r.Op {
	case syntax.RdrIn, syntax.RdrInOut:
		name := sh.expandWord(r.Word)
		if sh.checkDeferringEnvFile(func() { sh.checkAccess(name) }) {
			return unknown + envFileContent
		}
		return sh.getKnownContent(name)
	case syntax.WordHdoc:
		return sh.expandWord(r.Word) + "\n"
	case syntax.Hdoc, syntax.DashHdoc:
		if r.Hdoc == nil {
			return ""
		}
		if end := r.Word.Lit(); end == "" || strings.Contains(end, `\`) {
			return r.Hdoc.Lit() // a quoted end word turns expansion off
		}
		e := expansion{shell: sh}
		e.expandParts(r.Hdoc.Parts, inHeredoc)
		return strings.Join(e.finishField(), " ")
	}
	return stdin
}

func redirectsStdout(r *syntax.Redirect) bool {
	switch r.Op {
	case syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll:
		return r.N == nil || r.N.Value == "1"
	}
	return false
}

// redirectOutput checks a redirection that writes, and returns the output that is left for a pipe.
func (sh *shell) redirectOutput(r *syntax.Redirect, output string) string {
	switch r.Op {
	case syntax.RdrIn, syntax.RdrInOut, syntax.WordHdoc, syntax.Hdoc, syntax.DashHdoc, syntax.DplIn, syntax.DplOut:
		return output
	}
	name := sh.expandWord(r.Word)
	if r.N != nil && r.N.Value != "1" {
		sh.checkWrite(name, "")
		return output
	}
	if r.Op == syntax.AppOut || r.Op == syntax.AppAll {
		output = sh.getKnownContent(name) + "\n" + output
	}
	sh.checkWrite(name, output)
	return ""
}

// checkWrite checks that text may go into a file, and remembers it in case the file is run later in the line.
func (sh *shell) checkWrite(name, text string) {
	if name == "/dev/null" {
		return
	}
	sh.checkStored(text)
	if inList(name, "/dev/stdout /dev/stderr /dev/tty") {
		sh.checkPrinted(text)
	}
	sh.checkModification(name)
	sh.recordFileContent(name, text)
	if text != envTemplate || !sh.isNewFile(name) {
		sh.checkAccess(name)
	}
}

func (sh *shell) recordFileContent(name, text string) {
	if sh.writtenFiles == nil {
		sh.writtenFiles = map[string]string{}
	}
	sh.writtenFiles[sh.resolve(name)] = text
}

// getKnownContent is what is known of a file's text. The guard opens no script.
func (sh *shell) getKnownContent(name string) string {
	if isEnvTemplate(name) {
		return envTemplate
	}
	if text, known := sh.writtenFiles[sh.resolve(name)]; known {
		return text
	}
	return unknown
}
