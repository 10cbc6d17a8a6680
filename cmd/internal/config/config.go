// Package config reads and edits config.toml.
package config

import (
	"cmp"
	"os"
	"strings"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/hookconfig"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/store/pricing"
	"github.com/hookwake/hookwake/workers/actions/runner"
)

// Config holds every setting. All are optional.
type Config struct {
	hookconfig.Settings
	Telegram Telegram `toml:"telegram"`
	Webhook  struct {
		URL string `toml:"url"`
	} `toml:"webhook"`
	Desktop struct {
		Enabled bool `toml:"enabled"`
	} `toml:"desktop"`
	Alerts  Alerts `toml:"alerts"`
	NATS    NATS   `toml:"nats"`
	Daemon  Daemon `toml:"daemon"`
	Cleanup struct {
		Retention Duration `toml:"retention"`
	} `toml:"cleanup"`
	MCP struct {
		AllProjects bool `toml:"all_projects"`
	} `toml:"mcp"`
	Checkpoints Checkpoints        `toml:"checkpoints"`
	Prices      pricing.Prices     `toml:"prices"`
	Projects    map[string]Project `toml:"projects"`

	// Warnings describes each unknown setting, with its line, and each invalid one that is not fatal. These settings
	// are ignored, so that a typo stops neither recording nor alerts.
	Warnings []string `toml:"-"`
}

// Telegram is the bot and its default chat.
type Telegram struct {
	Token  string `toml:"token"`
	ChatID int64  `toml:"chat_id"`
	Topic  int    `toml:"topic"`
	APIURL string `toml:"api_url"`
}

// Alerts selects the alerts that are sent.
type Alerts struct {
	MinDuration      Duration `toml:"min_duration"`
	LongTurn         Duration `toml:"long_turn"`
	DailyBudget      float64  `toml:"daily_budget"` // in dollars
	ConversationText bool     `toml:"conversation_text"`
	SessionEnded     bool     `toml:"session_ended"`
	NeedsYou         bool     `toml:"needs_you"`
	Idle             bool     `toml:"idle"`
	LongTurnDone     bool     `toml:"long_turn_done"`
	TurnFailed       bool     `toml:"turn_failed"`
	DeadLetter       bool     `toml:"dead_letter"`
}

// Checkpoints configures the recording of work trees.
type Checkpoints struct {
	Enabled   bool     `toml:"enabled"`
	Retention Duration `toml:"retention"`
}

// NATS configures a shared broker. Without a URL the broker is embedded.
type NATS struct {
	URL      string `toml:"url"`
	User     string `toml:"user"`
	Password string `toml:"password"`
	Token    string `toml:"token"`
	Creds    string `toml:"creds"`
	CA       string `toml:"ca"`
	Cert     string `toml:"cert"`
	Key      string `toml:"key"`
	Replicas int    `toml:"replicas"`
}

// Daemon selects the daemon's workers and sets its timeouts.
type Daemon struct {
	Workers     []home.Role `toml:"workers"`
	IdleTimeout Duration    `toml:"idle_timeout"`
	// CloseAfter is the inactivity timeout of a session whose agent process is unknown.
	CloseAfter Duration `toml:"close_after"`
}

// Project is the settings of one project.
type Project struct {
	Actions []string     `toml:"actions"`
	Paths   runner.Paths `toml:"paths"`
	ChatID  int64        `toml:"chat_id"`
	Topic   int          `toml:"topic"`
	Mute    bool         `toml:"mute"`
}

func newDefaultConfig() Config {
	return Config{
		Alerts: Alerts{
			MinDuration: Duration{time.Minute}, LongTurn: Duration{5 * time.Minute}, ConversationText: true,
			SessionEnded: true, NeedsYou: true, Idle: true, LongTurnDone: true, TurnFailed: true, DeadLetter: true,
		},
		Checkpoints: Checkpoints{Enabled: true, Retention: Duration{14 * 24 * time.Hour}},
		Daemon:      Daemon{IdleTimeout: Duration{30 * time.Minute}, CloseAfter: Duration{6 * time.Hour}},
	}
}

// LookupProject returns the settings of the project at the canonical path. Keys in the file may use ~, symbolic links and
// any spelling that the file system accepts.
func (c Config) LookupProject(path string) Project {
	if project, exact := c.Projects[path]; exact {
		return project
	}
	for key, project := range c.Projects {
		if checkout.IsSameDir(home.ExpandTilde(key), path) {
			return project
		}
	}
	return Project{}
}

// HasChat reports whether Telegram has a chat to send to, for any project.
func (c Config) HasChat() bool {
	hasChat := c.Telegram.ChatID != 0
	for _, project := range c.Projects {
		hasChat = hasChat || project.ChatID != 0
	}
	return hasChat
}

// LacksToken reports whether a Telegram chat is configured but the token is not.
func (c Config) LacksToken() bool { return c.Telegram.Token == "" && c.HasChat() }

// Env holds the settings from environment variables, which override those in the file.
type Env struct{ TelegramToken, NATSURL string }

// ReadEnv reads HOOKWAKE_TELEGRAM_TOKEN and HOOKWAKE_NATS_URL.
func ReadEnv() Env { return Env{os.Getenv("HOOKWAKE_TELEGRAM_TOKEN"), os.Getenv("HOOKWAKE_NATS_URL")} }

func (e Env) applyTo(c *Config) {
	c.Telegram.Token = strings.TrimSpace(cmp.Or(e.TelegramToken, c.Telegram.Token))
	c.NATS.URL = cmp.Or(e.NATSURL, c.NATS.URL)
}

// Restore sets the variables in the environment again, so that a program started by exec inherits them.
func (e Env) Restore() {
	for name, value := range map[string]string{"HOOKWAKE_TELEGRAM_TOKEN": e.TelegramToken, "HOOKWAKE_NATS_URL": e.NATSURL} {
		if value != "" {
			_ = os.Setenv(name, value)
		}
	}
}
