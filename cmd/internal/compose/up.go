package compose

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/daemon"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/disk"
	"github.com/hookwake/hookwake/workers/contexts"
)

// Up builds and starts the stack, and moves the home's history into it. It can be run again at any point.
func (s *Stack) Up(ctx context.Context) error {
	c, inUse, err := s.loadSettings()
	if err != nil {
		return err
	}
	if err := s.validateSettings(c); err != nil {
		return err
	}
	if err := s.writeSharedFiles(ctx, c); err != nil {
		return err
	}
	if err := s.runCompose(ctx, append([]string{"build"}, s.listServices()...)...); err != nil {
		return err
	}
	if inUse {
		err = s.updateStack(ctx)
	} else {
		err = s.migrateToStack(ctx)
	}
	if err != nil {
		return err
	}
	return s.ensureDaemonRunning(ctx)
}

func (s *Stack) migrateToStack(ctx context.Context) error {
	err := s.verifyEmptyStack(ctx)
	if err == nil {
		err = s.withDaemonStopped(ctx, func() error {
			if pathExists(s.home.Stream()) {
				if err := s.transferLog(ctx); err != nil {
					return err
				}
			}
			return s.switchToStackBroker()
		})
	}
	_, inUse, settingsErr := s.loadSettings()
	if !inUse && settingsErr == nil {
		// The config still selects the embedded broker, so the stack can be removed.
		removeErr := s.removeStack(context.WithoutCancel(ctx))
		return errors.Join(fmt.Errorf("%w\nhookwake goes on as before, without containers", err), removeErr)
	}
	if err != nil || settingsErr != nil {
		return errors.Join(err, settingsErr)
	}
	return s.startServices(ctx, s.listServices()...)
}

// transferLog copies the home's log into the broker's empty volume, and starts the broker on it.
func (s *Stack) transferLog(ctx context.Context) error {
	if !s.state.Migrating {
		return fmt.Errorf("the stack's volume has a history already, and so has this home; to merge them, run `hookwake export FILE` "+
			"and `hookwake stop`, move %s away, run this again, and then `hookwake restore FILE`", s.home.Stream())
	}
	fmt.Fprintln(s.progress, "Moving the history into the stack.")
	if err := errors.Join(s.runCompose(ctx, "stop"), ctx.Err()); err != nil {
		return err
	}
	if err := s.copyLogToVolume(ctx); err != nil {
		return err
	}
	// Start no worker yet: if the migration failed now, the home's workers would repeat its jobs.
	_, err := s.startBroker(ctx)
	return err
}

// verifyEmptyStack starts every service on an empty log, to verify the stack before any data depends on it. It sets
// Migrating only if the volume's log is empty.
func (s *Stack) verifyEmptyStack(ctx context.Context) error {
	if s.state.Migrating { // the volumes hold the remains of an interrupted migration
		if err := s.removeStack(ctx); err != nil {
			return err
		}
	}
	if err := s.saveState(stackState{Options: s.Options}); err != nil {
		return err
	}
	lastSeq, err := s.startBroker(ctx)
	if err != nil || lastSeq > 0 {
		return err
	}
	if err := s.saveState(stackState{Options: s.Options, Migrating: true}); err != nil {
		return err
	}
	return s.startServices(ctx, s.listServices()...)
}

// startBroker starts the broker service, connects to it as this host's daemon will, and returns the last sequence of
// its log.
func (s *Stack) startBroker(ctx context.Context) (uint64, error) {
	if err := s.startServices(ctx, "broker"); err != nil {
		return 0, err
	}
	c, _, err := s.loadSettings()
	if err != nil {
		return 0, err
	}
	c.NATS.URL = s.formatBrokerURL()
	daemonClient, err := client.Dial(ctx, s.home, func() config.Config { return c })
	if err != nil {
		return 0, err
	}
	defer daemonClient.Close()
	state, err := daemonClient.Log.GetState(ctx)
	return state.LastSeq, err
}

// updateStack applies new images and options to a stack that already has the log. On failure it restores the previous
// options.
func (s *Stack) updateStack(ctx context.Context) error {
	if s.Projects == "" {
		if err := s.runCompose(ctx, "rm", "--stop", "--force", "actions"); err != nil {
			return err
		}
	}
	if err := s.startServices(ctx, s.listServices()...); err != nil {
		if s.Options != s.state.Options {
			s.Options = s.state.Options
			err = errors.Join(err, s.updateStack(context.WithoutCancel(ctx)))
		}
		return err
	}
	return s.withDaemonStopped(ctx, s.switchToStackBroker)
}

// switchToStackBroker makes the stack's log authoritative, and deletes the home's copy.
func (s *Stack) switchToStackBroker() error {
	c, _, err := s.loadSettings()
	if err != nil {
		return err
	}
	next := stackState{Options: s.Options, Migrating: s.state.Migrating, OldPort: s.state.OldPort}
	if c.NATS.URL == s.state.formatBrokerURL() {
		next.OldPort = s.state.Port
	}
	if err := s.saveState(next); err != nil {
		return err
	}
	var localRoles []home.Role
	if s.Projects != "" {
		localRoles = slices.DeleteFunc(daemon.DefaultRoles(config.Config{NATS: config.NATS{URL: s.formatBrokerURL()}}), func(r home.Role) bool { return r == home.Actions })
	}
	if err := s.writeBrokerConfig(c, s.formatBrokerURL(), localRoles); err != nil {
		return err
	}
	obsoletePaths := contexts.Files(s.home.Projection())
	if s.state.Migrating {
		obsoletePaths = append(obsoletePaths, s.home.Stream(), s.home.Stream()+incomingSuffix)
	}
	for _, path := range obsoletePaths {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return s.saveState(stackState{Options: s.Options})
}

// writeBrokerConfig sets the broker URL and this host's workers. A worker list without the broker is invalid without a
// URL, so an empty list is written before the URL and any other list after it.
func (s *Stack) writeBrokerConfig(c config.Config, url string, localRoles []home.Role) error {
	setWorkers := func(roles []home.Role) error {
		return config.WriteSettings(s.home.Config(), "daemon", config.Setting{Key: "workers", Value: roles})
	}
	if len(localRoles) == 0 && len(c.Daemon.Workers) > 0 {
		if err := setWorkers([]home.Role{}); err != nil {
			return err
		}
	}
	if err := config.WriteSettings(s.home.Config(), "nats", config.Setting{Key: "url", Value: url}); err != nil {
		return err
	}
	if len(localRoles) > 0 {
		if err := setWorkers(localRoles); err != nil {
			return err
		}
	}
	return disk.SyncPath(s.getSharedPath()) // the edit must be durable before the other copy of the log is deleted
}

// removeStack removes the containers. It removes the volumes too if they are known to hold only a redundant copy.
func (s *Stack) removeStack(ctx context.Context) error {
	if !s.state.Migrating {
		return s.runCompose(ctx, "down")
	}
	if err := s.runCompose(ctx, "down", "--volumes"); err != nil {
		return err
	}
	return s.saveState(stackState{Options: s.state.Options})
}
