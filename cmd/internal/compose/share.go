package compose

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/checkout"
)

// validateSettings rejects options and settings that work on the host but would fail in a container. It also makes
// s.Projects an absolute path.
func (s *Stack) validateSettings(c config.Config) error {
	var problems []error
	if s.Port < 1 || s.Port > 65535 {
		problems = append(problems, fmt.Errorf("invalid port %d: expected 1 to 65535", s.Port))
	}
	if token := config.ReadEnv().TelegramToken; token != "" && token != c.Telegram.Token {
		problems = append(problems, errors.New("the containers do not see HOOKWAKE_TELEGRAM_TOKEN; write it as token under [telegram]"))
	}
	for setting, address := range map[string]string{"[telegram] api_url": c.Telegram.APIURL, "[webhook] url": c.Webhook.URL} {
		if u, err := url.Parse(address); err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()) {
			problems = append(problems, fmt.Errorf("%s is on loopback, which a container cannot reach; address this machine as host.docker.internal", setting))
		}
	}
	if s.Projects == "" {
		return errors.Join(problems...)
	}
	directory, err := filepath.Abs(home.ExpandTilde(s.Projects))
	info, statErr := os.Stat(directory)
	if err != nil || statErr != nil || !info.IsDir() || directory == "/" {
		return errors.Join(append(problems, fmt.Errorf("invalid projects directory %s: expected an existing directory other than /", s.Projects))...)
	}
	s.Projects = checkout.ResolveSpelling(directory) // sessions record resolved paths
	for path, project := range c.Projects {
		if len(project.Actions) > 0 && pathExists(home.ExpandTilde(path)) && !s.isMounted(path) {
			problems = append(problems, fmt.Errorf("%s has auto-actions, but lies outside %s, which is all that the container sees", path, s.Projects))
		}
	}
	return errors.Join(problems...)
}

// isMounted reports whether path is mounted in the actions container.
func (s *Stack) isMounted(path string) bool {
	relative, err := filepath.Rel(s.Projects, checkout.ResolveSpelling(home.ExpandTilde(path)))
	return err == nil && filepath.IsLocal(relative)
}

// writeSharedFiles fills the directory that the containers mount, and generates the broker credentials if there are
// none.
func (s *Stack) writeSharedFiles(ctx context.Context, c config.Config) error {
	host, err := client.LoadHostID(s.home)
	if err != nil {
		return err
	}
	if s.Projects != "" {
		if err := s.shareGitConfig(ctx); err != nil {
			return err
		}
		if err := os.MkdirAll(s.home.Actions(), 0o700); err != nil {
			return err
		}
	}
	if !pathExists(s.home.Config()) {
		if pathExists(s.getSharedPath("config.toml")) {
			return fmt.Errorf("%s is missing; copy %s there", s.home.Config(), s.getSharedPath("config.toml"))
		}
		if err := os.WriteFile(s.home.Config(), nil, 0o600); err != nil {
			return err
		}
	}
	// The config is copied before the password is added, so the password never reaches a symlinked dotfiles repository.
	if target := checkout.ResolvePath(s.home.Config()); filepath.Dir(target) != checkout.ResolvePath(s.getSharedPath()) && filepath.Dir(target) != checkout.ResolvePath(string(s.home)) {
		fmt.Fprintf(s.progress, "%s was a link to %s, which is copied and no longer read.\n", s.home.Config(), target)
	}
	if err := s.writeSharedFile("host-id", []byte(host+"\n")); err != nil {
		return err
	}
	if err := s.writeSharedFile(zoneFileName, readLocalZone()); err != nil {
		return err
	}
	if err := client.ShareConfig(s.home); err != nil {
		return err
	}
	if c.NATS.User != "" && c.NATS.Password != "" {
		return nil
	}
	return config.WriteSettings(s.home.Config(), "nats", config.Setting{Key: "user", Value: "hookwake"}, config.Setting{Key: "password", Value: rand.Text()})
}

// writeSharedFile writes a file that the containers can read, regardless of the umask.
func (s *Stack) writeSharedFile(name string, content []byte) error {
	path := s.getSharedPath(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return errors.Join(renameio.WriteFile(path, content, 0o644, renameio.WithTempDir(string(s.home))),
		os.Chmod(path, 0o644), os.Chmod(filepath.Dir(path), 0o755), os.Chmod(s.getSharedPath(), 0o755))
}
