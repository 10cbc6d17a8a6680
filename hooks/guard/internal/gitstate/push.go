package gitstate

import (
	"cmp"
	"slices"
	"strings"
)

// pushMessage is the reflog message of a remote-tracking ref that a push has updated.
const pushMessage = "update by push"

// Push is a forced update of a remote's branch.
type Push struct {
	Remote, Branch string
	Source         string // the local branch or revision that is pushed
	OldCommit      string // the id that the lease requires the remote's branch to have
}

func (p Push) getTrackingRef() string { return "refs/remotes/" + p.Remote + "/" + p.Branch }

// FindPushRemote returns the remote that a push of branch updates, given the one on the command line or "". It returns ""
// for an unknown remote, and if the settings may map the push to other branches than the one of the same name.
func (r *Repository) FindPushRemote(remote, branch, home string) string {
	settings := r.readSettings(home)
	section := `branch "` + branch + `".`
	remote = cmp.Or(remote, settings[section+"pushremote"], settings["remote.pushdefault"], settings[section+"remote"], "origin")
	mode := settings["push.default"]
	followsUpstream := mode == "upstream" || mode == "tracking"
	if mode == "matching" || followsUpstream && settings[section+"merge"] != "refs/heads/"+branch {
		return ""
	}
	section = `remote "` + remote + `".`
	if settings[section+"url"] == "" || settings[section+"push"] != "" || settings[section+"mirror"] != "" {
		return ""
	}
	return remote
}

// readSettings returns the last value of each of git's settings, by "SECTION.NAME". It does not follow includes.
func (r *Repository) readSettings(home string) map[string]string {
	settings := map[string]string{}
	for _, file := range [...]string{home + "/.config/git/config", home + "/.gitconfig", r.commonDir + "/config"} {
		section := ""
		for line := range strings.Lines(readText(file)) {
			line = strings.TrimSpace(line)
			if header, isHeader := strings.CutPrefix(line, "["); isHeader {
				section, line, _ = strings.Cut(header, "]")
			}
			name, value, _ := strings.Cut(line, "=")
			if words := strings.Fields(value); len(words) > 0 {
				settings[section+"."+strings.ToLower(strings.TrimSpace(name))] = strings.Trim(words[0], `"`)
			}
		}
	}
	return settings
}

// IsDefaultBranch reports whether push updates the remote's default branch.
func (r *Repository) IsDefaultBranch(push Push) bool {
	return r.readRefs()["refs/remotes/"+push.Remote+"/HEAD"] == symbolicRefPrefix+push.getTrackingRef()
}

// FindTrackedCommit returns the last known tip of the branch that push updates, or "" if the remote had no such branch.
func (r *Repository) FindTrackedCommit(push Push) string { return r.readRefs()[push.getTrackingRef()] }

// KeepsEveryCommit reports whether push is a fast-forward, or replaces each commit with a rebased or amended version of it.
func (r *Repository) KeepsEveryCommit(push Push) bool {
	overwritten, added, ok := r.listDivergence(push.OldCommit, r.ResolveCommit(push.Source))
	if !ok || len(overwritten) == 0 {
		return ok
	}
	if !r.hasSourceHadOldCommit(push) { // its versions may be older than those on the remote
		return false
	}
	versionCounts := map[string]int{}
	for _, version := range added {
		versionCounts[version.author]++
	}
	for _, original := range overwritten {
		if len(original.parents) > 1 { // a rebase replaces a merge with the merged commits
			continue
		}
		if versionCounts[original.author] == 0 {
			return false
		}
		versionCounts[original.author]--
	}
	return true
}

// hasSourceHadOldCommit reports whether the reflog of the pushed branch has the commit that push replaces.
func (r *Repository) hasSourceHadOldCommit(push Push) bool {
	log := r.commonDir + "/logs/refs/heads/" + push.Source
	if push.Source == "HEAD" {
		log = r.gitDir + "/logs/HEAD"
	}
	return strings.Contains(readText(log), push.OldCommit)
}

// IsSoleAuthor reports whether the user wrote each commit that only the remote's branch has, and the pushed branch has
// had them all.
func (r *Repository) IsSoleAuthor(push Push, home string) bool {
	email := r.readSettings(home)["user.email"]
	mainTips := r.listMainTips()
	if email == "" || len(mainTips) == 0 || !r.hasSourceHadOldCommit(push) {
		return false
	}
	// Compared with the main branch, because the call may rewrite the source before it is pushed.
	commits, _, ok := r.listDivergence(push.OldCommit, mainTips[0])
	return ok && !slices.ContainsFunc(commits, func(c *commit) bool { return !strings.Contains(c.author, "<"+email+">") })
}

// IsRewind reports whether push only removes commits: its source has none that the old tip or a main branch lacks.
func (r *Repository) IsRewind(push Push) bool {
	source := r.ResolveCommit(push.Source)
	return source == "" || r.isReachable(source, append([]string{push.OldCommit}, r.listMainTips()...))
}

// IsSolePusher reports whether every known update of the remote's branch was a push from this repository, which
// therefore has each overwritten commit in its reflog.
func (r *Repository) IsSolePusher(push Push) bool {
	entries := readReflog(r.commonDir + "/logs/" + push.getTrackingRef())
	// A clone creates its remote-tracking refs without a reflog entry, so the first entry must create the ref.
	return slices.ContainsFunc(entries, func(entry reflogEntry) bool { return entry.newCommit == push.OldCommit }) &&
		strings.Trim(entries[0].oldCommit, "0") == "" &&
		!slices.ContainsFunc(entries, func(entry reflogEntry) bool { return entry.message != pushMessage })
}
