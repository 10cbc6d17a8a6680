// Package doctor checks an installation, from the coding agents' settings to the store.
package doctor

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/workers/triage/score"
)

// Severity classifies the result of a check.
type Severity string

// The severities.
const (
	OK      Severity = "ok"
	Note    Severity = "note"
	Problem Severity = "problem"
)

// Finding is the result of one check.
type Finding struct {
	Severity Severity `json:"verdict"`
	Text     string   `json:"text"`
	Advice   string   `json:"advice,omitempty"`
}

type checker struct {
	home       home.Dir
	workingDir string
	findings   []Finding
}

func (c *checker) addFinding(severity Severity, advice, format string, args ...any) {
	c.findings = append(c.findings, Finding{severity, fmt.Sprintf(format, args...), advice})
}

// RunChecks runs every check whose preconditions hold. workingDir selects the project settings to check.
func RunChecks(ctx context.Context, dir home.Dir, workingDir string) []Finding {
	c := &checker{home: dir, workingDir: workingDir}
	writable := c.checkHome()
	settings, configValid := c.checkConfig()
	setups := c.checkAgents(ctx)
	projects := []string{checkout.LocateProject(workingDir).Project}
	if writable && configValid {
		daemonClient, err := client.Connect(ctx, dir, func() config.Config { return settings })
		if err != nil {
			c.addFinding(Problem, "Hooks keep their events in the spool until it is back.", "The store cannot be reached: %v", err)
		} else {
			defer daemonClient.Close()
			for _, probe := range c.listHookProbes(setups) {
				c.probeHook(ctx, daemonClient, probe)
			}
			c.checkRemote(settings, setups)
			for _, setup := range setups {
				c.checkMCPServer(ctx, setup)
			}
			projects = append(projects, c.checkStore(ctx, daemonClient)...)
		}
	}
	if pending := client.DescribeForgetRequests(dir); pending != "" {
		c.addFinding(Problem, "The daemon erases it once the log can be written, which needs free disk space.", "Work is pending: %s.", pending)
	}
	c.checkHookErrors()
	for _, project := range slices.Compact(slices.Sorted(slices.Values(projects))) {
		if _, err := score.LoadSettings(project); err != nil {
			c.addFinding(Problem, "Fix or delete that file. Triage uses its defaults meanwhile.", "%v", err)
		}
	}
	return c.findings
}

func (c *checker) checkHome() (writable bool) {
	err := c.home.Create()
	for _, dir := range []string{string(c.home), string(c.home.Spool())} {
		if err == nil {
			err = checkWritable(dir)
		}
	}
	if err != nil {
		c.addFinding(Problem, "Make it writable, or set HOOKWAKE_HOME to another directory and run `hookwake install`.", "Nothing can be recorded in %s: %v", c.home, err)
		return false
	}
	if err := client.CheckDiskSpace(c.home); err != nil {
		c.addFinding(Problem, "Free some space.", "Ingestion has stopped: %v", err)
		return false
	}
	c.addFinding(OK, "", "The home %s is writable and private.", c.home)
	return true
}

func checkWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".doctor")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	_, err = file.WriteString("\n")
	return err
}

func (c *checker) checkConfig() (config.Config, bool) {
	settings, err := config.Load(c.home.Config(), config.ReadEnv())
	if err != nil {
		c.addFinding(Problem, "Fix it. Until then the guard uses its built-in rules, and no new daemon starts.", "The config is invalid: %v", err)
		return settings, false
	}
	for _, unknown := range settings.Warnings {
		c.addFinding(Problem, "Correct or delete it; docs/config.md lists the settings.", "%s", unknown)
	}
	for _, path := range slices.Sorted(maps.Keys(settings.Projects)) {
		dir := home.ExpandTilde(path)
		if _, err := os.Stat(dir); err != nil {
			c.addFinding(Note, "", "The config names the project %s, which is not on this machine.", path)
			continue
		}
		if project := checkout.LocateProject(dir).Project; !checkout.IsSameDir(project, dir) {
			c.addFinding(Problem, fmt.Sprintf("Write [projects.%q].", project), "The settings for %s have no effect: it is part of a project.", path)
		}
	}
	channels := slices.Sorted(maps.Keys(client.NewNotifiers(settings)))
	t := settings.Telegram
	switch {
	case !slices.Contains(channels, "telegram") && (t.Token != "" || t.ChatID != 0):
		c.addFinding(Problem, "Run `hookwake telegram setup`.", "Telegram needs both a token and a chat_id.")
	case len(channels) == 0:
		c.addFinding(OK, "", "No alerts are set up; `hookwake telegram setup` adds them.")
	default:
		c.addFinding(OK, "", "Alerts go to %v; `hookwake notify test` tests them.", channels)
	}
	return settings, true
}

// checkHookErrors reports the errors that hooks logged instead of printing, and the inputs that they quarantined.
func (c *checker) checkHookErrors() {
	if problems := c.home.ListHookErrors(time.Now().Add(-24 * time.Hour)); len(problems) > 0 {
		latest := slices.Compact(slices.Clone(problems))
		c.addFinding(Problem, "Once the cause is gone, delete "+c.home.HookErrorLog()+".", "Hooks reported %s in the last day:\n%s",
			plain.FormatCount(len(problems), "problem"), strings.Join(latest[max(0, len(latest)-5):], "\n"))
	}
	if quarantinedCount, _ := c.home.Spool().CountQuarantined(); quarantinedCount > 0 {
		c.addFinding(Problem, "Look at the files, then delete them.", "%s could not be parsed, and quarantined in %s.",
			plain.FormatCount(quarantinedCount, "input"), c.home.Spool().QuarantineDir())
	}
}
