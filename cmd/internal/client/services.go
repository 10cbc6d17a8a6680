package client

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/disk"
	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/notify/desktop"
	"github.com/hookwake/hookwake/notify/telegram"
	"github.com/hookwake/hookwake/notify/webhook"
	"github.com/hookwake/hookwake/workers/actions"
	"github.com/hookwake/hookwake/workers/actions/reasoning"
	"github.com/hookwake/hookwake/workers/alerts"
	"github.com/hookwake/hookwake/workers/briefings"
	"github.com/hookwake/hookwake/workers/ingest"
	"github.com/hookwake/hookwake/workers/triage/score"
)

// CheckDiskSpace returns an error if the file system of dir is too full to accept more events.
func CheckDiskSpace(dir home.Dir) error { return disk.CheckSpace(string(dir)) }

// NewIngester returns an ingester that appends this host's transcripts and exports to the log.
func (c *Client) NewIngester() ingest.Ingester {
	return ingest.Ingester{Log: c.Log, Describe: c.newMarker, CheckDiskSpace: func() error { return CheckDiskSpace(c.Home) }}
}

// newMarker returns a marker with the project settings and the run directory of a session at location.
func (c *Client) newMarker(location events.SessionLocation) events.Marker {
	project := c.Settings().LookupProject(location.Project)
	marker := events.Marker{Location: location, HasActions: len(project.Actions) > 0}
	if location.Project == "" {
		return marker
	}
	marker.Triage, _ = score.LoadSettings(location.Project) // doctor reports an invalid file
	marker.AgentType = reasoning.DetectAgentType(location)
	marker.RunDir = reasoning.FindRunDir(location, project.Paths)
	if marker.RunDir != "" {
		marker.Reasoning = summarizeReasoning(marker.RunDir)
	}
	return marker
}

func summarizeReasoning(runDir string) string {
	report, err := CheckReasoning(runDir)
	if errors.Is(err, fs.ErrNotExist) {
		return "the run directory has no " + reasoning.FileName
	}
	if err != nil {
		return err.Error()
	}
	return report.Summary()
}

const maxReasoningLogBytes = 16 << 20

// CheckReasoning validates the reasoning log at path, which is the file or its directory.
func CheckReasoning(path string) (reasoning.Report, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, reasoning.FileName)
	}
	content, err := checkout.ReadRegularFile(path, maxReasoningLogBytes)
	return reasoning.Check(content), err
}

// NewBriefingWriter returns a writer for this home's briefing files.
func (c *Client) NewBriefingWriter() *briefings.Writer {
	return &briefings.Writer{Log: c.Log, Dir: c.Home.Briefings(), Path: c.Home.Briefing}
}

// ActionSettings returns a project's auto-actions.
func (c *Client) ActionSettings(project string) actions.Settings {
	p := c.Settings().LookupProject(project)
	return actions.Settings{Actions: p.Actions, Paths: p.Paths}
}

// NewNotifiers returns a notifier for each configured alert channel.
func NewNotifiers(c config.Config) map[alerts.Channel]notify.Notifier {
	channels := map[alerts.Channel]notify.Notifier{}
	if t := c.Telegram; t.Token != "" && c.HasChat() {
		channels[alerts.Telegram] = telegram.New(telegram.Options{Token: t.Token, APIURL: t.APIURL, ChatID: t.ChatID, Topic: t.Topic})
	}
	if c.Webhook.URL != "" {
		channels[alerts.Webhook] = webhook.New(webhook.Options{URL: c.Webhook.URL})
	}
	if c.Desktop.Enabled {
		channels[alerts.Desktop] = desktop.New()
	}
	return channels
}
