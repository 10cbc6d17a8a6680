package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/store"
)

// CheckHealth returns an error unless the running workers of dir can process jobs. It does not start the daemon.
func CheckHealth(ctx context.Context, dir home.Dir, settings config.Config) error {
	if !dir.IsDaemonRunning() {
		return errors.New("no worker is running")
	}
	if componentErrors := client.ComponentErrors(dir); len(componentErrors) > 0 {
		return errors.New(strings.Join(componentErrors, "\n"))
	}
	if err := client.CheckDiskSpace(dir); err != nil {
		return err
	}
	c, err := client.Dial(ctx, dir, func() config.Config { return settings })
	if err != nil {
		return err
	}
	defer c.Close()
	runningRoles := slices.DeleteFunc(home.Roles(), func(role home.Role) bool {
		_, held := dir.FindLockHolder(role)
		return !held
	})
	if slices.Contains(runningRoles, home.Contexts) {
		// A query would block until the projection has applied the whole log.
		if err := (store.Client{Conn: c.Log.Conn}).Ping(ctx); err != nil {
			return err
		}
	}
	queues, err := c.OpenQueues(ctx)
	if err != nil {
		return err
	}
	for _, spec := range listConsumerSpecs(c.Log.Host, runningRoles) {
		active, err := queues.HasActiveConsumer(ctx, spec)
		if err != nil {
			return err
		}
		if !active {
			return fmt.Errorf("queue %q has no active consumer", spec.Queue)
		}
	}
	return nil
}
