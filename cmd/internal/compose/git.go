package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events"
)

const (
	containerGitDirectory = "/etc/hookwake/git" // in the container
	maxIncludeDepth       = 10                  // the same limit as git's
	localActionsAdvice    = "without a projects directory, actions run on this machine"
)

// shareGitConfig copies the parts of the user's git config that affect a commit to the actions container: the identity,
// ignore rules and filters. It omits credentials and remotes.
func (s *Stack) shareGitConfig(ctx context.Context) error {
	xdg := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home.ExpandTilde("~/.config")), "git")
	text := ""
	for key, name := range map[string]string{"core.excludesfile": "ignore", "core.attributesfile": "attributes"} {
		if pathExists(filepath.Join(xdg, name)) {
			line, err := s.translateGitSetting(ctx, "", key, filepath.Join(xdg, name), 0)
			if err != nil {
				return err
			}
			text += line
		}
	}
	files := []string{filepath.Join(xdg, "config"), home.ExpandTilde("~/.gitconfig")}
	if globalConfig := os.Getenv("GIT_CONFIG_GLOBAL"); globalConfig != "" {
		files = []string{globalConfig}
	}
	for _, file := range files {
		translated, err := s.translateGitConfig(ctx, file, 0)
		if err != nil {
			return err
		}
		text += translated
	}
	return s.writeSharedFile("git/config", []byte(text))
}

// translateGitConfig returns the container's version of one file.
func (s *Stack) translateGitConfig(ctx context.Context, file string, depth int) (text string, err error) {
	if !pathExists(file) {
		return "", nil
	}
	if depth > maxIncludeDepth {
		return "", fmt.Errorf("git's config includes %s more than %d deep", file, maxIncludeDepth)
	}
	list := exec.CommandContext(ctx, "git", "config", "--file", file, "--no-includes", "--null", "--list")
	list.Stderr = s.progress
	listed, err := list.Output()
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", file, err)
	}
	for entry := range strings.FieldsFuncSeq(string(listed), func(r rune) bool { return r == 0 }) {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		line, err := s.translateGitSetting(ctx, file, key, value, depth)
		if err != nil {
			return "", err
		}
		text += line
	}
	return text, nil
}

// translateGitSetting returns the container's version of one setting. If the value is a file, it copies that file too.
func (s *Stack) translateGitSetting(ctx context.Context, file, key, value string, depth int) (string, error) {
	section, rest, _ := strings.Cut(key, ".")
	dot := strings.LastIndex(rest, ".")
	subsection := rest[:max(dot, 0)]
	name := rest[dot+1:]
	valuePath := home.ExpandTilde(value)
	var content []byte
	switch {
	case key == "commit.gpgsign" && !slices.Contains([]string{"false", "no", "off", "0", ""}, strings.ToLower(value)):
		return "", fmt.Errorf("%s signs commits, and a container has no key; %s", file, localActionsAdvice)
	case key == "core.hookspath" && filepath.IsAbs(valuePath) && !s.isMounted(valuePath):
		return "", fmt.Errorf("%s names git hooks in %s, which a container would skip; %s", file, valuePath, localActionsAdvice)
	case section == "include" || section == "includeif":
		if !filepath.IsAbs(valuePath) {
			valuePath = filepath.Join(filepath.Dir(file), valuePath)
		}
		included, err := s.translateGitConfig(ctx, valuePath, depth+1)
		if err != nil {
			return "", err
		}
		content = []byte(included)
		subsection = strings.Replace(subsection, ":./", ":"+filepath.Dir(file)+"/", 1)
	case (key == "core.excludesfile" || key == "core.attributesfile") && filepath.IsAbs(valuePath):
		var err error
		content, err = os.ReadFile(valuePath)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	case slices.Contains([]string{"user", "author", "committer", "core", "filter", "i18n", "safe"}, section):
		return formatGitSetting(section, subsection, name, value), nil
	default:
		return "", nil
	}
	copyName := events.DeriveID(valuePath)
	if err := s.writeSharedFile(filepath.Join("git", copyName), content); err != nil {
		return "", err
	}
	return formatGitSetting(section, subsection, name, path.Join(containerGitDirectory, copyName)), nil
}

func formatGitSetting(section, subsection, name, value string) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	if subsection != "" {
		section += ` "` + quote(subsection) + `"`
	}
	return fmt.Sprintf("[%s]\n\t%s = \"%s\"\n", section, name, quote(value))
}
