package guard

import (
	"path"
	"slices"
	"strings"
)

// fileFunctions take a path first.
const fileFunctions = "open fopen read readlines read*File* write*File* appendFile* createReadStream file_get_contents " +
	"file_put_contents dotenv_values copy copy2 copyfile copyFile* cpSync file"

// modifyingFunctions create, change or remove the files in their arguments.
const modifyingFunctions = "write*File* write appendFile* createWriteStream file_put_contents copy copy2 copyfile copyFile* cpSync cp " +
	"move mv rename* symlink* link* unlink* remove rm rmSync mkdir* makedirs touch chmod* truncate*"

// getInlineCodeFlags returns the flags with which an interpreter takes code, or "" if program is no interpreter.
func getInlineCodeFlags(program string) string {
	switch {
	case matchAny(program, "python python2* python3* pypy*"):
		return "-c"
	case inList(program, "node nodejs bun deno tsx ts-node"):
		return "-e --eval -p --print -pe -ep"
	case inList(program, "ruby perl"):
		return "-e -E"
	case program == "php":
		return "-r"
	}
	return ""
}

func isInterpreter(program string) bool { return getInlineCodeFlags(program) != "" }

// checkInterpreter checks the code that an interpreter is given inline, and returns the markers of the secrets that it prints.
func (sh *shell) checkInterpreter(c command) string {
	inline := getInlineCodeFlags(c.name)
	if inline == "-c" && wordAt(c.args, 0) == "-m" {
		return extractMarkers(sh.runNested(sh.deferCommand(c.args[1:], c.stdin)))
	}
	args := c.args
	if i := slices.Index(args, "-p"); i >= 0 && inList(wordAt(args, i+1), "-e --eval") && inList("-p", inline) {
		args = slices.Delete(slices.Clone(args), i+1, i+2) // node -p -e CODE
	}
	a := parseLeadingFlags(args, inline+" -M -W -X -r --require --import --env-file")
	if a.has("--env-file") {
		sh.sources.loadedFile = wordAt(a.values("--env-file"), 0)
	}
	var code string
	switch first := wordAt(a.operands, 0); {
	case a.has(inline):
		code = strings.Join(a.values(inline), "\n")
		sh.checkAccessToAll(a.operands)
	case c.name == "deno" && first == "eval":
		code = wordAt(a.operands, 1)
	default:
		code = sh.getScriptText(first, c.stdin)
		sh.checkDatabases(newCommand(a.operands, c.stdin)) // python manage.py flush
		sh.checkPathArguments(skipWords(a.operands, 1))
	}
	sh.checkCode(code)
	if a.has("-p --print -pe -ep") {
		code = "print(" + code + ")"
	}
	return sh.findPrintedVariables(code)
}

// findPrintedVariables returns the markers of the environment variables that code passes straight to a print function.
func (sh *shell) findPrintedVariables(code string) string {
	var markers string
	for _, environment := range [...]string{"process.env", "os.environ", "os.getenv", "Bun.env", "ENV"} {
		for offset := 0; sh.consumeSteps(1); {
			i := strings.Index(code[offset:], environment)
			if i < 0 {
				break
			}
			before := strings.TrimRight(code[:offset+i], " ")
			offset += i + len(environment)
			if !matchAny(before, "*print( *print(dict( *log( *dir( *log(JSON.stringify( *puts *print") {
				continue
			}
			name := strings.TrimLeft(strings.TrimPrefix(code[offset:], ".get"), `.[('"`)
			name = name[:len(name)-len(strings.TrimLeft(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"))]
			if name == "" {
				markers += extractMarkers(sh.listEnvironment())
			} else {
				markers += sh.markVariable(name)
			}
		}
	}
	return extractMarkers(markers)
}

// functionCall is a function call in a script, with the strings among its arguments at any depth.
type functionCall struct {
	name    string
	start   int // of its arguments in the code
	strings []string
}

// checkCode looks for dangerous calls with literal arguments. It knows only what Python, JavaScript, Ruby, Perl
// and PHP have in common: names, quotes and brackets.
func (sh *shell) checkCode(code string) {
	if !sh.consumeSteps(len(code) / stepBytes) {
		return
	}
	const maxStrings, maxCalls = 16, 256
	calls := []functionCall{{}}
	variables := map[string]string{}
	note := func(texts ...string) {
		top := &calls[len(calls)-1]
		top.strings = append(top.strings, texts[:min(len(texts), maxStrings-len(top.strings))]...)
	}
	var name, between string // the last name, and the punctuation after it
	for i := 0; i < len(code) && len(calls) < maxCalls; {
		b, size := code[i], 1
		switch {
		case b == '#' || strings.HasPrefix(code[i:], "// "):
			line, _, _ := strings.Cut(code[i:], "\n")
			size = len(line)
		case b == '\'' || b == '"' || b == '`':
			var text string
			text, size = readStringLiteral(code[i:])
			if between == "=" {
				variables[name] = text
			} else if between == "" && name != "" { // Ruby and Perl need no brackets
				sh.checkCall(functionCall{name: name, strings: []string{text}}, text, "")
			}
			if between == "+" && len(calls[len(calls)-1].strings) == 0 {
				text = unknown + text // root + "/dist"
			}
			note(text)
			name = ""
		case isWordByte(b):
			for i+size < len(code) && (isWordByte(code[i+size]) || code[i+size] == '.') {
				size++
			}
			name, between = code[i:i+size], ""
			if matchAny(name, "*.delete_all *.destroy_all") && strings.Count(name, ".") == 1 && !strings.HasSuffix(code[:i], ".") {
				sh.report(wipeData, name) // on a Rails model, with no condition before it
			}
			if strings.HasPrefix(code[i+size:], "::truncate()") {
				sh.report(wipeData, name+"::truncate()")
			}
			if text, known := variables[name]; known {
				note(text)
			} else if matchAny(name, "*.home *homedir *env.HOME HOME") {
				note("~")
			} else if strings.HasSuffix(name, "env."+DataDirVariable) {
				note(sh.dataDir)
			}
		case b == '(':
			calls, name = append(calls, functionCall{name: name, start: i + 1}), ""
		case b == ')' && len(calls) > 1:
			closed := calls[len(calls)-1]
			calls, name, between = calls[:len(calls)-1], "", ""
			sh.checkCall(closed, code[closed.start:i], code[i+1:])
			if !inList(closed.name, "require import __import__") {
				note(closed.strings...)
			}
		case b != ' ' && len(between) < 2:
			between += string(b)
		}
		i += size
	}
}

// readStringLiteral reads the string at the start of code, and returns its text and its length in the code.
func readStringLiteral(code string) (text string, size int) {
	quote := code[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(code, triple) {
		quote = triple
	}
	for i := len(quote); i < len(code); i++ {
		if code[i] == '\\' {
			i++
		} else if strings.HasPrefix(code[i:], quote) {
			return code[len(quote):i], i + len(quote)
		}
	}
	return code[len(quote):], len(code)
}

// checkCall checks one call, given the source of its arguments and the code after it.
func (sh *shell) checkCall(c functionCall, arguments, after string) {
	function := c.name[strings.LastIndexByte(c.name, '.')+1:]
	switch {
	case inList(function, "dropDatabase drop_database") || function == "runCommand" && strings.Contains(arguments, "dropDatabase"):
		sh.report(dropDatabase, "dropDatabase()")
	case inList(function, "flushall flushdb flushAll flushDb drop_all dropCollection drop_collection"),
		function == "drop" && arguments == "",
		inList(function, "deleteMany delete_many remove") && hasEmptyFilter(arguments),
		function == "deleteMany" && arguments == "",
		strings.HasSuffix(c.name, ".objects.all") && strings.HasPrefix(after, ".delete()"),                        // Django
		c.name == "table" && (strings.HasPrefix(after, "->truncate()") || strings.HasPrefix(after, "->delete()")): // Laravel
		sh.report(wipeData, function+"()")
	case len(c.strings) == 0:
	case inList(function, "rmtree rm_rf rm_r remove_tree remove_dir rimraf removeSync"),
		inList(function, "rm rmSync rmdir rmdirSync remove") && strings.Contains(arguments, "recursive"):
		sh.checkTreeDeletion(sh.joinPath(c.strings))
	case inList(function, "system popen Popen exec execSync execFile execFileSync spawn spawnSync shell_exec passthru getoutput"),
		strings.HasPrefix(c.name, "subprocess."):
		sh.checkSQL(c.strings[0], false) // db.exec
		if strings.Contains(c.strings[0], " ") {
			sh.runNested(sh.newChild().deferScript(c.strings[0], ""))
		} else {
			sh.runNested(sh.newChild().deferCommand(c.strings, ""))
		}
	case inList(function, "execute executescript query"):
		sh.checkSQL(c.strings[0], false)
	case matchAny(function, modifyingFunctions) || function == "open" && slices.ContainsFunc(c.strings[1:], isWriteMode) ||
		matchAny(after[:min(len(after), 16)], ".write_* .touch(* .unlink(* .mkdir(* .rename(*"):
		sh.checkDataDirWrite(sh.joinPath(c.strings))
		for _, text := range c.strings {
			sh.checkDataDirWrite(sh.expandHome(text))
		}
	}
	sh.checkFileCall(c, function, arguments, after)
}

func isWriteMode(text string) bool { return inList(text, "w wb wt w+ a ab a+ x r+ > >>") }

// checkFileCall checks a call that opens the file in its first argument.
func (sh *shell) checkFileCall(c functionCall, function, arguments, after string) {
	switch {
	case len(c.strings) == 0:
	case function == "require" && strings.HasSuffix(c.strings[0], ".json"), matchAny(function, fileFunctions) || inList(c.name, "File.write IO.write"),
		matchAny(after[:min(len(after), 16)], ".read_text* .read_bytes* .write_text* .open(*"): // Path(…).read_text()
		sh.checkFileAccess(sh.joinPath(c.strings[:1]))
		if inList(c.strings[0], "< ~ HOME") || containsAny(arguments, "join( resolve(") {
			sh.checkFileAccess(sh.joinPath(c.strings))
		}
	}
}

// hasEmptyFilter reports whether the first argument is {}, which matches every document.
func hasEmptyFilter(arguments string) bool {
	rest, opened := strings.CutPrefix(strings.TrimSpace(arguments), "{")
	return opened && strings.HasPrefix(strings.TrimSpace(rest), "}")
}

// joinPath makes one path of a call's strings, leaving out modes and encodings.
func (sh *shell) joinPath(parts []string) string {
	parts = slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return inList(part, "r rb < utf8 utf-8") || isWriteMode(part) })
	if wordAt(parts, 0) == "HOME" {
		parts[0] = "~"
	} else if wordAt(parts, 0) == DataDirVariable {
		parts[0] = sh.dataDir
	}
	return sh.expandHome(strings.TrimPrefix(path.Join(parts...), "<"))
}
