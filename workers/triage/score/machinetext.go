package score

import "strings"

// isMachineText reports whether a line looks like a program's output or source that was pasted without a fence.
func isMachineText(text string) bool {
	if text == "" {
		return false
	}
	first, rest, _ := strings.Cut(text, " ")
	switch first {
	case "$", "%", "❯", "➜", "+", "+++", "@@", "//", "/*", "/**", "Traceback", "Uncaught", "⎿", "│", "✓", "✗", "✕", "×", "●":
		return true
	case "npm", "yarn", "pnpm":
		return hasAnyPrefix(rest, "ERR", "WARN", "warn ", "error ", "notice ")
	case "at":
		return strings.HasSuffix(rest, ")") && strings.Contains(rest, ":")
	case "File":
		return strings.HasPrefix(rest, `"`)
	case "error:", "warning:", "fatal:", "panic:", "hint:", "remote:", "Error:", "Warning:", "[error]", "[warn]", "[info]":
		return true
	}
	switch strings.Trim(first, "[]:") {
	case "ERROR", "WARN", "WARNING", "INFO", "DEBUG", "TRACE", "FATAL", "FAIL", "FAILED", "PASS", "LOG":
		return true
	}
	if strings.HasSuffix(first, "Error:") || strings.HasSuffix(first, "Exception:") || isLogPrefix(first) {
		return true
	}
	switch text[len(text)-1] {
	case '{', '}':
		return true
	case ';':
		return strings.ContainsAny(text, "=(")
	}
	return text[0] == '{' || hasAnyPrefix(first, "level=", "time=", "error[")
}

// isLogPrefix reports whether word can start a log line: a date, a time, or a source position such as main.go:12:3.
func isLogPrefix(word string) bool {
	word = strings.TrimPrefix(word, "[")
	if len(word) >= 8 && isDigit(word[0]) && (word[4] == '-' || word[4] == '/') && word[7] == word[4] {
		return !strings.HasSuffix(word, ":")
	}
	before, after, found := strings.Cut(word, ":")
	return found && after != "" && isDigit(after[0]) && !strings.Contains(before, "`") && (strings.Contains(after, ":") || strings.Contains(before, "."))
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}
