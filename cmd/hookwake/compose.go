package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/compose"
	"github.com/hookwake/hookwake/cmd/internal/daemon"
	"github.com/hookwake/hookwake/cmd/internal/home"
)

func (a *app) newComposeCommand() *cobra.Command {
	return newParentCommand("compose", "Run the broker and the workers in containers", a.newComposeUpCommand(), a.newComposeLeaveCommand(), a.newComposeHealthCommand(), a.newComposePackCommand(), a.newComposeUnpackCommand())
}

// withStack makes cmd call run with the home's compose stack.
func (a *app) withStack(cmd *cobra.Command, run func(ctx context.Context, stack *compose.Stack) error) *cobra.Command {
	file := cmd.Flags().String("file", "docker-compose.yml", "the compose `file` in a checkout of hookwake")
	cmd.Args = requireArgCount(0, 0)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := a.resolveHome()
		if err != nil {
			return err
		}
		stack, err := compose.Open(cmd.Context(), dir, *file, os.Stderr)
		if err != nil {
			return err
		}
		defer stack.Close()
		return run(cmd.Context(), stack)
	}
	return cmd
}

func (a *app) newComposeUpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "up",
		Short:   "Build and start the containers, and move this machine's history into them",
		Long:    "Build and start the containers, and move this machine's history into them. It can be repeated, and remembers its flags.",
		Example: "  hookwake compose up\n  hookwake compose up --projects ~/code --port 4333",
	}
	port := cmd.Flags().Int("port", 4222, "the broker's port on 127.0.0.1")
	projects := cmd.Flags().String("projects", "", "run auto-actions in a container too, on the repositories in this `directory`; \"\" disables that")
	return a.withStack(cmd, func(ctx context.Context, stack *compose.Stack) error {
		if cmd.Flags().Changed("port") {
			stack.Port = *port
		}
		if cmd.Flags().Changed("projects") {
			stack.Projects = *projects
		}
		if err := stack.Up(ctx); err != nil {
			return err
		}
		a.out.Printf("The stack is up on 127.0.0.1:%d, with this machine's history. `hookwake doctor` checks the path from the hooks to it.\n", stack.Port)
		return nil
	})
}

func (a *app) newComposeLeaveCommand() *cobra.Command {
	return a.withStack(&cobra.Command{
		Use: "leave", Short: "Move the history back to this machine, and remove the containers", Example: "  hookwake compose leave",
	}, func(ctx context.Context, stack *compose.Stack) error {
		if err := stack.Leave(ctx); err != nil {
			return err
		}
		a.out.Printf("hookwake runs without containers again.\n")
		return nil
	})
}

func (a *app) newComposeHealthCommand() *cobra.Command {
	return &cobra.Command{
		Use: "health", Short: "Exit with status 1 unless this home's running workers are healthy", Example: "  hookwake compose health", Args: requireArgCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, settings, err := a.loadSettings()
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), 10*time.Second)
			defer cancel()
			return daemon.CheckHealth(ctx, dir, settings)
		},
	}
}

// newVolumeCommand returns a hidden command that `up` and `leave` run in a one-off container, while the service that
// owns the volume is stopped.
func (a *app) newVolumeCommand(use string, count int, run func(dir home.Dir, args []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: "Copy a directory between a home and a volume", Hidden: true, Args: requireArgCount(count, count),
		RunE: func(_ *cobra.Command, args []string) error {
			dir, err := a.resolveHome()
			if err != nil {
				return err
			}
			lock, err := dir.LockRoles(home.Roles())
			if err != nil {
				return err
			}
			return errors.Join(run(dir, args), lock.Close())
		},
	}
}

func (a *app) newComposePackCommand() *cobra.Command {
	return a.newVolumeCommand("pack DIRECTORY", 1, func(dir home.Dir, args []string) error {
		return compose.PackDirectory(dir, compose.Directory(args[0]), os.Stdout)
	})
}

func (a *app) newComposeUnpackCommand() *cobra.Command {
	return a.newVolumeCommand("unpack", 0, func(dir home.Dir, _ []string) error {
		return compose.UnpackDirectory(dir, compose.LogDirectory, os.Stdin)
	})
}
