package guard

import (
	"slices"
	"strings"
)

// Markers in predicted output for the secret that it holds. They follow the text through pipes, substitutions and
// variables, so that a secret which is only passed to a program does not stop the call. All are reported when printed.
const (
	envFileContent = "\x04" // also reported in any file, and in the arguments or input of most programs
	credentialText = "\x05" // the output of a command in credentialRules; also reported in any file
	secretVariable = "\x06" // the value of a variable that may come from a .env file or is named as a secret
	secretMarkers  = envFileContent + credentialText + secretVariable

	// environmentListing is the predicted output of env and printenv.
	environmentListing = unknown + "environment"
)

const (
	// envReaders only print what they read, so the use of their output decides whether they may read a .env file.
	envReaders = "cat grep egrep fgrep rg sed awk cut head tail"
	// textFilters print their input, or a transformation of it.
	textFilters = envReaders + " sort uniq tr tee tac nl rev fold column paste less more bat base64 base32 xxd od hexdump " +
		"strings jq yq gojq json.tool envsubst pv"
	// envLoaders put the text in their arguments into the environment, or only test it.
	envLoaders = "env export eval source . test ["
	// envRunners run a command with secrets added to its environment.
	envRunners = "dotenv dotenvx env-cmd doppler infisical railway aws-vault chamber direnv foreman honcho saml2aws"

	secretVariables = "*TOKEN *SECRET *SECRET_KEY* *PASSWORD *PASSWD *_PASS *PASSPHRASE *API_KEY *APIKEY *ACCESS_KEY *PRIVATE_KEY *_PAT"
	// publicVariables are not secret even if a .env file sets them.
	publicVariables = "*PORT *HOST *HOSTNAME *ENV *ENVIRONMENT *PATH *DIR *NAME *REGION *VERSION *LEVEL *MODE *PROFILE *USER " +
		"DEBUG CI TZ LANG TERM PIPESTATUS SECONDS BASE_URL *_BASE_URL APP_URL API_URL *PUBLIC*"
)

// secretSources names the origin of each marker, for the report.
type secretSources struct {
	envFile         string // the last .env file that was read
	hasManyEnvFiles bool   // and another was read before it
	loadedFile      string // the last .env file or runner that set variables
	credential      string // the last command that printed a credential
	variable        string // the last variable that was named as a secret
}

// checkPrinted reports the secrets in text that reaches the transcript.
func (sh *shell) checkPrinted(text string) {
	sh.checkStored(text)
	switch {
	case !strings.Contains(text, secretVariable):
	case sh.sources.loadedFile != "":
		sh.report(envFile, sh.sources.loadedFile+", loaded and then printed")
	default:
		sh.report(printCredential, sh.sources.variable)
	}
}

// checkStored reports the secrets in text that is written to a file.
func (sh *shell) checkStored(text string) {
	sh.checkPassed(text)
	if strings.Contains(text, credentialText) {
		sh.report(printCredential, sh.sources.credential)
	}
}

// checkPassed reports the secrets in text that is given to a program.
func (sh *shell) checkPassed(text string) {
	if strings.Contains(text, envFileContent) {
		sh.report(envFile, sh.sources.envFile)
	}
}

// checkSecretInput checks the secrets in the arguments and the input of c.
func (sh *shell) checkSecretInput(c command) {
	if inList(c.name, envLoaders) {
		return
	}
	for _, arg := range c.args {
		sh.checkPassed(arg)
	}
	if !inList(c.name, textFilters+" xargs read") && !hidesValues(c) {
		sh.checkPassed(c.stdin)
	}
}

// loadSecrets returns value as a variable holds it: the content of a .env file counts as loaded.
func (sh *shell) loadSecrets(value string) string {
	if strings.Contains(value, envFileContent) {
		sh.sources.loadedFile = sh.sources.envFile
	}
	return strings.ReplaceAll(value, envFileContent, secretVariable)
}

// markVariable returns the marker for a variable that the call has not assigned, or "" if it is not secret.
func (sh *shell) markVariable(name string) string {
	if matchAny(name, secretVariables) {
		sh.sources.variable = "$" + name
		return secretVariable
	}
	if sh.sources.loadedFile != "" && name == strings.ToUpper(name) && !matchAny(name, publicVariables) {
		return secretVariable
	}
	return ""
}

// listEnvironment predicts the output of a command that prints every variable.
func (sh *shell) listEnvironment() string {
	if sh.sources.loadedFile != "" {
		return environmentListing + secretVariable
	}
	return environmentListing
}

// predictSecrets returns the markers of the secrets that c prints.
func (sh *shell) predictSecrets(c command) string {
	if subcommand := findSubcommand(c, credentialRules[:]); subcommand != "" {
		sh.sources.credential = subcommand
		return credentialText
	}
	switch {
	case c.name == "printenv" && len(c.args) > 0:
		var markers string
		for _, name := range c.args {
			markers += extractMarkers(wordAt(sh.lookupVariable(name), 0))
		}
		return markers
	case !inList(c.name, textFilters) && !isInterpreter(c.name):
		return ""
	case strings.HasPrefix(c.stdin, environmentListing) && inList(c.name, "grep egrep rg") && !hidesValues(c):
		pattern := wordAt(parseArguments(c.args, "").operands, 0)
		if containsAny(strings.ToLower(pattern), "secret token password api_key") && !hasFlag(c.args, "-v") {
			sh.sources.variable = "variables that match " + pattern
			return secretVariable
		}
	}
	markers := extractMarkers(c.stdin)
	for _, arg := range c.args {
		markers += extractMarkers(sh.writtenFiles[sh.resolve(arg)])
	}
	return markers
}

// hidesValues reports whether c prints only counts, digests, or the names in NAME=value lines.
func hidesValues(c command) bool {
	switch c.name {
	case "wc", "sha1sum", "sha256sum", "shasum", "md5sum", "md5", "cksum":
		return true
	case "grep", "egrep", "fgrep", "rg":
		a := parseArguments(c.args, grepValueFlags)
		pattern := wordAt(a.operands, 0)
		return isQuietSearch(c.name, a) || a.has("-o --only-matching") && matchesOnlyNames(pattern)
	case "cut":
		a := parseArguments(c.args, "-d -f --delimiter --fields")
		return wordAt(a.values("-d --delimiter"), 0) == "=" && wordAt(a.values("-f --fields"), 0) == "1"
	case "awk":
		a := parseArguments(c.args, "-F")
		program := strings.ReplaceAll(wordAt(a.operands, 0), " ", "")
		return wordAt(a.values("-F"), 0) == "=" && strings.HasSuffix(program, "{print$1}") && strings.Count(program, "print") == 1
	case "sed":
		script := wordAt(parseArguments(c.args, "").operands, 0)
		return matchAny(script, "s/=.*") && inList(strings.Split(script, "/")[1], "=.* =.*$ =.+") && !strings.ContainsAny(script, `&\`)
	case "jq", "yq", "gojq":
		return slices.ContainsFunc(c.args, func(arg string) bool {
			return selectsOnlyKeys(arg) || matchAny(arg, ".metadata.name .items[].metadata.name")
		})
	}
	return false
}

// selectsOnlyKeys reports whether a jq filter ends in a step that prints the keys or the length of its input.
func selectsOnlyKeys(filter string) bool {
	lastStep := strings.TrimSpace(filter[strings.LastIndexByte(filter, '|')+1:])
	return inList(lastStep, "keys keys[] keys_unsorted keys_unsorted[] length")
}

// matchesOnlyNames reports whether a regular expression can match no part of the value in a NAME=value line.
func matchesOnlyNames(pattern string) bool {
	if strings.HasSuffix(pattern, "=") && !strings.ContainsAny(pattern, `.[\`) { // ^(DB_USER|DB_PASSWORD)=
		return true
	}
	excludesEquals := !strings.Contains(pattern, "[^") || strings.Contains(pattern, "=]") || strings.Contains(pattern, "[^=")
	return matchAny(pattern, "^[*] ^[*]* ^\\w*") && !strings.ContainsAny(pattern, ".|") && excludesEquals && !matchWildcard(pattern, "*]*=*[*")
}

// isQuietSearch reports whether a search prints no matching line.
func isQuietSearch(program string, a arguments) bool {
	return a.has("-q --quiet --silent -c --count -l --files-with-matches --files-without-match") || a.has("-L") && program != "rg"
}

func extractMarkers(text string) string {
	var markers string
	for _, marker := range [...]string{envFileContent, credentialText, secretVariable} {
		if strings.Contains(text, marker) {
			markers += marker
		}
	}
	return markers
}

func removeMarkers(text string) string {
	if !strings.ContainsAny(text, secretMarkers) {
		return text
	}
	return strings.NewReplacer(envFileContent, "", credentialText, "", secretVariable, "").Replace(text)
}

// emit checks the output of a command unless it is captured, and returns it.
func (sh *shell) emit(output string) string {
	if !sh.captured {
		sh.checkPrinted(output)
	}
	return output
}

// checkDeferringEnvFile runs check, and returns whether it read a .env file in place of reporting that.
func (sh *shell) checkDeferringEnvFile(check func()) bool {
	sh.defersEnvFile = true
	sh.readsEnvFile = false
	check()
	sh.defersEnvFile = false
	return sh.readsEnvFile
}

// loadEnvFile checks a file that the shell sources. A .env file is loaded without being shown, unless commands are traced.
func (sh *shell) loadEnvFile(name string) {
	if sh.checkDeferringEnvFile(func() { sh.checkAccess(name) }) || strings.Contains(sh.getKnownContent(name), envFileContent) {
		sh.sources.loadedFile = sh.sources.envFile
		if sh.tracing {
			sh.checkPrinted(secretVariable)
		}
	}
}
