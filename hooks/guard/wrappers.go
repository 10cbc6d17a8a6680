package guard

import (
	"cmp"
	"slices"
	"strings"
)

const shells = "sh bash zsh dash ksh ash mksh fish csh tcsh"

// runners run the command that follows their own words. Which of their flags take a value is not known.
const runners = "npx,bunx,pnpx,uvx,uv run,uv tool run," +
	"poetry run,pipenv run,pdm run,hatch run,rye run,pipx run,pixi run,conda run,mamba run,micromamba run,bundle exec," +
	"rbenv exec,pyenv exec,asdf exec,mise exec,mise x,direnv exec *,dotenv run,dotenv,dotenvx run,env-cmd,cross-env," +
	"doppler run,op run,infisical run,railway run,heroku run,aws-vault exec *,devbox run,nix develop,nix shell," +
	"systemd-run,xvfb-run,proxychains,proxychains4,torsocks,firejail,unshare,nsenter,strace,ltrace,valgrind,arch," +
	"fakeroot,wsl,shx,volta run,fnm exec,nvm exec *,composer exec,spring,foreman run,honcho run,symfony,screen,watchexec," +
	"chamber exec,saml2aws exec,granted exec,aws-sso exec,pkgx,corepack"

// lookupSimpleWrapper describes a program that only runs another: the flags that take a value, and the operands of its own.
func lookupSimpleWrapper(name string) (valueFlags string, ownOperandCount int, ok bool) {
	switch name {
	case "builtin", "nohup", "setsid", "busybox", "unbuffer", "chronic", "noglob", "nocorrect":
		return "", 0, true
	case "exec":
		return "-a", 0, true
	case "time":
		return "-f -o --format --output", 0, true
	case "nice", "ionice":
		return "-n -c --adjustment --class --classdata", 0, true
	case "stdbuf":
		return "-i -o -e", 0, true
	case "caffeinate":
		return "-t -w", 0, true
	case "sshpass":
		return "-p -f -d -P", 0, true
	case "timeout":
		return "-s -k --signal --kill-after", 1, true
	case "taskset", "chrt", "chroot", "gosu", "su-exec":
		return "", 1, true
	}
	return "", 0, false
}

// checkWrappedCommand checks the command inside c, and reports whether c is one that runs another.
func (sh *shell) checkWrappedCommand(c command) (output string, wraps bool) {
	inner := sh.findInnerCommand(c)
	if inner == nil {
		return "", false
	}
	return sh.runNested(inner), true
}

// findInnerCommand returns the check of what c runs, or nil if it runs nothing.
func (sh *shell) findInnerCommand(c command) func() string {
	if valueFlags, ownOperandCount, ok := lookupSimpleWrapper(c.name); ok {
		return sh.deferCommand(skipWords(parseLeadingFlags(c.args, valueFlags).operands, ownOperandCount), c.stdin)
	}
	if inList(c.name, shells) {
		return sh.newChild().unwrapShell(c)
	}
	switch c.name {
	case "sudo", "doas", "pkexec", "run0":
		return sh.newChild().unwrapSudo(c)
	case "su", "runuser":
		a, root := parseArguments(c.args, "-c --command -u -s -g"), sh.newChild()
		root.privileged = true
		if a.has("-u") {
			return root.deferCommand(skipWords(parseLeadingFlags(c.args, "-u -g").operands, 0), c.stdin)
		}
		return root.deferScript(cmp.Or(wordAt(a.values("-c --command"), 0), c.stdin), c.stdin)
	case "env":
		a, child := parseLeadingFlags(c.args, "-u --unset -C --chdir -S --split-string"), sh.newChild()
		child.changeDir(wordAt(a.values("-C --chdir"), 0))
		if len(a.operands) == 0 && !a.has("-S --split-string") {
			return sh.listEnvironment
		}
		return child.deferCommand(slices.Concat(strings.Fields(wordAt(a.values("-S --split-string"), 0)), a.operands), c.stdin)
	case "command":
		a := parseLeadingFlags(c.args, "")
		if a.has("-v -V") {
			return func() string { return wordAt(a.operands, 0) }
		}
		return sh.deferCommand(a.operands, c.stdin)
	case "rtk":
		words := parseLeadingFlags(c.args, "").operands
		if inList(wordAt(words, 0), "proxy err test summary run") {
			return sh.deferCommandOrScript(skipWords(words, 1), c.stdin)
		} else if wordAt(words, 0) == "read" {
			words = append([]string{"cat"}, words[1:]...)
		}
		return sh.deferCommand(words, c.stdin)
	case "eval":
		return sh.deferScript(removeMarkers(sh.loadSecrets(strings.Join(c.args, " "))), c.stdin)
	case "source", ".":
		sh.loadEnvFile(wordAt(c.args, 0))
		return sh.deferScript(removeMarkers(sh.getScriptText(wordAt(c.args, 0), c.stdin)), "")
	case "trap":
		return sh.newChild().deferScript(wordAt(parseLeadingFlags(c.args, "").operands, 0), "")
	case "watch":
		// watch joins its arguments into a script unless it has -x. Quotes that it would lose show the intent, so both are checked.
		words := parseLeadingFlags(c.args, "-n --interval -q --equexit").operands
		return func() string {
			return sh.newChild().checkScript(strings.Join(words, " "), "") + sh.newChild().checkCommand(words, "")
		}
	case "pwsh", "powershell", "cmd":
		if i := slices.IndexFunc(c.args, func(arg string) bool { return inList(strings.ToLower(arg), "-c -command /c") }); i >= 0 {
			return sh.newChild().deferScript(strings.Join(c.args[i+1:], " "), c.stdin)
		}
	case "microk8s", "k3s", "k0s", "minikube", "colima", "lima":
		if i := slices.IndexFunc(c.args, func(arg string) bool { return inList(arg, "kubectl helm helm3 nerdctl") }); i >= 0 {
			return sh.deferCommand(slices.DeleteFunc(slices.Clone(c.args[i:]), func(arg string) bool { return arg == "--" }), c.stdin)
		}
	case "flock":
		words := skipWords(parseLeadingFlags(c.args, "-w --timeout -E").operands, 1)
		return sh.deferCommandOrScript(parseLeadingFlags(words, "").operands, c.stdin)
	case "script", "nix-shell":
		return sh.newChild().deferScript(wordAt(parseArguments(c.args, "-c --command --run").values("-c --command --run"), 0), "")
	case "concurrently":
		return func() string {
			for _, line := range parseArguments(c.args, "-n --names -c --prefix-colors -p --prefix").operands {
				sh.newChild().checkScript(line, "")
			}
			return unknown
		}
	case "xargs", "parallel":
		return sh.unwrapXargs(c)
	case "tmux":
		if matchAny(wordAt(c.args, 0), "new* neww split* send*") {
			sh.gitChanges.invalidate()
			words := parseLeadingFlags(c.args[1:], "-s -t -n -c -x -y -e").operands
			return sh.newChild().deferScript(strings.Join(slices.DeleteFunc(slices.Clone(words), isEnterKey), " "), "")
		}
	case "yarn", "pnpm", "bun", "npm":
		words := parseLeadingFlags(c.args, "-F --filter -C --dir --cwd --prefix --workspace").operands
		if wordAt(words, 0) == "workspace" {
			words = skipWords(words, 2)
		}
		if wordAt(words, 0) == "run" {
			words = words[1:]
		}
		if inList(wordAt(words, 0), "prisma sequelize sequelize-cli typeorm knex mikro-orm drizzle-kit supabase wrangler rimraf del-cli shx dotenv") || len(words) > 1 && isResourceProgram(words[0]) {
			return sh.deferCommand(slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "--" }), c.stdin)
		} else if inList(wordAt(words, 0), "exec dlx x") {
			return sh.unwrapRunner(command{"npx", words[1:], c.stdin}, "npx")
		}
	}
	if inner := sh.findRemoteCommand(c); inner != nil {
		return inner
	}
	for _, runner := range sh.options.Wrappers {
		if inner := sh.unwrapRunner(c, strings.Join(strings.Fields(runner), " ")); inner != nil {
			return inner
		}
	}
	for runner := range strings.SplitSeq(runners, ",") {
		if !strings.HasPrefix(c.name, runner[:1]) {
			continue
		}
		if inner := sh.unwrapRunner(c, runner); inner != nil {
			return inner
		}
	}
	return nil
}

func isEnterKey(word string) bool { return word == "Enter" || word == "C-m" }

func (sh *shell) unwrapSudo(c command) func() string {
	a := parseLeadingFlags(c.args, "-u -g -p -C -D -h -R -r -t -T -U --user --group --prompt --chdir --host")
	sh.privileged = true
	sh.changeDir(wordAt(a.values("-D --chdir"), 0))
	switch {
	case a.has("-l --list"):
		return sh.deferScript("", "")
	case a.has("-s -i --shell --login") && len(a.operands) == 0:
		return sh.deferScript(c.stdin, "")
	case a.has("-e --edit"):
		return sh.deferCommand(append([]string{"vi"}, a.operands...), "")
	}
	return sh.deferCommandOrScript(a.operands, c.stdin)
}

// unwrapRunner checks each index at which the runner's command may start: any word up to the first that cannot be
// a flag's value, and the word after "--".
func (sh *shell) unwrapRunner(c command, runner string) func() string {
	program, subcommands, _ := strings.Cut(runner, " ")
	if !c.matches(program) {
		return nil
	}
	words := c.args
	for word := range strings.FieldsSeq(subcommands) {
		if words = parseLeadingFlags(words, "").operands; len(words) == 0 || !matchWildcard(words[0], word) {
			return nil
		}
		words = words[1:]
	}
	if inList(c.name, envRunners) && findSubcommand(c, credentialRules[:]) != "" {
		return nil
	}
	return func() (output string) {
		if inList(c.name, envRunners) {
			sh.sources.loadedFile = "the variables from " + c.name
		}
		separatorIndex := slices.Index(words, "--")
		for i, word := range words {
			if isFlag(word) {
				continue
			}
			if strings.Contains(word, " ") && inList(wordAt(words, i-1), "-c --call --command") {
				sh.newChild().checkScript(word, c.stdin)
			}
			output = sh.newChild().deferCommand(words[i:], c.stdin)()
			if previous := wordAt(words, i-1); !isFlag(previous) || previous == "--" || !sh.consumeSteps(1) {
				if i < separatorIndex {
					sh.newChild().deferCommand(words[separatorIndex+1:], c.stdin)()
				}
				break
			}
		}
		return output
	}
}
