package compose

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/checkout"
)

// newTestStack returns a stack for a temporary user home that contains ~/code. It uses no Docker engine.
func newTestStack(t *testing.T) (s *Stack, userHome string) {
	userHome = checkout.ResolvePath(t.TempDir())
	t.Setenv("HOME", userHome)
	for _, name := range []string{"XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "HOOKWAKE_TELEGRAM_TOKEN", "HOOKWAKE_NATS_URL"} {
		t.Setenv(name, "")
	}
	writeFile(t, userHome+"/code/shop/go.mod", "")
	writeFile(t, userHome+"/.hookwake/host-id", "abc\n")
	return &Stack{Options: Options{Port: 4222, Projects: "~/code"}, home: home.Dir(userHome + "/.hookwake"), progress: io.Discard}, userHome
}

func validateAndShare(t *testing.T, s *Stack) error {
	c, _, err := s.loadSettings()
	if err == nil {
		err = s.validateSettings(c)
	}
	if err == nil {
		err = s.writeSharedFiles(t.Context(), c)
	}
	return err
}

func TestStack_RejectsSettingsThatFailInContainer(t *testing.T) {
	for _, c := range []struct{ file, text, expected string }{
		{".hookwake/config.toml", "[webhook]\nurl = \"http://localhost:8080/x\"", "loopback"},
		{".hookwake/config.toml", "[telegram]\napi_url = \"http://[::1]:8081\"", "loopback"},
		{".hookwake/config.toml", "[nats]\nurl = \"tls://nats.example:4222\"", "another broker"},
		{".hookwake/config.toml", "[projects.\"~/.hookwake\"]\nactions = [\"commit\"]", "lies outside"},
		{".gitconfig", "[commit]\ngpgSign", "signs commits"},
		{".config/git/config", "[core]\nhooksPath = ~/hooks", "would skip"},
		{".gitconfig", "[include]\npath = .gitconfig", "deep"},
	} {
		s, userHome := newTestStack(t)
		writeFile(t, filepath.Join(userHome, c.file), c.text)
		if err := validateAndShare(t, s); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%q gave error %v, expected %q", c.text, err, c.expected)
		}
	}
}

func TestWriteSharedFiles_GeneratesPasswordOnceOutsideDotfiles(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	s, userHome := newTestStack(t)
	const text = "\ufeff# Mine.\r\n[alerts]\r\nneeds_you = false\r\n"
	writeFile(t, userHome+"/dotfiles/hookwake.toml", text)
	if err := os.Symlink(userHome+"/dotfiles/hookwake.toml", s.home.Config()); err != nil {
		t.Fatal(err)
	}
	var passwords [2]string
	for i := range passwords {
		if err := validateAndShare(t, s); err != nil {
			t.Fatal(err)
		}
		c, err := config.Load(s.getSharedPath("config.toml"), config.Env{})
		passwords[i] = c.NATS.Password
		if err != nil || c.Alerts.NeedsYou || !strings.HasPrefix(readFile(s.home.Config()), text) {
			t.Errorf("the containers' config is %q (%v)", readFile(s.getSharedPath("config.toml")), err)
		}
		for _, name := range []string{".", "config.toml", "host-id", "git", "git/config"} {
			if info, err := os.Stat(s.getSharedPath(name)); err != nil || info.Mode().Perm()&0o004 == 0 {
				t.Errorf("a container cannot read %s: %v", name, err)
			}
		}
	}
	if len(passwords[0]) < 20 || passwords[0] != passwords[1] || readFile(userHome+"/dotfiles/hookwake.toml") != text {
		t.Errorf("the passwords are %q, and the dotfile %q", passwords, readFile(userHome+"/dotfiles/hookwake.toml"))
	}
}

func TestShareGitConfig_CopiesIdentityAndIgnoresButNoCredentials(t *testing.T) {
	s, userHome := newTestStack(t)
	writeFile(t, userHome+"/.config/git/ignore", ".env\n")
	writeFile(t, userHome+"/.gitconfig", "[user]\r\nname = \"Zoë \\\"Z\\\" O'Neil\"\r\n[commit]\r\ngpgsign = false\r\n"+
		"[http]\r\nextraHeader = Authorization: hidden\r\n[url \"https://hidden@example.com/\"]\r\ninsteadOf = x\r\n")
	if err := validateAndShare(t, s); err != nil {
		t.Fatal(err)
	}
	readGitSetting := func(key string) string {
		value, _ := exec.Command("git", "config", "--file", s.getSharedPath("git", "config"), key).Output()
		return strings.TrimSpace(string(value))
	}
	if name := readGitSetting("user.name"); name != `Zoë "Z" O'Neil` {
		t.Errorf("the name is %s", name)
	}
	if ignored := readFile(s.getSharedPath("git", filepath.Base(readGitSetting("core.excludesFile")))); ignored != ".env\n" {
		t.Errorf("the ignored files are %q", ignored)
	}
	if text := readFile(s.getSharedPath("git", "config")); strings.Contains(text, "hidden") {
		t.Errorf("a credential is in:\n%s", text)
	}
}
