package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/daemon"
	"github.com/hookwake/hookwake/cmd/internal/installer"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/actions"
	"github.com/hookwake/hookwake/workers/relay"
)

// checkStore checks the log and the workers, and returns the projects of this host's sessions.
func (c *checker) checkStore(ctx context.Context, daemonClient *client.Client) (projects []string) {
	for _, componentError := range client.ComponentErrors(c.home) {
		c.addFinding(Problem, "The daemon keeps retrying; see "+c.home.Log()+".", "%s", componentError)
	}
	flushCtx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	backlog, _ := relay.Flush(flushCtx, daemonClient.Log, false)
	if backlog.Refused != "" {
		c.addFinding(Problem, "", "%s", backlog.Refused)
	}
	storeClient, err := store.NewCurrentClient(ctx, daemonClient.Log)
	progress, progressErr := storeClient.GetProgress(ctx)
	if err := cmp.Or(err, progressErr); err != nil {
		c.addFinding(Problem, "", "The store does not respond: %v", err)
		return nil
	}
	c.checkLog(ctx, daemonClient, progress)
	c.checkSkippedInput(progress)
	c.checkErasure(progress)
	sessions, sessionsErr := storeClient.ListSessions(ctx, store.SessionFilter{})
	runs, runsErr := storeClient.ListRuns(ctx, store.RunFilter{Limit: 500})
	jobsErr := c.checkJobs(ctx, daemonClient)
	if err := errors.Join(sessionsErr, runsErr, jobsErr); err != nil {
		c.addFinding(Problem, "", "%v", err)
	}
	for _, project := range actions.FindPausedProjects(runs) {
		c.addFinding(Problem, "`hookwake actions` shows why. They resume when `hookwake actions run ID` or `hookwake dead retry` succeeds.",
			"The auto-actions of %s are paused.", project)
	}
	for _, session := range sessions {
		if session.Host == daemonClient.Log.Host && session.Project != "" {
			projects = append(projects, session.Project)
		}
	}
	return projects
}

func (c *checker) checkLog(ctx context.Context, daemonClient *client.Client, progress store.Progress) {
	// The projection may have read an event before it was corrupted on disk, so the log is read again.
	lost, err := daemonClient.Log.FindMissingSeqs(ctx, progress.LastAppliedSeq)
	var gaps events.Ranges
	if err == nil {
		gaps, err = subtractErased(ctx, daemonClient, lost)
	}
	switch {
	case err != nil:
		c.addFinding(Problem, "", "The log cannot be read: %v", err)
	case progress.Lost != "":
		c.addFinding(Problem, "The daemon reads again what the transcripts still hold, and `hookwake restore` brings back what an export does. Then delete "+progress.Lost+".",
			"The log has lost events that it once held: they are missing or corrupt, or it was replaced.")
	case len(gaps)+len(progress.Gaps) > 0:
		if len(gaps) == 0 {
			gaps = progress.Gaps
		}
		var ranges []string
		for _, gap := range gaps[:min(len(gaps), 10)] {
			ranges = append(ranges, fmt.Sprintf("%d-%d", gap.First, gap.Last))
		}
		c.addFinding(Problem, "`hookwake restore` brings back what an export holds. After `hookwake rebuild`, the daemon reads again what the transcripts still hold.",
			"The log has %s that nothing explains: events %s are missing or corrupt.", plain.FormatCount(len(gaps), "gap"), strings.Join(ranges, ", "))
	default:
		c.addFinding(OK, "", "The log is whole, up to event %s.", plain.FormatNumber(int64(progress.LastAppliedSeq)))
	}
}

// checkSkippedInput reports the payloads, transcript lines and events that were not stored or not applied.
func (c *checker) checkSkippedInput(progress store.Progress) {
	if progress.TooLarge > 0 {
		c.addFinding(Note, "The transcript may still hold what they said.", "%s too large to keep (over 64 MB, or over 5 s to mask).", plain.FormatCount(progress.TooLarge, "payload"))
	}
	if progress.OversizedLineCount > 0 {
		c.addFinding(Note, "The lines after them are stored.", "%s too large to keep (over 256 MB).", plain.FormatCount(progress.OversizedLineCount, "transcript line"))
	}
	if progress.SkippedCount > 0 {
		var lines []string
		for _, skipped := range progress.Skipped[:min(len(progress.Skipped), 5)] {
			lines = append(lines, fmt.Sprintf("event %d (%s): %s", skipped.Seq, skipped.Kind, skipped.Error))
		}
		c.addFinding(Problem, "They stay in the log, and `hookwake events` lists them. `hookwake rebuild` tries them again.",
			"%s could not be applied, and skipped:\n%s", plain.FormatCount(progress.SkippedCount, "event"), strings.Join(lines, "\n"))
	}
	probe, _ := events.Probe.HookName()
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(progress.Hooks)), func(name string) bool {
		return name == probe || slices.Contains(installer.ListHookEvents(registry.Default()), name) // the kinds have its names
	})
	if len(unknown) > 0 {
		c.addFinding(Note, "They are kept, and `hookwake events` lists them.", "Hooks sent unknown events, which nothing here uses: %s.", strings.Join(unknown, ", "))
	}
}

// subtractErased uses the current erasures, because one may have run during the audit.
func subtractErased(ctx context.Context, daemonClient *client.Client, missing events.Ranges) (events.Ranges, error) {
	storeClient, err := store.NewCurrentClient(ctx, daemonClient.Log)
	if err != nil {
		return nil, err
	}
	erased, err := storeClient.ListErased(ctx)
	return missing.Subtract(erased), err
}

func (c *checker) checkErasure(progress store.Progress) {
	pending := client.DescribePendingWork(progress)
	if pending == "" {
		return
	}
	severity := Note
	if progress.Erasure.ForgetPending() || progress.RebuildError != "" {
		severity = Problem
	}
	c.addFinding(severity, "The workers keep trying, and `hookwake sync` waits for them. They need free disk space.", "Work is pending: %s.", pending)
}

func (c *checker) checkJobs(ctx context.Context, daemonClient *client.Client) error {
	queues, err := daemonClient.OpenQueues(ctx)
	if err != nil {
		return err
	}
	letters, deadErr := queues.ListDeadLetters(ctx)
	if len(letters) > 0 {
		c.addFinding(Problem, "`hookwake dead` lists them; `hookwake dead retry` and `hookwake dead drop` resolve them.", "There are dead letters: %s failed permanently, the last with: %s",
			plain.FormatCount(len(letters), "job"), plain.TruncateLine(letters[len(letters)-1].Error, 200))
	} else if deadErr == nil {
		c.addFinding(OK, "", "There are no dead letters.")
	}
	lags, lagErr := client.ReadLags(ctx, queues, daemon.ConsumerSpecs(daemonClient.Log.Host))
	for _, lag := range lags {
		if lag.Waiting > 0 {
			c.addFinding(Note, c.home.Log()+" says why.", "%s has %s awaiting a retry.", lag.Queue, plain.FormatCount(lag.Waiting, "job"))
		}
	}
	return errors.Join(deadErr, lagErr)
}
