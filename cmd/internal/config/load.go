package config

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/hookconfig"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/notify/webhook"
	"github.com/hookwake/hookwake/workers/actions/runner"
)

// Load reads the settings. A missing file gives the defaults.
func Load(path string, env Env) (Config, error) {
	text, err := hookconfig.ReadFile(path)
	if err != nil {
		return Config{}, err
	}
	c, err := parseConfig(path, text)
	env.applyTo(&c)
	return c, err
}

func parseConfig(path string, text []byte) (Config, error) {
	c := newDefaultConfig()
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&c)
	var strictErr *toml.StrictMissingError
	var decodeErr *toml.DecodeError
	switch {
	case errors.As(err, &strictErr):
		for _, key := range strictErr.Errors {
			line, _ := key.Position()
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s, line %d: unknown setting %s", path, line, redact.Text(strings.Join(key.Key(), "."))))
		}
	case errors.As(err, &decodeErr):
		// The library's detailed message quotes the surrounding lines, which can contain the token.
		line, _ := decodeErr.Position()
		cause := regexp.MustCompile(` into struct field .* of type `).ReplaceAllString(strings.TrimPrefix(decodeErr.Error(), "toml: "), " as ")
		if key := decodeErr.Key(); len(key) > 0 {
			cause = strings.Join(key, ".") + ": " + cause
		}
		return Config{}, fmt.Errorf("%s, line %d: %s", path, line, redact.Text(cause))
	case err != nil:
		return Config{}, fmt.Errorf("%s: %s", path, redact.Text(err.Error()))
	}
	if err := c.validate(); err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	if err := c.Guard.Validate(); err != nil {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%s: the guard uses its built-in rules: %v", path, err))
	}
	if c.Webhook.URL != "" && !webhook.New(webhook.Options{URL: c.Webhook.URL}).HasValidURL() {
		c.Warnings = append(c.Warnings, path+": [webhook] url is not of the form https://host/path")
	}
	return c, nil
}

func (c Config) validate() error {
	problems := []error{ValidateRoles(c.Daemon.Workers)}
	for path, project := range c.Projects {
		if !filepath.IsAbs(home.ExpandTilde(path)) {
			problems = append(problems, fmt.Errorf("[projects.%q] must name an absolute path", path))
		}
		if err := runner.ValidateActions(project.Actions); err != nil {
			problems = append(problems, fmt.Errorf("[projects.%q]: %w", path, err))
		}
	}
	for model, price := range c.Prices {
		if !(price.Input >= 0 && price.Output >= 0 && price.Input+price.Output < 1e6) {
			problems = append(problems, fmt.Errorf("[prices.%q] needs input and output, in dollars per million tokens", model))
		}
	}
	if budget := c.Alerts.DailyBudget; budget < 0 || math.IsNaN(budget) {
		problems = append(problems, fmt.Errorf("invalid [alerts] daily_budget %v: expected a number of dollars, or 0 for none", budget))
	}
	if c.NATS.Replicas < 0 || c.NATS.Replicas > 5 || c.NATS.Replicas > 1 && c.NATS.URL == "" {
		problems = append(problems, fmt.Errorf("invalid [nats] replicas %d: expected 1 to 5, and over 1 only with the url of a cluster", c.NATS.Replicas))
	}
	return errors.Join(problems...)
}

// ValidateRoles returns an error that names the first unknown role.
func ValidateRoles(roles []home.Role) error {
	for _, role := range roles {
		if !slices.Contains(home.Roles(), role) {
			return fmt.Errorf("unknown worker %q: expected one of %v", role, home.Roles())
		}
	}
	return nil
}

// Reloader reloads the config when its file changes. While the file is invalid, it keeps the last valid settings.
type Reloader struct {
	path    string
	env     Env
	onError func(error)

	mu         sync.Mutex
	loadedInfo os.FileInfo
	config     Config
}

// NewReloader loads the config at path, and calls onError for each later version of the file that is invalid.
func NewReloader(path string, env Env, onError func(error)) (*Reloader, error) {
	l := &Reloader{path: path, env: env, onError: onError}
	l.loadedInfo, _ = os.Stat(path)
	var err error
	l.config, err = Load(path, env)
	return l, err
}

// Get returns the current settings.
func (l *Reloader) Get() Config {
	l.mu.Lock()
	defer l.mu.Unlock()
	info, _ := os.Stat(l.path)
	if isSameVersion(info, l.loadedInfo) {
		return l.config
	}
	l.loadedInfo = info
	reloaded, err := Load(l.path, l.env)
	if err != nil {
		l.onError(err)
		return l.config
	}
	l.config = reloaded
	return reloaded
}

// isSameVersion reports whether a and b describe the same unmodified file. Nil stands for a missing file.
func isSameVersion(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}
