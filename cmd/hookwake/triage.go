package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/workers/triage/gate"
	"github.com/hookwake/hookwake/workers/triage/score"
)

func (a *app) newTriageCommand() *cobra.Command {
	var asJSON, asHook bool
	var project projectFlag
	cmd := &cobra.Command{
		Use:     "triage FILE",
		Short:   "Score one transcript for what is worth remembering, and store nothing",
		Example: "  hookwake triage ~/.claude/projects/-home-dev-shop/3f2a9c10.jsonl",
		Args:    requireArgCount(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if asHook {
				return a.runGate(func(dir home.Dir, payload []byte) string {
					return gate.Check(payload, gate.Options{StateDir: dir.Gates(), ProjectDir: registry.Default().ReadEnvironment(os.Getenv).ProjectDir})
				})
			}
			if len(args) == 0 {
				return errors.New("usage: hookwake triage FILE; see `hookwake triage --help`")
			}
			settings, err := score.LoadSettings(cmp.Or(string(project), findTranscriptProject(args[0])))
			if err != nil {
				printWarning(err)
			}
			findings, err := score.FindInFile(args[0], settings)
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.out.PrintJSON(map[string][]events.Finding{"findings": append([]events.Finding{}, findings...)})
			case len(findings) == 0:
				a.printNote("Nothing worth remembering.")
				return nil
			}
			var rows [][]string
			for _, f := range findings {
				status := "candidate"
				if f.Confident {
					status = "confident"
				}
				rows = append(rows, []string{string(f.Category), fmt.Sprintf("%.2f", f.Score), status, f.Text})
			}
			a.out.PrintTable([]string{"CATEGORY", "SCORE", "STATUS", "TEXT"}, rows)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().VarP(&project, "project", "p", "the `path` whose memory-config.json applies (default: the transcript's project, or else this one)")
	cmd.Flags().BoolVar(&asHook, "hook", false, "act as the Stop hook that install --triage-gate adds")
	return cmd
}

// findTranscriptProject returns the project in which the transcript at path was recorded if it exists on this machine,
// and otherwise the working directory's.
func findTranscriptProject(path string) string {
	if adapter, err := registry.DetectTranscript(path); err == nil {
		tail, _ := transcript.ReadTail(path, 1<<20)
		projectDir := adapter.DescribeFile(path).ProjectDir
		for record := range adapter.ParseTail(tail, source.TailOptions{}) {
			dir := cmp.Or(record.Dir, projectDir)
			if _, err := os.Stat(dir); err == nil {
				return checkout.LocateProject(dir).Project
			}
		}
	}
	project, _ := findWorkingProject()
	return project
}
