package guard

import (
	"path"
	"slices"
	"strings"
)

const (
	sshValueFlags    = "-b -B -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
	dockerValueFlags = "-e --env --env-file -u --user -w --workdir -v --volume --mount -p --publish --name --network --net " +
		"--entrypoint --platform -l --label -h --hostname -m --memory --cpus --add-host --link --restart --pull --index " +
		"--cap-add --device --gpus --security-opt --volumes-from --tmpfs --shm-size"
	composeValueFlags = "-f --file -p --project-name --env-file --profile --project-directory -H --host --context -c --config " +
		"--log-level -n --namespace --connection --url --ansi --progress --parallel"
)

// findRemoteCommand returns the check of what c runs on another machine or in a container, or nil if it runs nothing.
func (sh *shell) findRemoteCommand(c command) func() string {
	switch c.name {
	case "ssh", "autossh", "mosh":
		afterHost := skipWords(parseLeadingFlags(c.args, sshValueFlags+" -M").operands, 1)
		if words := parseLeadingFlags(afterHost, sshValueFlags).operands; len(words) > 0 {
			return sh.newSSHShell().deferScript(strings.Join(words, " "), c.stdin)
		}
		return sh.newSSHShell().deferScript(c.stdin, "")
	case "tsh", "tailscale":
		if wordAt(c.args, 0) == "ssh" {
			return sh.deferCommand(c.args, c.stdin)
		}
	case "pdsh", "pssh", "parallel-ssh", "clush":
		return sh.newSSHShell().deferScript(strings.Join(parseLeadingFlags(c.args, "-w -h -H -l -g -p -t -x").operands, " "), c.stdin)
	case "ansible":
		return sh.newSSHShell().deferScript(wordAt(parseArguments(c.args, "-a --args").values("-a --args"), 0), "")
	case "vagrant", "fly", "flyctl", "gcloud":
		const flags = "-c -C --command"
		if slices.Contains(c.args, "ssh") {
			a := parseArguments(c.args, flags)
			script := wordAt(a.values(flags), 0)
			if script == "" && a.separatorIndex >= 0 {
				script = strings.Join(a.operands[a.separatorIndex:], " ")
			}
			return sh.newSSHShell().deferScript(script, c.stdin)
		}
	case "sail", "lando", "ddev": // their verbs are the programs in the project's container
		words := c.args
		if findSubcommand(c, volumeRules[:]) != "" {
			return nil
		}
		if inList(wordAt(words, 0), "exec run") {
			words = parseLeadingFlags(words[1:], "-s --service -d --dir").operands
		}
		return sh.newRemoteShell(unknown).deferCommandOrScript(words, c.stdin)
	case "kubectl", "oc", "lxc", "incus", "multipass":
		if separatorIndex := slices.Index(c.args, "--"); separatorIndex >= 0 && hasAny(c.args[:separatorIndex], "exec run debug") {
			return sh.newRemoteShell(unknown).deferCommand(c.args[separatorIndex+1:], c.stdin)
		}
	case "docker", "podman", "nerdctl", "finch", "docker-compose", "podman-compose":
		words := parseLeadingFlags(c.args, composeValueFlags).operands
		if inList(wordAt(words, 0), "compose container") {
			words = parseLeadingFlags(words[1:], composeValueFlags).operands
		}
		switch wordAt(words, 0) {
		case "exec", "run":
			a := parseLeadingFlags(words[1:], dockerValueFlags)
			container := sh.newRemoteShell(unknown)
			container.changeDir(wordAt(a.values("-w --workdir"), 0))
			// The image of a command-line tool has that tool as its entry point.
			if image, _, _ := strings.Cut(path.Base(wordAt(a.operands, 0)), ":"); words[0] == "run" && isResourceProgram(image) {
				container.checkResources(command{name: image, args: a.operands[1:]})
			}
			return container.deferCommand(slices.Concat(a.values("--entrypoint"), skipWords(a.operands, 1)), c.stdin)
		case "cp":
			return sh.deferCommand(append([]string{"scp"}, words[1:]...), "")
		}
	}
	return nil
}

// newRemoteShell returns a shell on another machine, where the project and this machine's files mean nothing.
func (sh *shell) newRemoteShell(dir string) *shell {
	return &shell{inspection: sh.inspection, dir: dir, remote: true, captured: sh.captured}
}

// newSSHShell returns a shell in the home directory of another machine.
func (sh *shell) newSSHShell() *shell {
	remote := sh.newRemoteShell(sh.home)
	remote.overSSH = true
	return remote
}
