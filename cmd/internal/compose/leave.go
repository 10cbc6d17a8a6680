package compose

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/google/renameio/v2"

	"github.com/hookwake/hookwake/cmd/internal/config"
)

// Leave copies the log and the archives back into the home, and then removes the containers and their volumes.
func (s *Stack) Leave(ctx context.Context) error {
	c, inUse, err := s.loadSettings()
	switch {
	case err != nil:
		return err
	case !inUse && !pathExists(s.getSharedPath()):
		return errors.New("this home does not use the compose stack")
	case inUse && pathExists(s.home.Stream()) && !s.state.Migrating:
		return fmt.Errorf("%s holds another history than the stack's; move it away first", s.home.Stream())
	case inUse:
		if err := s.withDaemonStopped(ctx, func() error { return s.migrateToHost(ctx, c) }); err != nil {
			return errors.Join(err, s.rollBackToStack(context.WithoutCancel(ctx)))
		}
	}
	// Remove the volumes only after a daemon has served a query from the home's copy.
	if err := s.ensureDaemonRunning(ctx); err != nil {
		return err
	}
	if err := s.removeStack(ctx); err != nil {
		return err
	}
	return s.withDaemonStopped(ctx, s.removeSharedFiles)
}

// rollBackToStack restarts the stack after a failed migrateToHost, if the config still names its broker.
func (s *Stack) rollBackToStack(ctx context.Context) error {
	if _, inUse, _ := s.loadSettings(); !inUse {
		return nil
	}
	switchErr := s.withDaemonStopped(ctx, s.switchToStackBroker)
	startErr := s.startServices(ctx, s.listServices()...)
	return errors.Join(switchErr, startErr)
}

func (s *Stack) migrateToHost(ctx context.Context, c config.Config) error {
	if err := s.saveState(stackState{Options: s.Options, Migrating: true, OldPort: s.state.OldPort}); err != nil {
		return err
	}
	if err := s.runCompose(ctx, "stop"); err != nil {
		return err
	}
	fmt.Fprintln(s.progress, "Moving the history out of the stack.")
	if err := s.copyFromVolume(ctx, "broker", LogDirectory); err != nil {
		return err
	}
	if !pathExists(s.home.Path(string(LogDirectory), "jetstream")) {
		return errors.New("the stack's volume holds no log; is this the engine that it ran on?")
	}
	if err := s.copyFromVolume(ctx, "cleanup", ArchiveDirectory); err != nil {
		return err
	}
	return s.writeBrokerConfig(c, "", nil)
}

func (s *Stack) removeSharedFiles() error {
	text, err := os.ReadFile(s.home.Config())
	if err != nil {
		return err
	}
	// This replaces the symlink with a regular file.
	if err := renameio.WriteFile(s.home.Config(), text, 0o600, renameio.WithTempDir(string(s.home))); err != nil {
		return err
	}
	return errors.Join(os.Chmod(s.home.Config(), 0o600), os.RemoveAll(s.getSharedPath()), os.RemoveAll(s.getStatePath()))
}
