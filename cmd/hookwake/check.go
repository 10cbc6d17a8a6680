package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/workers/actions/reasoning"
)

func (a *app) newCheckCommand() *cobra.Command {
	var asJSON, asHook bool
	cmd := &cobra.Command{
		Use:     "reasoning [PATH]",
		Short:   "Check the reasoning log in a THOUGHTS.md",
		Long:    "Check a THOUGHTS.md, or the one in a directory. The default is the run directory that the environment names, or else the working directory.",
		Example: "  hookwake check reasoning runs/run-0042",
		Args:    requireArgCount(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if asHook {
				return a.runGate(checkReasoningGate)
			}
			if len(args) == 0 {
				dir, _ := a.resolveHome()
				workingDir, _ := os.Getwd()
				args = []string{cmp.Or(resolveRunDirectory(dir, workingDir), ".")}
			}
			report, err := client.CheckReasoning(args[0])
			switch {
			case err != nil:
				return err
			case asJSON:
				err = a.out.PrintJSON(report)
			default:
				a.out.Printf("%s\n", strings.TrimSpace(report.String()))
			}
			if err == nil && !report.OK() {
				return exitStatus(1)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&asHook, "hook", false, "act as the PreCompact hook that install --reasoning-gate adds")
	return newParentCommand("check", "Check a file that agents write", cmd)
}

// resolveRunDirectory returns the run directory of a session that starts in startDir with this process's environment.
func resolveRunDirectory(dir home.Dir, startDir string) string {
	location := checkout.LocateProject(startDir)
	location.Env = events.SelectRecordedEnv(os.Getenv)
	settings, _ := config.Load(dir.Config(), config.Env{})
	return reasoning.FindRunDir(location, settings.LookupProject(location.Project).Paths)
}

// checkReasoningGate returns a block reason for a session's first manual compaction if its reasoning log is incomplete,
// and otherwise an empty string.
func checkReasoningGate(dir home.Dir, payload []byte) string {
	adapter := registry.Default()
	hook := adapter.DecodeHook(payload)
	runDir := resolveRunDirectory(dir, cmp.Or(adapter.ReadEnvironment(os.Getenv).ProjectDir, hook.Dir))
	if !hook.ManualCompaction || runDir == "" {
		return ""
	}
	report, err := client.CheckReasoning(runDir)
	unreadable := err != nil && !errors.Is(err, fs.ErrNotExist)
	if unreadable || report.OK() {
		return ""
	}
	if err := os.MkdirAll(dir.Gates(), 0o700); err != nil {
		return ""
	}
	// Block only if the flag is newly created. Otherwise every later compaction would be blocked too.
	flagPath := filepath.Join(dir.Gates(), "reasoning-"+events.DeriveID(hook.Session))
	if err := os.Mkdir(flagPath, 0o700); err != nil {
		return ""
	}
	return "Compaction would lose the reasons that " + filepath.Join(runDir, reasoning.FileName) + " lacks. Run /compact again to go on anyway.\n" + report.String()
}
