package guard

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// These tables are in lower case, as are the paths compared with them: macOS opens .ENV as .env.
const (
	// credentialFiles are the last parts of paths.
	credentialFiles = ".aws/credentials .aws/sso/cache .aws/cli/cache .boto .s3cfg .config/gcloud/credentials.db " +
		".config/gcloud/access_tokens.db .config/gcloud/legacy_credentials application_default_credentials.json " +
		".azure/accesstokens.json .azure/msal_token_cache.json .azure/msal_token_cache.bin .azure/credentials " +
		".azure/service_principal_entries.json .kube/config .docker/config.json .config/containers/auth.json " +
		".config/doctl/config.yaml .config/hcloud/cli.toml .config/rclone/rclone.conf .fly/config.yml .vault-token " +
		".terraform.d/credentials.tfrc.json .terraformrc .pulumi/credentials.json .databrickscfg .wrangler/config/default.toml " +
		".git-credentials .config/git/credentials .config/gh/hosts.yml .config/hub .config/glab-cli/config.yml .netrc _netrc " +
		".pypirc .config/pypoetry/auth.toml .cargo/credentials .cargo/credentials.toml .gem/credentials " +
		".local/share/gem/credentials .composer/auth.json .config/composer/auth.json .m2/settings.xml " +
		".m2/settings-security.xml .nuget/nuget/nuget.config .cache/huggingface/token .huggingface/token " +
		".config/op/config .pgpass .my.cnf .mylogin.cnf .claude/.credentials.json .codex/auth.json etc/shadow etc/gshadow " +
		".config/helm/registry/config.json .config/netlify/config.json preferences/netlify/config.json .netlify/config.json " +
		".railway/config.json configstore/firebase-tools.json .config/stripe/config.toml .aliyun/config.json " +
		".config/scw/config.yaml .config/linode-cli openstack/clouds.yaml .kaggle/kaggle.json .hex/hex.config " +
		"sops/age/keys.txt github-copilot/apps.json github-copilot/hosts.json .cloudflared/cert.pem .config/argocd/config " +
		".config/tea/config.yml .snowsql/config .snowflake/connections.toml .passwd-s3fs .sentryclirc .dockercfg " +
		"rancher/k3s/k3s.yaml rancher/rke2/rke2.yaml etc/kubernetes/admin.conf serviceaccount/token library/keychains"
	// loginFiles are what tools call the file with their login, in a settings directory of their own in the home directory.
	loginFiles = "credentials credentials.toml credentials.yml credentials.yaml credentials.db .credentials .credentials.json " +
		"auth.json auth.toml token token.json tokens.json access-token access_token oauth_creds.json"
	settingsDirs = "/.*/ /library/application*support/*/ /library/preferences/*/"
	// thirdPartyDirs hold other people's packages and texts, whose file names say nothing about secrets.
	thirdPartyDirs = "/node_modules/ /site-packages/ /locales/ /i18n/"
	// credentialDirs hold those files, so reading one whole reads them.
	credentialDirs = ".aws .azure .kube .docker .config/gcloud .config/gh"
	// packageManagerConfigs hold tokens in the home directory, and mostly settings elsewhere.
	packageManagerConfigs = ".npmrc .yarnrc.yml .bunfig.toml gradle.properties"
	templateWords         = "example sample template tmpl tpl"
	envTemplateWords      = templateWords + " dist default defaults schema skel"
	publicSSHFiles        = "*.pub config* known_hosts* authorized_keys* allowed_signers *.conf *.md *.sock environment rc"
	publicPEMNames        = "*cert* *crt* *chain* *pub* *csr* *bundle* *dhparam* *crl* ca.* ca-* ca_* *-ca.* *_ca.* *root* *intermediate* *issuer*"
)

// checkAccess checks that a file, or a directory with all in it, may be read or changed.
func (sh *shell) checkAccess(name string) { sh.checkPathAndTarget(name, true) }

// checkFileAccess is checkAccess for a command that does not look inside directories.
func (sh *shell) checkFileAccess(name string) { sh.checkPathAndTarget(name, false) }

// checkPathAndTarget checks a path both as it is written and where its links lead.
func (sh *shell) checkPathAndTarget(name string, directories bool) {
	written := sh.resolve(name)
	if name == "" || sh.isAllowed(written) {
		return
	}
	sh.checkSecretPath(written, directories)
	if target := sh.resolveSymlinks(written); target != written {
		sh.checkSecretPath(target, directories)
	}
	if strings.HasSuffix(written, "*") && !sh.remote { // keys/* may match a key with any name
		const maxMatches = 32
		matches, _ := filepath.Glob(written) // a malformed glob matches nothing
		for _, match := range matches[:min(len(matches), maxMatches)] {
			if rule := sh.classifyContent(match); rule != "" && !sh.isAllowed(match) {
				sh.report(rule, match)
			}
		}
	}
}

func (sh *shell) checkSecretPath(file string, directories bool) {
	if !sh.consumeSteps(1) || sh.isAllowed(file) {
		return
	}
	sh.checkCustomPaths(file, false)
	rule := sh.findSecretRule(file)
	if rule == "" && directories {
		rule = sh.findDirectoryRule(file)
	}
	switch {
	case rule == "", rule == envFile && sh.isFixture(file), rule == credentials && sh.isOwnFixture(file):
	case rule == envFile && sh.defersEnvFile:
		sh.readsEnvFile = true
		sh.sources.hasManyEnvFiles = sh.sources.hasManyEnvFiles || sh.sources.envFile != "" && sh.sources.envFile != file
		sh.sources.envFile = file
	default:
		sh.report(rule, file)
	}
}

// findSecretRule names the rule that protects an absolute path or glob, if any.
func (sh *shell) findSecretRule(file string) string {
	if rule := sh.classifyName(file); rule != "" {
		return rule
	}
	return sh.classifyContent(file)
}

// classifyName returns the rule for a file's name, and reads the file only if that kind of file is not always secret.
func (sh *shell) classifyName(file string) string {
	lower := strings.ToLower(strings.ReplaceAll(file, "/"+subtree, ""))
	dir, base := path.Split(lower)
	for _, backup := range []string{"~", ".bak", ".backup", ".old", ".orig", ".save"} {
		base = strings.TrimSuffix(base, backup)
	}
	switch {
	case isEnvFile(base):
		if !sh.isDirectory(file) { // Python environments are often named .env
			return envFile
		}
	case strings.HasSuffix(base, ".pub"):
	case hasWord(base, templateWords) && !matchAny(base, "*.key *.pem"): // example.com.key is a real key
	case strings.Contains(dir, "/.ssh/") && !strings.Contains(dir, "/config.d/") && !matchAny(base, publicSSHFiles),
		isSSHKey(base), inList(base, "deploy_key deploy-key") && !sh.isDirectory(file), matchAny(base, "*.p12 *.pfx *.ppk *.p8 *.jks *.keystore ssh_host_*_key secring.*"),
		strings.Contains(lower, "/.gnupg/private-keys"), matchAny(base, "*.pem *.key") && sh.isPrivateKeyFile(file, base):
		return privateKey
	case base == ".envrc":
		if containsLiteralToken(sh.readFileStart(file, maxSniffedText)) {
			return envFile
		}
	case base == "auth.json" && !containsAny(dir, thirdPartyDirs) && containsAny(sh.readFileStart(file, maxSniffedText), `"http-basic" "github-oauth" "gitlab-token"`):
		return credentials // Composer's, in a project
	case inList(base, packageManagerConfigs) || matchWildcard(lower, "*/.bundle/config"):
		if slices.Contains([]string{"/root", sh.home, sh.home + "/.gradle", sh.home + "/.bundle"}, path.Dir(file)) || containsLiteralToken(sh.readFileStart(file, maxSniffedText)) {
			return credentials
		}
	case isCredentialFile(dir, base), sh.isLoginFile(file, dir, base), sh.isSecretConfig(file):
		return credentials
	}
	return ""
}

func (sh *shell) findDirectoryRule(directory string) string {
	lower := strings.ToLower(trimMatchAllGlobs(directory))
	switch {
	case matchAny(lower, "*/.ssh */.gnupg"):
		return privateKey
	case directory == sh.dataDir && !isWithin(sh.project, directory) && sh.isSecretConfig(directory+"/*"):
		return credentials
	case isBelow(directory, sh.project) && sh.project != sh.home: // a project's .docker holds its Dockerfiles
		return ""
	case anyInList(credentialDirs, func(name string) bool { return strings.HasSuffix(lower, "/"+name) }):
		return credentials
	}
	return ""
}

func isEnvFile(base string) bool {
	if hasWord(base, envTemplateWords) || matchAny(base, "*.md *.ts *.js *.mjs *.cjs *.py *.go *.vault *.enc *.gpg *.age") {
		return false
	}
	return matchAny(base, ".env .env.* .env-* .env_* *.env .dev.vars") && base != "process.env" ||
		base != "" && base[0] == '.' && (globMatches(base, ".env") || globMatches(base, ".env.local"))
}

func isEnvTemplate(name string) bool {
	base := strings.ToLower(path.Base(name))
	return strings.Contains(base, "env") && hasWord(base, envTemplateWords)
}

func hasWord(base, words string) bool {
	return hasAny(strings.FieldsFunc(base, func(r rune) bool { return strings.ContainsRune(".-_*", r) }), words)
}

// isPrivateKeyFile classifies a .pem or .key file by its text, or by its name if that is not PEM or cannot be read.
func (sh *shell) isPrivateKeyFile(file, base string) bool {
	if text := sh.readFileStart(file, maxSniffedText); strings.Contains(text, "-----BEGIN") {
		return strings.Contains(text, "PRIVATE KEY")
	}
	if containsAny(base, "key priv") {
		return !strings.Contains(base, "pub")
	}
	return !matchAny(base, publicPEMNames) && !matchWildcard(file, "/*/ssl/certs/*")
}

func isSSHKey(base string) bool {
	return strings.HasPrefix(base, "id_") && anyInList("id_rsa id_dsa id_ecdsa id_ed25519", func(key string) bool {
		return strings.HasPrefix(base, key) && path.Ext(base) == "" || globMatches(base, key)
	})
}

func isCredentialFile(dir, base string) bool {
	if matchAny(base, "*service-account*.json *service_account*.json *serviceaccount*.json client_secret*.json "+
		"*firebase-adminsdk*.json credentials.json *-credentials.json kubeconfig *.kubeconfig *_accesskeys.csv") &&
		!containsAny(dir, thirdPartyDirs) && !hasWord(base, "schema policy") {
		return true
	}
	if base == "environ" && strings.HasPrefix(dir, "/proc/") || strings.HasSuffix(dir, "/.kube/") && matchAny(base, "*.yaml *.yml *.conf config-*") ||
		strings.Contains(dir, "/.config/gcloud/") && base == "adc.json" {
		return true
	}
	return anyInList(credentialFiles, func(known string) bool {
		knownDir, knownBase := path.Split(known)
		if strings.Contains(dir, known+"/") {
			return true
		}
		// A glob that may match anywhere counts only if it starts as the name does: *.json is no credential.
		// Neither does * match a hidden file.
		acceptsAnyGlob := knownDir != "" && knownDir != "etc/" && (knownBase[0] != '.' || strings.HasPrefix(base, "."))
		return strings.HasSuffix(dir, "/"+knownDir) &&
			(base == knownBase || (acceptsAnyGlob || strings.HasPrefix(base, knownBase[:2])) && globMatches(base, knownBase))
	})
}

// isLoginFile covers the tools that credentialFiles does not list. Deeper directories hold caches of source code.
func (sh *shell) isLoginFile(file, dir, base string) bool {
	const maxDirectories = 4
	inHome, found := strings.CutPrefix(dir, strings.ToLower(sh.home))
	return found && inList(base, loginFiles) && matchAny(inHome, settingsDirs) && strings.Count(inHome, "/") <= maxDirectories+1 &&
		!containsAny(inHome, thirdPartyDirs) && (sh.project == sh.home || !isBelow(file, sh.project)) && !sh.isDirectory(file)
}

func globMatches(glob, name string) bool {
	if !strings.ContainsAny(glob, "*?[") {
		return false
	}
	matched, _ := path.Match(glob, name)
	return matched
}

// containsLiteralToken looks for a token that is written out, and not taken from a variable.
func containsLiteralToken(text string) bool {
	for line := range strings.Lines(strings.ToLower(text)) {
		if containsAny(line, "_auth token password secret api_key") && !strings.Contains(line, "$") && !matchAny(line, "#* ;*") {
			return true
		}
	}
	return false
}

// checkModification checks what only matters when a file is written or removed.
func (sh *shell) checkModification(name string) {
	sh.checkDiskWrite(name)
	sh.checkDataDirWrite(name)
	if file := sh.resolve(name); matchAny(file, "*/.ssh/authorized_keys* */.ssh/config") && !sh.isAllowed(file) {
		sh.report(sshAccess, file)
	}
}
