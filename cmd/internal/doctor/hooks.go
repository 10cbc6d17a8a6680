package doctor

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
)

const probeTimeout = 5 * time.Second

// hookProbe is a hook command as a coding agent runs it.
type hookProbe struct {
	adapter source.Source
	label   string
	command string
	env     []string // in addition to that of this process
	advice  string   // if it does not run
}

// listHookProbes returns every hook command that the coding agents run or, if there is none, one for the hook in the
// directory of this executable.
func (c *checker) listHookProbes(setups []agentSetup) (probes []hookProbe) {
	for _, setup := range setups {
		for _, command := range setup.commands {
			probes = append(probes, hookProbe{setup.adapter, setup.adapter.Title(), command, nil, "Run `hookwake install` again."})
		}
		if setup.plugin.HookCommand != "" {
			probes = append(probes, hookProbe{setup.adapter, "the plugin", setup.plugin.HookCommand, setup.plugin.Env, pluginAdvice})
		}
	}
	if len(setups) == 0 {
		hook, _ := home.FindProgram("hookwake-hook")
		command := plain.ShellQuote(hook) + " --home " + plain.ShellQuote(string(c.home))
		probes = append(probes, hookProbe{registry.Default(), "not installed", command, nil, "Install hookwake-hook in the directory of hookwake."})
	}
	return probes
}

// probeHook runs a hook command, and waits until the projection has applied its event.
func (c *checker) probeHook(ctx context.Context, daemonClient *client.Client, probe hookProbe) {
	command := probe.command
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	state, err := daemonClient.Log.GetState(ctx)
	if err != nil {
		c.addFinding(Problem, "", "%v", err)
		return
	}
	nonce := rand.Text()
	startedAt := time.Now()
	hook := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	hook.Stdin = bytes.NewReader(probe.adapter.EncodeProbe(nonce))
	hook.Env = append(os.Environ(), probe.env...)
	hook.WaitDelay = time.Second
	output, err := hook.CombinedOutput()
	if err != nil || len(output) > 0 {
		c.addFinding(Problem, probe.advice, "The hook command %s does not run cleanly (%s): %s", command, cmp.Or(err, errors.New("it prints output")), bytes.TrimSpace(output))
		return
	}
	errArrived := errors.New("arrived")
	err = daemonClient.Log.ScanEvents(ctx, stream.ScanOptions{FromSeq: state.LastSeq + 1, Follow: true, OnCorrupt: func(error) {}}, func(event events.Event) error {
		if event.Kind != events.Probe || !bytes.Contains(event.Data, []byte(nonce)) {
			return nil
		}
		known, err := store.Client{Conn: daemonClient.Log.Conn}.AsOf(event.Seq).HasEvents(ctx, store.EventRef{ID: event.ID})
		if err == nil && known[0] {
			return errArrived
		}
		return err
	})
	if !errors.Is(err, errArrived) {
		c.addFinding(Problem, "Check that the command records into "+string(c.home)+" (`hookwake install` makes it so), and see `hookwake status`.",
			"An event from %s did not reach the store within %s.", command, probeTimeout)
		return
	}
	c.addFinding(OK, "", "An event went from the hook to the store in %d ms (%s).", time.Since(startedAt).Milliseconds(), probe.label)
}
