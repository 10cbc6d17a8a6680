package daemon

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/actions"
	"github.com/hookwake/hookwake/workers/alerts"
	"github.com/hookwake/hookwake/workers/briefings"
	"github.com/hookwake/hookwake/workers/checkpoints"
	"github.com/hookwake/hookwake/workers/cleanup"
	"github.com/hookwake/hookwake/workers/triage"
)

// workerDefinition is everything that the daemon, `sync`, `status` and the health check know about one worker.
type workerDefinition struct {
	role home.Role
	// perHost marks a worker that uses local files or the desktop, so every host of a shared broker runs it by default.
	perHost bool
	// earlyTasks start before the queues are opened, so they cannot use them.
	earlyTasks []taskDefinition
	tasks      []taskDefinition
	consumers  []consumerDefinition
}

// taskDefinition describes a supervised goroutine.
type taskDefinition struct {
	name            string // the component under which errors are reported; by default the worker's role
	run             func(*runState, context.Context) error
	maxRestartDelay time.Duration // by default defaultMaxRestartDelay
}

// consumerDefinition describes a durable consumer, which the workers package runs with retries and dead letters.
type consumerDefinition struct {
	spec       workers.Spec
	newHandler func(*runState) workers.Handler
}

// listWorkers returns the worker table for host. It has an entry for each of home.Roles, whose order is that of the
// lock file. Here a worker precedes those that consume its events, which is the order in which `sync` checks them.
func listWorkers(host string) []workerDefinition {
	return []workerDefinition{
		{role: home.Broker}, // started by runOnce, before the connection
		{
			role:       home.Contexts,
			earlyTasks: []taskDefinition{{run: (*runState).runProjection}}, // commands wait only for this task
		},
		{
			role:      home.Relay, // checkpoints must run where the sessions do, as the relay does
			perHost:   true,
			tasks:     []taskDefinition{{name: "checkpoints", run: (*runState).expireCheckpointsPeriodically}},
			consumers: []consumerDefinition{{checkpoints.ConsumerSpec(host), (*runState).newCheckpointsHandler}},
		},
		{
			role: home.Triage,
			consumers: []consumerDefinition{
				{triage.LiveSpec(), (*runState).newTriageHandler},
				{triage.HistorySpec(), (*runState).newTriageHandler},
				{triage.ReevaluationSpec(), (*runState).newReevaluationHandler},
			},
		},
		{
			role:      home.Actions,
			perHost:   true,
			tasks:     []taskDefinition{{run: (*runState).recoverActions}, {run: (*runState).deleteExpiredFilesPeriodically}},
			consumers: []consumerDefinition{{actions.ConsumerSpec(host), (*runState).newActionsHandler}},
		},
		{
			role: home.Cleanup,
			tasks: []taskDefinition{
				{name: "erasure", run: (*runState).runEraser, maxRestartDelay: maxErasureRetryDelay},
				{name: "retention", run: (*runState).archiveSessionsPeriodically, maxRestartDelay: time.Minute},
			},
			consumers: []consumerDefinition{{cleanup.Spec(), (*runState).newErasureHandler}},
		},
		{
			role:      home.Relay,
			perHost:   true,
			tasks:     []taskDefinition{{run: (*runState).runRelay}, {name: "config", run: (*runState).maintainSharedConfig}},
			consumers: []consumerDefinition{{cleanup.HostSpec(host), (*runState).newHostCleanupHandler}},
		},
		{
			role:      home.Briefings,
			perHost:   true,
			tasks:     []taskDefinition{{run: (*runState).writeBriefingsPeriodically}, {name: "status line", run: (*runState).writeStatusLine}},
			consumers: []consumerDefinition{{briefings.Spec(host), (*runState).newBriefingsHandler}},
		},
		{
			role:  home.Alerts,
			tasks: []taskDefinition{{run: (*runState).recordDeliveredAlerts}, {name: "budget", run: (*runState).watchBudget}},
			consumers: []consumerDefinition{
				{alerts.DispatcherSpec(), (*runState).newAlertDispatchHandler},
				defineChannelConsumer(alerts.Telegram, host),
				defineChannelConsumer(alerts.Webhook, host),
			},
		},
		{role: home.Remote, perHost: true, tasks: []taskDefinition{{run: (*runState).runRemote}}},
		{
			role:      home.Desktop,
			perHost:   true,
			consumers: []consumerDefinition{defineChannelConsumer(alerts.Desktop, host)},
		},
	}
}

// selectWorkers returns the entries of the worker table whose role is in roles.
func selectWorkers(host string, roles []home.Role) []workerDefinition {
	return slices.DeleteFunc(listWorkers(host), func(worker workerDefinition) bool { return !slices.Contains(roles, worker.role) })
}

// DefaultRoles returns the roles that `serve` runs without --only.
func DefaultRoles(settings config.Config) []home.Role {
	if listed := settings.Daemon.Workers; len(listed) > 0 {
		return listed
	}
	if settings.NATS.URL == "" {
		return home.Roles()
	}
	perHost := map[home.Role]bool{}
	for _, worker := range listWorkers("") {
		perHost[worker.role] = worker.perHost
	}
	return slices.DeleteFunc(home.Roles(), func(role home.Role) bool { return !perHost[role] })
}

// ConsumerSpecs returns every worker's consumers for host, in the order of the worker table.
func ConsumerSpecs(host string) []workers.Spec { return listConsumerSpecs(host, home.Roles()) }

func listConsumerSpecs(host string, roles []home.Role) []workers.Spec {
	var specs []workers.Spec
	for _, worker := range selectWorkers(host, roles) {
		for _, consumer := range worker.consumers {
			specs = append(specs, consumer.spec)
		}
	}
	return specs
}

// listEarlyTasks returns the tasks of this process that start before the queues are opened.
func (r *runState) listEarlyTasks() []task {
	var tasks []task
	for _, worker := range selectWorkers(r.client.Log.Host, r.roles) {
		tasks = append(tasks, r.bindTasks(worker.role, worker.earlyTasks)...)
	}
	return tasks
}

// listTasks returns the remaining tasks of this process, including one for each consumer.
func (r *runState) listTasks() []task {
	var tasks []task
	for _, worker := range selectWorkers(r.client.Log.Host, r.roles) {
		tasks = append(tasks, r.bindTasks(worker.role, worker.tasks)...)
		for _, consumer := range worker.consumers {
			handler := consumer.newHandler(r)
			tasks = append(tasks, task{
				name: cmp.Or(consumer.spec.Name, string(worker.role)),
				run:  func(ctx context.Context) error { return r.queues.Run(ctx, consumer.spec, handler) },
			})
		}
	}
	return tasks
}

func (r *runState) bindTasks(role home.Role, definitions []taskDefinition) []task {
	var tasks []task
	for _, definition := range definitions {
		tasks = append(tasks, task{
			name:            cmp.Or(definition.name, string(role)),
			run:             func(ctx context.Context) error { return definition.run(r, ctx) },
			maxRestartDelay: definition.maxRestartDelay,
		})
	}
	return tasks
}
