package guard

import (
	"path"
	"slices"
	"strings"
)

const (
	// metadataPrograms never show or change what is in the files that they name.
	metadataPrograms = "echo printf : true false ls eza exa lsd tree stat file du df wc touch mkdir rmdir chmod chown chgrp basename " +
		"dirname realpath readlink which type whereis locate mdfind lsof getfacl lsattr man history sha1sum sha256sum " +
		"sha512sum shasum md5sum md5 cksum ssh-add ssh-keygen ssh-copy-id ssh-keyscan sftp security keytool mkcert virtualenv venv " +
		"tr mktemp pkill pgrep direnv inotifywait fswatch conda mamba micromamba cloc tokei scc"
	// metadataVerbs make any program one of those.
	metadataVerbs = "venv activate search status propset ignore track untrack ls help"
	// contentPrograms show, change or remove every file that they name.
	contentPrograms = "cat tac nl head tail less more most bat batcat view vi vim nvim nano emacs ed code open xdg-open strings " +
		"xxd od hexdump hd base64 base32 sort uniq cut paste column fold fmt rev pr expand diff sdiff cmp comm join iconv " +
		"zcat gzip bzip2 xz zstd 7z split pv dos2unix shred truncate sudoedit colordiff delta difft vimdiff icdiff " +
		"pygmentize highlight glow xclip wl-copy json.tool jless fx gron dasel hexyl lz4 brotli uuencode subl micro hx"
	// uploadCommands copy the files that they name to another machine.
	uploadCommands = "aws s3 cp,aws s3 mv,aws s3 sync,gsutil cp,gsutil mv,gsutil rsync,gcloud storage cp,gcloud compute scp," +
		"az storage upload*,azcopy copy,rclone copy*,rclone move*,rclone sync,rclone cat,s3cmd put,s5cmd cp,mc cp," +
		"gh gist create,gh release upload,gh release create,glab snippet create,croc send,wormhole send"
	// uploadValueFlags take a pattern of files to leave out, a key to log in with, or a description.
	uploadValueFlags = "-x --exclude --ssh-key-file -t --title --notes --desc --description"
	grepValueFlags   = "-e -f -m -A -B -C -g --regexp --file --max-count --include --exclude --exclude-dir --glob --iglob " +
		"--type --type-not --context --ignore --ignore-file --ignore-dir --max-depth --depth --after-context " +
		"--before-context --exclude-from --max-columns --max-filesize --threads --replace --sort --sortr --encoding"
	rsyncValueFlags = "-e --rsh -f --filter --exclude --include --exclude-from --files-from"
	// configurationFlagParts are parts of the names of flags whose file a program uses or skips, and does not show.
	configurationFlagParts = "env key cert config cred identity ssl tls ignore exclude secret watch include pattern filter grep search " +
		"name title body message mode home match skip query label"
)

// checkFiles finds the files that a command reads or changes, as opposed to those that it only names.
func (sh *shell) checkFiles(c command) {
	switch c.name {
	case "grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "ugrep":
		sh.checkSearch(c)
	case "sed":
		a := parseArguments(c.args, "-e -f --expression --file")
		if a.has("-i") && wordAt(a.operands, 0) == "" {
			a.operands = skipWords(a.operands, 1) // BSD's sed -i ''
		}
		sh.checkOperandsAfterProgram(a, "-e -f --expression --file")
		if editsInPlace(c) {
			for _, name := range a.operands {
				sh.checkModification(name)
			}
		}
	case "awk", "mawk", "nawk":
		a := parseArguments(c.args, "-F -v -f")
		sh.checkCode(wordAt(a.operands, 0))
		sh.checkOperandsAfterProgram(a, "-f")
		if editsInPlace(c) {
			sh.checkModification(wordAt(a.operands, len(a.operands)-1))
		}
	case "jq", "yq", "gojq":
		a := parseArguments(c.args, "-f --from-file --arg --argjson --slurpfile --rawfile --indent -I -o -p")
		// The value of --arg, and yq's verb, take the position of the filter.
		skipped := len(a.values("--arg --argjson --slurpfile --rawfile"))
		if a.has("--slurpfile --rawfile") {
			sh.checkAccessToAll(a.operands[:min(skipped, len(a.operands))])
		}
		if inList(wordAt(a.operands, 0), "e eval ea eval-all") {
			skipped++
		}
		a.operands = skipWords(a.operands, skipped)
		if c.name == "jq" && !a.has("-f --from-file -R --raw-input") && inList(wordAt(a.operands, 0), "keys keys[] keys_unsorted") {
			sh.checkCustomPathsOf(a.operands[1:])
			return
		}
		sh.checkOperandsAfterProgram(a, "-f --from-file")
	case "cp", "mv", "install", "ln", "rsync", "scp":
		sh.checkCopy(c)
	case "rm", "unlink", "trash": // removing a link does not affect its target
		for _, name := range parseArguments(c.args, "").operands {
			if file := sh.resolve(name); sh.isTemporary(file, sh.home) && sh.classifyName(file) == credentials && sh.isFixture(file) {
				sh.checkCustomPaths(file, false)
			} else {
				sh.checkSecretPath(file, true)
			}
			sh.checkModification(name)
		}
	case "tar":
		sh.checkArchive(c)
	case "zip":
		for _, arg := range c.args {
			if arg == "-x" || arg == "--exclude" {
				break
			} else if !isFlag(arg) {
				sh.checkAccess(arg)
			}
		}
	case "tee", "sponge":
		for _, name := range parseArguments(c.args, "").operands {
			sh.checkWrite(name, c.stdin)
		}
	case "dd", "dcfldd", "dc3dd":
		for _, arg := range c.args {
			if key, name, _ := strings.Cut(arg, "="); key == "if" {
				sh.checkAccess(name)
			} else if key == "of" {
				sh.checkWrite(name, unknown)
			}
		}
	case "curl", "wget", "http", "xh":
		sh.checkTransfer(c)
	case "openssl":
		shows := inList(wordAt(c.args, 0), "rsa ec dsa pkey pkcs8 pkcs12 enc base64 asn1parse") &&
			(!hasAny(c.args, "-pubout -noout -out -pubin -nokeys") || hasAny(c.args, "-text") && !hasAny(c.args, "-pubin"))
		if shows {
			sh.checkAccess(wordAt(parseArguments(c.args, "-in").values("-in"), 0))
		}
	default:
		switch {
		case inList(c.name, "diff colordiff"):
			sh.checkAccessToAll(parseArguments(c.args, "-x --exclude").operands)
		case findMatchingPattern(c, uploadCommands) != "":
			sh.checkUpload(c)
		case inList(c.name, contentPrograms):
			sh.checkAccessToAll(parseArguments(c.args, "--exclude").operands)
		case !inList(c.name, metadataPrograms) && !inList(wordAt(c.args, 0), metadataVerbs):
			sh.checkPathArguments(c.args)
		}
	}
}

func editsInPlace(c command) bool {
	return c.name == "sed" && parseArguments(c.args, "-e -f").has("-i --in-place") || c.name == "awk" && slices.Contains(c.args, "inplace")
}

func (sh *shell) checkAccessToAll(names []string) {
	for _, name := range names {
		sh.checkAccess(name)
	}
}

// checkCustomPathsOf is for files that a command reads without showing their values.
func (sh *shell) checkCustomPathsOf(names []string) {
	for _, name := range names {
		sh.checkCustomPaths(sh.resolve(name), false)
	}
}

// checkOperandsAfterProgram is for commands whose first operand is a pattern or program, unless one of the flags gives it.
func (sh *shell) checkOperandsAfterProgram(a arguments, flags string) {
	if !a.has(flags) {
		a.operands = skipWords(a.operands, 1)
	}
	sh.checkAccessToAll(a.operands)
	sh.checkAccessToAll(a.values("-f --file"))
}

// checkPathArguments is for programs that the guard does not know. Their arguments may be any text, so only plain paths count.
func (sh *shell) checkPathArguments(args []string) {
	for i, arg := range args {
		previous := wordAt(args, i-1)
		if isFlag(arg) || strings.ContainsAny(arg, " \n:=") || arg == ".*" || // more often a regular expression than a glob
			isFlag(previous) && (containsAny(previous, configurationFlagParts) || inList(previous, "-i -k -e -m -t -x -b")) {
			continue
		}
		// app.key or import.meta.env may be a setting's name, and a program that is given a key file mostly uses it.
		if matchAny(path.Base(arg), "*.key *.pem *.p12 *.pfx *.jks *.keystore *.p8 *.json kubeconfig *.env") && path.Base(arg) != ".env" {
			sh.checkCustomPaths(sh.resolve(arg), false)
		} else {
			sh.checkAccess(arg)
		}
	}
}

func (sh *shell) checkSearch(c command) {
	valueFlags := grepValueFlags
	switch c.name {
	case "rg":
		valueFlags += " -t -T -r -M -j -d -E --color"
	case "ag":
		valueFlags += " -G"
	default:
		valueFlags += " -d -D"
	}
	a := parseArguments(c.args, valueFlags)
	if a.has("--files") {
		return
	}
	if isQuietSearch(c.name, a) {
		sh.checkCustomPathsOf(a.operands)
		return
	}
	sh.checkOperandsAfterProgram(a, "-e -f --regexp --file")
	for _, glob := range a.values("--include -g --glob --iglob") {
		sh.checkGlobAccess(glob)
	}
}

// checkGlobAccess checks a search's filter on file names, such as *.{ts,env}.
func (sh *shell) checkGlobAccess(glob string) {
	if strings.HasPrefix(glob, "!") || len(glob) > maxPath {
		return
	}
	before, rest, _ := strings.Cut(glob, "{")
	members, after, _ := strings.Cut(rest, "}")
	for member := range strings.SplitSeq(members, ",") {
		sh.checkFileAccess(before + member + after)
	}
}

func (sh *shell) checkUpload(c command) {
	a := parseArguments(c.args, uploadValueFlags)
	if a.has("--dryrun --dry-run") {
		return
	}
	for _, name := range a.operands {
		if !strings.ContainsAny(name, " \n") { // a sentence may end in .env
			sh.checkAccess(name)
		}
	}
}

func (sh *shell) checkArchive(c command) {
	a := parseArguments(c.args, "-C --directory --exclude -X --exclude-from")
	if a.has("--list") || matchAny(wordAt(c.args, 0), "t*f -t*") {
		return
	}
	sh = sh.newChild()
	sh.changeDir(wordAt(a.values("-C --directory"), 0))
	sh.checkAccessToAll(a.operands)
	if a.has("-x --extract") || strings.HasPrefix(wordAt(c.args, 0), "x") {
		sh.checkDataDirWrite(".")
	} else if i := slices.IndexFunc(c.args, func(arg string) bool { return matchAny(arg, "c*f -*f --file") }); i >= 0 {
		sh.checkDataDirWrite(wordAt(c.args, i+1))
	}
}

// checkTransfer finds the files that an HTTP client sends or saves to.
func (sh *shell) checkTransfer(c command) {
	const fileFlags = "-T --upload-file --post-file --body-file"
	outputFlags := "-o --output"
	if c.name == "wget" {
		outputFlags = "-O --output-document"
	}
	a := parseArguments(c.args, fileFlags+" -d -F -H -u --user -X "+outputFlags)
	sh.checkAccessToAll(a.values(fileFlags))
	for _, name := range a.values(outputFlags) {
		sh.checkWrite(name, unknown)
	}
	for i, arg := range c.args {
		if inList(wordAt(c.args, i-1), "-u --user") {
			continue
		}
		if name, local := strings.CutPrefix(arg, "file://"); local {
			sh.checkAccess(name)
		} else if i := strings.IndexAny(arg, "@<"); i >= 0 && !strings.ContainsAny(arg[:i], " :{") &&
			!strings.Contains(strings.TrimSuffix(strings.TrimPrefix(arg[:i], "--form="), "="), "=") { // email=a@b names no file
			name, _, _ = strings.Cut(arg[i+1:], ";")
			sh.checkAccess(sh.expandHome(name))
		}
	}
}

// expandHome expands a leading ~ or $HOME in a path that no shell has seen.
func (sh *shell) expandHome(name string) string {
	first, _, _ := strings.Cut(name, "/")
	if inList(first, "~ $HOME ${HOME}") {
		return sh.home + name[len(first):]
	}
	return name
}
