package guard

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Markers that represent, in expanded words, what cannot be known without running the command.
const (
	unknown     = "\x01"            // some text, such as a program's output
	unset       = "\x02"            // a variable that the line has not set, which may well be empty
	subtree     = "\x03"            // as a part of a path: any directories below, as find walks them
	envTemplate = unknown + unknown // the text of .env.example or an equivalent
)

// quoting is the quoting context of a part of a word.
type quoting int

const (
	unquoted quoting = iota
	inQuotes
	inHeredoc
)

// expansion builds the fields of one word. The library's own expander is not used because it links os/user.
type expansion struct {
	*shell
	split   bool // whether unquoted values break into fields
	fields  []string
	current []byte
	started bool
}

// expandFields expands words as a command's arguments. Globs stay as they are written.
func (sh *shell) expandFields(words []*syntax.Word) []string {
	var fields []string
	for _, word := range words {
		if word == nil {
			continue
		}
		braced := *word
		if hasFewBraces(word) {
			syntax.SplitBraces(&braced)
		}
		for _, parts := range sh.expandBraces(braced.Parts) {
			e := expansion{shell: sh, split: true}
			e.expandParts(parts, unquoted)
			fields = append(fields, e.finishField()...)
		}
	}
	return fields
}

func hasFewBraces(word *syntax.Word) bool {
	const maxBraces = 64
	count := 0
	for _, part := range word.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			count += strings.Count(literal.Value, "{")
		}
	}
	return 0 < count && count <= maxBraces
}

// expandWord expands a word that is never split, such as an assigned value.
func (sh *shell) expandWord(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	e := expansion{shell: sh}
	e.expandParts(word.Parts, unquoted)
	return strings.Join(e.finishField(), " ")
}

// expandBraces expands {a,b}. The first member of a range such as {1..500} represents the range.
func (sh *shell) expandBraces(parts []syntax.WordPart) [][]syntax.WordPart {
	if !sh.consumeSteps(1) {
		return nil
	}
	for i, part := range parts {
		braces, ok := part.(*syntax.BraceExp)
		if !ok {
			continue
		}
		var all [][]syntax.WordPart
		for _, member := range braces.Elems {
			all = append(all, sh.expandBraces(slices.Concat(parts[:i], member.Parts, parts[i+1:]))...)
			if braces.Sequence || !sh.consumeSteps(len(parts)/16) {
				break
			}
		}
		return all
	}
	return [][]syntax.WordPart{parts}
}

func (e *expansion) add(text string) {
	if e.consumeSteps(len(text) / stepBytes) {
		e.current, e.started = append(e.current, text...), true
	}
}

func (e *expansion) finishField() []string {
	if e.started && e.consumeSteps(min(len(e.fields), 1)) {
		e.fields = append(e.fields, string(e.current))
	}
	e.current, e.started = e.current[:0], false
	return e.fields
}

// addValues adds the result of a substitution. Each member of an array starts a field.
func (e *expansion) addValues(where quoting, values ...string) {
	if where == unquoted && e.split {
		values = strings.Fields(strings.Join(values, " "))
	}
	for i, value := range values {
		if i > 0 {
			e.finishField()
		}
		e.add(value)
	}
}

func (e *expansion) expandParts(expandParts []syntax.WordPart, where quoting) {
	for i, part := range expandParts {
		if !e.consumeSteps(min(i, 1)) {
			return
		}
		switch p := part.(type) {
		case *syntax.Lit:
			text := p.Value
			if where == unquoted && !e.started && strings.HasPrefix(text, "~") {
				text = e.expandTilde(text)
			} else if where == unquoted && strings.Contains(text, "=~/") { // of=~/disk.img
				text = strings.Replace(text, "=~", "="+wordAt(e.lookupVariable("HOME"), 0), 1)
			}
			if text != "" {
				e.add(unescape(text, where))
			}
		case *syntax.SglQuoted:
			if p.Dollar {
				e.add(interpretEscapes(p.Value))
			} else {
				e.add(p.Value)
			}
		case *syntax.DblQuoted:
			e.started = e.started || len(p.Parts) == 0
			e.expandParts(p.Parts, inQuotes)
		case *syntax.ParamExp:
			e.addValues(where, e.expandParameter(p)...)
		case *syntax.CmdSubst:
			e.addValues(where, cmp.Or(strings.TrimRight(e.newCapturedChild().checkStatements(p.Stmts, ""), "\n"), unknown))
		case *syntax.ProcSubst:
			name := "/dev/fd/" + strconv.Itoa(e.steps)
			e.recordFileContent(name, e.newCapturedChild().checkStatements(p.Stmts, ""))
			e.add(name)
		case *syntax.ExtGlob:
			if p.Op == syntax.GlobExcept || p.Op == syntax.GlobZeroOrMore {
				e.add("*")
			} else {
				e.add(p.Pattern.Value)
			}
		default:
			e.forEachWord(part, func(string) {})
			e.add(unknown)
		}
	}
}

// expandTilde expands ~, ~+ and ~user at the start of a word.
func (sh *shell) expandTilde(word string) string {
	user, _, _ := strings.Cut(word, "/")
	rest := word[len(user):]
	switch user {
	case "~":
		return wordAt(sh.lookupVariable("HOME"), 0) + rest
	case "~+":
		return sh.dir + rest
	case "~" + path.Base(sh.home):
		return sh.home + rest
	}
	return "/home/" + word[1:]
}

func unescape(text string, where quoting) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var plain []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			if next := text[i+1]; where == unquoted || strings.IndexByte("$`\\", next) >= 0 || where == inQuotes && next == '"' {
				i++
			}
		}
		plain = append(plain, text[i])
	}
	return string(plain)
}

// interpretEscapes reads \n, \x2f and similar forms, as $'…' and printf do.
func interpretEscapes(text string) string {
	var plain strings.Builder
	for text != "" {
		char, _, rest, err := strconv.UnquoteChar(text, '\'')
		if err != nil {
			char, rest = rune(text[0]), text[1:]
		}
		plain.WriteRune(char)
		text = rest
	}
	return plain.String()
}
