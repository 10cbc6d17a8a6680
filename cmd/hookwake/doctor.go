package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/cmd/internal/doctor"
	"github.com/hookwake/hookwake/events/checkout"
)

func (a *app) newDoctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check everything end to end, and say what to do about each problem",
		Example: "  hookwake doctor",
		Args:    requireArgCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := a.resolveHome()
			if err != nil {
				return err
			}
			workingDir, _ := os.Getwd()
			findings := doctor.RunChecks(cmd.Context(), dir, checkout.ResolveSpelling(workingDir))
			if asJSON {
				if err := a.out.PrintJSON(findings); err != nil {
					return err
				}
			} else {
				a.printFindings(findings)
			}
			if slices.ContainsFunc(findings, func(finding doctor.Finding) bool { return finding.Severity == doctor.Problem }) {
				return exitStatus(1)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) printFindings(findings []doctor.Finding) {
	styles := map[doctor.Severity]display.Style{doctor.OK: display.Green, doctor.Note: display.Yellow, doctor.Problem: display.Red}
	for _, finding := range findings {
		a.out.PrintStyled(styles[finding.Severity], fmt.Sprintf("%-8s", finding.Severity))
		a.out.Printf("%s\n", strings.ReplaceAll(strings.TrimSpace(finding.Text+"\n"+finding.Advice), "\n", "\n        "))
	}
}
