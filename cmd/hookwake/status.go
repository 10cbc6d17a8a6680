package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/daemon"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/actions"
)

type statusReport struct {
	Running         bool          `json:"running"`
	PID             int           `json:"pid"`
	SpooledCount    int           `json:"spooled"`
	DeadLetterCount int           `json:"dead"`
	Home            string        `json:"home"`
	EventCount      uint64        `json:"events,omitempty"`
	Bytes           uint64        `json:"bytes,omitempty"`
	Lag             []workers.Lag `json:"lag,omitempty"`
	Paused          []string      `json:"paused,omitempty"`
	Problems        []string      `json:"problems,omitempty"`
}

func (a *app) newStatusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show the daemon, its lag and the dead letters, without starting it",
		Example: "  hookwake status --json",
		Args:    requireArgCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, settings, configErr := a.loadSettings()
			if dir == "" {
				return configErr
			}
			s := readStatus(cmd.Context(), dir, settings, configErr)
			if asJSON {
				return a.out.PrintJSON(s)
			}
			a.printStatus(s)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func readStatus(ctx context.Context, dir home.Dir, settings config.Config, configErr error) statusReport {
	spooled, spoolErr := dir.Spool().List()
	s := statusReport{Running: dir.IsDaemonRunning(), SpooledCount: len(spooled), DeadLetterCount: client.LastDeadLetterCount(dir), Home: string(dir), Problems: client.ComponentErrors(dir)}
	if pids := client.DaemonPIDs(dir); len(pids) > 0 {
		s.PID = pids[0]
	}
	var brokerErr error
	if s.Running || settings.NATS.URL != "" {
		brokerErr = s.readBrokerStatus(ctx, dir, settings)
	}
	for _, err := range []error{configErr, spoolErr, brokerErr} {
		if err != nil {
			s.Problems = append(s.Problems, err.Error())
		}
	}
	return s
}

func (s *statusReport) readBrokerStatus(ctx context.Context, dir home.Dir, settings config.Config) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	daemonClient, err := client.Dial(ctx, dir, func() config.Config { return settings })
	if err != nil {
		return err
	}
	defer daemonClient.Close()
	queues, err := daemonClient.OpenQueues(ctx)
	if err != nil {
		return err
	}
	state, stateErr := daemonClient.Log.GetState(ctx)
	letters, deadErr := queues.ListDeadLetters(ctx)
	lags, lagErr := client.ReadLags(ctx, queues, daemon.ConsumerSpecs(daemonClient.Log.Host))
	runs, runsErr := store.Client{Conn: daemonClient.Log.Conn}.AsOf(state.LastSeq).ListRuns(ctx, store.RunFilter{Limit: 500})
	s.EventCount = state.Msgs
	s.Bytes = state.Bytes
	s.DeadLetterCount = len(letters)
	s.Lag = lags
	s.Paused = actions.FindPausedProjects(runs)
	return errors.Join(stateErr, deadErr, lagErr, runsErr)
}

func (a *app) printStatus(s statusReport) {
	running := "not running; the next hook or command starts it"
	if s.Running {
		running = fmt.Sprint("running as process ", s.PID)
	}
	a.out.Printf("Daemon   %s\nHome     %s\nSpool    %s waiting\nDead     %s\n", running, s.Home, plain.FormatCount(s.SpooledCount, "event"), plain.FormatCount(s.DeadLetterCount, "letter"))
	if s.Lag != nil {
		a.out.Printf("Log      %s, %.1f MB\n", plain.FormatCount(int(s.EventCount), "event"), float64(s.Bytes)/1e6)
	}
	for _, lag := range s.Lag {
		if lag.Active+lag.Waiting > 0 {
			a.out.Printf("Lag      %s: %d to do, %d awaiting a retry\n", lag.Queue, lag.Active, lag.Waiting)
		}
	}
	for _, project := range s.Paused {
		a.out.Printf("Paused   %s\n", formatPausedNote(project))
	}
	for _, problem := range s.Problems {
		a.out.Printf("Problem  %s\n", problem)
	}
}
