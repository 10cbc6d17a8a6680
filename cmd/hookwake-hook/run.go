package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/hookconfig"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/claudecode"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/hooks"
	"github.com/hookwake/hookwake/hooks/advice"
	"github.com/hookwake/hookwake/hooks/guard"
)

// handleHookEvent handles one event. The response is written first, so that the guard holds when recording fails.
func handleHookEvent(dir home.Dir, sourceName string, plugin bool, pending *pendingRequest) error {
	now := time.Now()
	in, inputErr := readInput(0)
	payload := source.ViewAsString(in.text)
	adapter, sourceErr := selectSource(sourceName, payload)
	inputErr = cmp.Or(inputErr, sourceErr)
	environment := adapter.ReadEnvironment(os.Getenv)
	env := readChainEnv(dir, environment)
	var calls []hooks.Context
	for _, translated := range adapter.TranslateHook(payload) {
		calls = append(calls, hooks.FromPayload(translated, env, now))
	}
	if plugin && isRegisteredInSettings(adapter, environment, calls[0]) {
		return nil
	}
	settings, configErr := hookconfig.Load(dir.Config())
	c, chainErr := runChain(buildChain(adapter, environment, settings), calls)
	location := locateSession(adapter, environment, c)
	briefing, briefingErr := loadBriefing(c, settings, dir.Briefing(location.Project))
	responseErr := errors.Join(briefingErr, writeResponse(adapter, c, settings, briefing))

	switch {
	case inputErr != nil, in.size > maxInputSize:
	case !gjson.Valid(payload):
		inputErr = errors.New("the input is not valid JSON")
	case c.Event() == "":
		inputErr = errors.New("the input has no hook_event_name")
	}
	var recordErr, remoteErr error
	if inputErr == nil {
		event := buildEvent(adapter, environment, c, in, location)
		captureFiles(adapter, calls, event.Capture)
		if briefing.Text != "" {
			event.Capture.Briefing = &briefing.Manifest
		}
		remoteErr = pending.prepareRemote(dir, adapter, in.text, event)
		recordErr = dir.Spool().Append(event)
	} else {
		in.rest = append(in.text, in.rest...)
	}
	if len(in.rest) > 0 {
		recordErr = errors.Join(recordErr, dir.Spool().QuarantineInput(redact.JSON(source.SanitizeHook(adapter, in.rest))))
	}
	if recordErr != nil {
		recordErr = fmt.Errorf("an event was not recorded: %w", recordErr)
	}
	return errors.Join(inputErr, configErr, chainErr, responseErr, recordErr, remoteErr, dir.EnsureDaemonRunning())
}

// selectSource returns the adapter for a payload. With an unknown name it still returns one, so that the guard runs.
func selectSource(name, payload string) (source.Source, error) {
	adapter, err := registry.Lookup(name)
	if name == "" || err != nil {
		adapter = registry.DetectHook(payload, os.Getenv)
	}
	return adapter, err
}

// runChain runs the chain on each call of a payload, and returns the first result with the strictest decision.
func runChain(chain hooks.Chain, calls []hooks.Context) (strictest hooks.Context, err error) {
	strictestRank := -1
	for _, call := range calls {
		result, callErr := chain.Run(call)
		err = cmp.Or(err, callErr)
		decision, _ := guard.Verdict(result)
		if rank := slices.Index([]string{"", guard.Ask, guard.Deny}, decision); rank > strictestRank {
			strictest = result
			strictestRank = rank
		}
	}
	return strictest, err
}

func buildChain(adapter source.Source, environment source.Environment, settings hookconfig.Settings) hooks.Chain {
	if !hookconfig.IsEnabled(settings.Guard.Enabled) {
		return hooks.Chain{advice.New()}
	}
	options := settings.Guard.Options
	_, hasDialogs := adapter.(source.Dialogs)
	options.CannotAsk = !hasDialogs
	options.TrustsWorkingDir = environment.ConfinesWorkingDir
	return hooks.Chain{guard.New(options), advice.New()}
}

// readChainEnv returns the only variables that the chain of hooks sees.
func readChainEnv(dir home.Dir, environment source.Environment) map[string]string {
	env := events.SelectRecordedEnv(os.Getenv)
	if environment.IsShared { // they could name another session's task
		clear(env)
	}
	if dir != os.DevNull {
		env[guard.DataDirVariable] = string(dir)
	}
	if environment.ProjectDir != "" { // another coding agent's hook can only have inherited the variable
		env[claudecode.ProjectDirVariable] = environment.ProjectDir
	}
	for _, name := range []string{"HOME", "TMPDIR"} {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	return env
}

// getStartDir returns the directory in which the session started.
func getStartDir(environment source.Environment, c hooks.Context) string {
	return cmp.Or(environment.ProjectDir, c.Cwd())
}

// isRegisteredInSettings reports whether a settings file runs the hook for this event, as well as the plugin.
func isRegisteredInSettings(adapter source.Source, environment source.Environment, c hooks.Context) bool {
	host, hasPlugins := adapter.(source.PluginHost)
	return hasPlugins && host.IsRegisteredInSettings(getStartDir(environment, c), c.Event())
}
