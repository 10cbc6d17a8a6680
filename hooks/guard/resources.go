package guard

import (
	"path"
	"slices"
	"strings"
)

const (
	kubectlPrograms   = "kubectl oc k kubecolor microk8s.kubectl"
	kubectlValueFlags = "-n --namespace --context --kubeconfig --cluster --user -l --selector -o --output -f --filename"
	terraformPrograms = "terraform tofu opentofu terragrunt tf tflocal terraspace terramate atmos"
)

// checkResources finds commands that delete volumes, infrastructure, or resources in a cluster or a cloud,
// and those of hookwake that are reserved for the user.
func (sh *shell) checkResources(c command) {
	for _, table := range [...]struct {
		ruleID string
		rules  []subcommandRule
	}{
		{deleteVolume, volumeRules[:]},
		{destroyInfrastructure, infrastructureRules[:]},
		{deleteClusterResource, clusterRules[:]},
		{deleteCloudResource, cloudRules[:]},
		{deleteCloudResource, hostingRules[:]},
		{hookwakeCommand, hookwakeCommandRules[:]},
	} {
		if subcommand := findSubcommand(c, table.rules); subcommand != "" {
			sh.report(table.ruleID, subcommand)
		}
	}
	switch {
	case inList(c.name, kubectlPrograms):
		sh.checkManifestDeletion(c)
	case inList(c.name, terraformPrograms):
		sh.checkDestroyPlan(c)
	case c.name == "crontab":
		sh.checkCrontab(c)
	}
}

// isResourceProgram reports whether a table of subcommands has rules for the program called name.
func isResourceProgram(name string) bool {
	for _, rules := range [...][]subcommandRule{volumeRules[:], infrastructureRules[:], clusterRules[:], cloudRules[:], hostingRules[:], credentialRules[:]} {
		if slices.ContainsFunc(rules, func(rule subcommandRule) bool { return matchAny(name, rule.programs) }) {
			return true
		}
	}
	return false
}

// checkManifestDeletion checks `kubectl delete -f`, which deletes whatever the manifests describe.
func (sh *shell) checkManifestDeletion(c command) {
	a := parseArguments(c.args, kubectlValueFlags)
	if !slices.Contains(a.operands, "delete") || isDryRun(c) {
		return
	}
	for _, name := range a.values("-f --filename") {
		manifest := sh.getScriptText(name, c.stdin) + "\n" + sh.readFileStart(sh.resolve(name), maxSniffedText)
		isNamedForData := hasWord(strings.ToLower(path.Base(name)), "namespace namespaces ns pvc pvcs pv volume volumes storage crd crds")
		if isNamedForData || strings.HasSuffix(name, "/") || sh.isDirectory(name) || describesStoredData(manifest) {
			sh.report(deleteClusterResource, c.name+" delete -f "+name)
		}
	}
}

func describesStoredData(manifest string) bool {
	for line := range strings.Lines(manifest) {
		kind, found := strings.CutPrefix(line, "kind:")
		if found && inList(strings.TrimSpace(kind), "Namespace PersistentVolume PersistentVolumeClaim CustomResourceDefinition") {
			return true
		}
	}
	return false
}

// checkDestroyPlan finds the application of a plan that `plan -destroy` saved earlier in the call.
func (sh *shell) checkDestroyPlan(c command) {
	if slices.Contains(c.args, "plan") && hasFlag(c.args, "-destroy|--destroy") {
		sh.hasDestroyPlan = hasFlag(c.args, "-out|--out")
	}
	if sh.hasDestroyPlan && slices.Contains(c.args, "apply") {
		sh.report(destroyInfrastructure, c.name+" apply of a destroy plan")
	}
}

// checkCrontab finds the removal of a crontab, and its replacement by text that does not derive from `crontab -l`.
func (sh *shell) checkCrontab(c command) {
	a := parseArguments(c.args, "-u")
	file := wordAt(a.operands, 0)
	switch {
	case a.has("-r") || file == "/dev/null":
		sh.report(wipeCrontab, "crontab -r")
	case a.has("-l"):
		sh.hasListedCrontab = true
	case a.has("-e -T -V -n -h"):
	case sh.hasListedCrontab && strings.Contains(sh.getScriptText(file, c.stdin), unknown): // the input may hold the listing
	case file == "" || file == "-" || sh.getKnownContent(file) != unknown:
		sh.report(wipeCrontab, "crontab without the current entries")
	}
}
