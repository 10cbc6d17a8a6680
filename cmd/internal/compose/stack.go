// Package compose moves a home's broker and workers into the containers of docker-compose.yml, and back.
//
// The broker's storage directory is copied unchanged while the broker is stopped, which preserves sequences, queued
// jobs, dead letters and consumer positions. One config edit selects the authoritative copy, and the other is deleted.
package compose

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/version"
	"github.com/hookwake/hookwake/events"
)

// Stack is the containers of one home.
type Stack struct {
	Options
	home           home.Dir
	composeFile    string
	composeCommand []string
	progress       io.Writer
	lock           *os.File
	state          stackState
}

// Options are the user's settings for the stack. They persist between commands.
type Options struct {
	Port     int    `json:"port"`
	Projects string `json:"projects,omitempty"` // the directory mounted in the actions container; empty to run actions on the host
}

func (c Options) formatBrokerURL() string { return fmt.Sprint("nats://127.0.0.1:", c.Port) }

// stackState is the content of compose.json, which persists between commands.
type stackState struct {
	Options
	// Migrating is set while there may be two copies of the log. The one that the config does not name can be deleted.
	Migrating bool `json:"moving,omitempty"`
	// OldPort is the port that the config may still name.
	OldPort int `json:"old_port,omitempty"`
}

// Open locks and returns the stack of dir. file is the compose file, and the output of compose goes to progress.
func Open(ctx context.Context, dir home.Dir, file string, progress io.Writer) (*Stack, error) {
	s := &Stack{home: dir, composeFile: file, progress: progress, state: stackState{Options: Options{Port: 4222}}}
	if _, err := os.Stat(file); err != nil {
		return nil, fmt.Errorf("run this in a checkout of hookwake, or name its compose file with --file: %w", err)
	}
	if err := errors.Join(dir.Create(), s.findComposeCommand(ctx)); err != nil {
		return nil, err
	}
	var err error
	s.lock, err = os.OpenFile(dir.Path("compose.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(s.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		s.Close()
		return nil, fmt.Errorf("another `hookwake compose` is running on %s: %w", dir, err)
	}
	data, err := os.ReadFile(s.getStatePath())
	if err == nil {
		err = json.Unmarshal(data, &s.state)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Close()
		return nil, fmt.Errorf("reading %s: %w", s.getStatePath(), err)
	}
	s.Options = s.state.Options
	return s, nil
}

// Close releases the lock.
func (s *Stack) Close() { _ = s.lock.Close() }

func (s *Stack) getStatePath() string { return s.home.Path("compose.json") }

func (s *Stack) saveState(state stackState) error {
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(s.getStatePath(), data, 0o600, renameio.WithTempDir(string(s.home))); err != nil {
		return err
	}
	s.state = state
	return nil
}

func (s *Stack) findComposeCommand(ctx context.Context) error {
	for _, command := range [][]string{{"docker", "compose"}, {"docker-compose"}} {
		output, err := exec.CommandContext(ctx, command[0], slices.Concat(command[1:], []string{"version", "--short"})...).Output()
		if err != nil {
			continue
		}
		if composeVersion := strings.TrimSpace(string(output)); strings.HasPrefix(composeVersion, "1.") {
			return fmt.Errorf("%s %s is too old for this stack; install Docker Compose 2 or later", strings.Join(command, " "), composeVersion)
		}
		s.composeCommand = command
		return s.checkOwner(ctx)
	}
	return errors.New("neither `docker compose` nor `docker-compose` is installed")
}

// checkOwner returns an error if the compose project belongs to another home, whose log would otherwise be taken over.
func (s *Stack) checkOwner(ctx context.Context) error {
	name := cmp.Or(os.Getenv("COMPOSE_PROJECT_NAME"), "hookwake")
	list := exec.CommandContext(ctx, "docker", "ps", "--all", "--filter", "label=com.docker.compose.project="+name, "--format", `{{.Label "hookwake.home"}}`)
	list.Stderr = s.progress
	homes, err := list.Output()
	if err != nil {
		return fmt.Errorf("the Docker engine does not respond: %w", err)
	}
	for owner := range strings.Lines(string(homes)) {
		owner = strings.TrimSuffix(owner, "\n")
		if owner != "" && owner != string(s.home) {
			return fmt.Errorf("the stack %q belongs to %s; for a second one, set COMPOSE_PROJECT_NAME and choose another port", name, owner)
		}
	}
	return nil
}

// newComposeCommand returns a compose command with the actions profile enabled, so that it can address every service.
func (s *Stack) newComposeCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.composeCommand[0], slices.Concat(s.composeCommand[1:], []string{"--file", s.composeFile, "--profile", "actions"}, args)...)
	cmd.Env = append(os.Environ(), "HOOKWAKE_HOME="+string(s.home), fmt.Sprint("HOOKWAKE_PORT=", s.Port),
		"HOOKWAKE_PROJECTS="+s.Projects, fmt.Sprintf("HOOKWAKE_USER=%d:%d", os.Getuid(), os.Getgid()),
		"HOOKWAKE_VERSION="+version.String(), "HOOKWAKE_ZONE_HASH="+events.ContentHash(readLocalZone()))
	cmd.Stdout = s.progress
	cmd.Stderr = s.progress
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

func (s *Stack) runCompose(ctx context.Context, args ...string) error {
	if err := s.newComposeCommand(ctx, args...).Run(); err != nil {
		return fmt.Errorf("%s %s: %w", strings.Join(s.composeCommand, " "), args[0], err)
	}
	return nil
}

func (s *Stack) listServices() []string {
	services := []string{"broker", "contexts", "triage", "alerts", "cleanup"}
	if s.Projects != "" {
		services = append(services, "actions")
	}
	return services
}

// startServices returns once services are healthy, and prints their last log lines on failure.
func (s *Stack) startServices(ctx context.Context, services ...string) error {
	err := s.runCompose(ctx, append([]string{"up", "--detach", "--no-build", "--wait", "--wait-timeout", "180"}, services...)...)
	if err != nil {
		_ = s.runCompose(ctx, "logs", "--tail", "5")
	}
	return err
}

// loadSettings returns the config, and whether it names this stack's broker.
func (s *Stack) loadSettings() (c config.Config, inUse bool, err error) {
	if config.ReadEnv().NATSURL != "" {
		return c, false, errors.New("HOOKWAKE_NATS_URL names a broker already; unset it first")
	}
	c, err = config.Load(s.home.Config(), config.Env{})
	if err != nil || c.NATS.URL == "" {
		return c, false, err
	}
	_, err = os.Stat(s.getStatePath())
	if err != nil || c.NATS.URL != s.state.formatBrokerURL() && c.NATS.URL != (Options{Port: s.state.OldPort}).formatBrokerURL() {
		return c, false, fmt.Errorf("%s names another broker under [nats], which is not this stack's to move", s.home.Config())
	}
	return c, true, nil
}

// withDaemonStopped stops the home's daemon and holds its lock while work runs. Hooks keep writing to the spool.
func (s *Stack) withDaemonStopped(ctx context.Context, work func() error) error {
	for {
		if err := client.StopDaemon(ctx, s.home); err != nil {
			return err
		}
		lock, err := s.home.LockRoles(home.Roles())
		if errors.Is(err, home.ErrRunning) && ctx.Err() == nil {
			continue // a hook started a new daemon in the meantime
		}
		if err != nil {
			return err
		}
		err = work()
		return errors.Join(err, s.home.AllowStart(), lock.Close())
	}
}

// ensureDaemonRunning starts the home's daemon with the current config, and waits until it responds to queries.
func (s *Stack) ensureDaemonRunning(ctx context.Context) error {
	c, _, err := s.loadSettings()
	if err != nil {
		return err
	}
	daemonClient, err := client.Connect(ctx, s.home, func() config.Config { return c })
	if err != nil {
		return err
	}
	daemonClient.Close()
	return nil
}

func (s *Stack) getSharedPath(names ...string) string {
	return filepath.Join(append([]string{client.ContainerDirectory(s.home)}, names...)...)
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
