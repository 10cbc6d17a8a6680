package guard

import (
	"cmp"
	"encoding/base64"
	"path"
	"strings"
)

// predictOutput is what is known of a command's output. It lets the guard follow text down a pipe or into a substitution.
func (sh *shell) predictOutput(c command) string {
	a := parseArguments(c.args, "")
	first := wordAt(a.operands, 0)
	switch c.name {
	case "echo":
		words := c.args
		for inList(wordAt(words, 0), "-e -n -E -ne -en") {
			words = words[1:]
		}
		return strings.ReplaceAll(strings.Join(words, " "), `\n`, "\n") + "\n"
	case "printf":
		return sh.formatPrintf(parseLeadingFlags(c.args, "").operands)
	case "cat":
		if len(a.operands) == 0 || first == "-" {
			return c.stdin
		}
		var texts []string
		for _, name := range a.operands {
			if text := sh.getKnownContent(name); sh.consumeSteps(len(text) / stepBytes) {
				texts = append(texts, text)
			}
		}
		return strings.Join(texts, "\n")
	case "grep", "egrep", "sed", "sort", "uniq", "head", "tail", "tee", "tr", "tac", "envsubst", "pv":
		if isEnvTemplate(wordAt(a.operands, len(a.operands)-1)) {
			return envTemplate
		}
		return cmp.Or(c.stdin, unknown)
	case "base64":
		if text, err := base64.StdEncoding.DecodeString(strings.TrimSpace(c.stdin)); err == nil && a.has("-d -D --decode") {
			return string(text)
		}
	case "ls":
		if a.has("-d") || strings.Contains(first, "*") {
			return strings.Join(a.operands, "\n")
		}
		return "./" + unknown
	case "printenv", "set":
		if len(a.operands) == 0 {
			return sh.listEnvironment()
		}
	case "kubectl", "oc":
		if first == "get" && (c.has("name") || c.has("-oname")) {
			return wordAt(a.operands, 1) + "/" + unknown
		}
	case "pwd":
		return sh.dir
	case "whoami":
		return path.Base(sh.home)
	case "mktemp":
		return predictTemporaryPath(c)
	case "dirname":
		if strings.ContainsAny(first, unknown+unset) && !strings.Contains(first, "/") {
			return unknown
		}
		return path.Dir(first)
	case "basename":
		return path.Base(first)
	case "realpath", "readlink":
		return sh.resolve(first)
	case "which":
		return "/usr/bin/" + first
	case "git":
		if c.matches("git rev-parse --show-toplevel") {
			root, _ := sh.findWorkTree(sh.dir)
			return cmp.Or(root, sh.project)
		}
	case "redis-cli", "valkey-cli":
		if c.has("--scan") || c.has("KEYS") || c.has("keys") {
			return keyListing
		}
	case "true", "false", ":", "exit", "sleep", "mkdir":
		return ""
	}
	return unknown + "\n"
}

func predictTemporaryPath(c command) string {
	a := parseArguments(c.args, "-p")
	if template := wordAt(a.operands, 0); template != "" && !a.has("-t -p --tmpdir") {
		return template
	}
	return cmp.Or(wordAt(a.values("-p --tmpdir"), 0), "/tmp") + "/tmp." + unknown
}

// formatPrintf puts each argument in place of a verb, and repeats the format while arguments are left.
func (sh *shell) formatPrintf(args []string) string {
	format, args := interpretEscapes(wordAt(args, 0)), skipWords(args, 1)
	var output strings.Builder
	for sh.consumeSteps(1 + len(format)/stepBytes) {
		pieces := strings.Split(format, "%")
		output.WriteString(pieces[0])
		for _, piece := range pieces[1:] {
			output.WriteString(wordAt(args, 0) + piece[min(1, len(piece)):])
			args = skipWords(args, 1)
		}
		if len(args) == 0 || len(pieces) == 1 {
			break
		}
	}
	return strings.ReplaceAll(output.String(), "\x00", "\n")
}
