// Package hookconfig is the part of config.toml that the hook reads. It is separate from package config so that the
// hook does not link the dependencies of the other settings.
package hookconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pelletier/go-toml/v2"

	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/hooks/guard"
)

const maxFileBytes = 1 << 20

// Switch is a boolean setting that defaults to true.
type Switch = *bool

// IsEnabled reports whether s is unset or true.
func IsEnabled(s Switch) bool { return s == nil || *s }

// Settings are the hook's settings. The zero value is the default.
type Settings struct {
	Guard struct {
		Enabled Switch `toml:"enabled"`
		guard.Options
	} `toml:"guard"`
	Advice struct {
		ToModel bool `toml:"to_model"`
	} `toml:"advice"`
	Briefing struct {
		Enabled Switch `toml:"enabled"`
	} `toml:"briefing"`
	Remote Remote `toml:"remote"` // the hook reads it with LoadRemote
}

// ReadFile returns the content of a config file without a byte order mark. A missing file is empty.
func ReadFile(path string) ([]byte, error) {
	text, err := checkout.ReadRegularFile(path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}

// Load returns the hook's settings. On failure it returns the defaults and the error.
func Load(path string) (Settings, error) {
	text, err := ReadFile(path)
	containsTable := func(table string) bool { return bytes.Contains(text, []byte(table)) }
	// Most files only configure alerts, so skip the cost of parsing them on every tool call.
	if err != nil || !containsTable("guard") && !containsTable("advice") && !containsTable("briefing") {
		return Settings{}, err
	}
	var s Settings
	err = toml.Unmarshal(text, &s)
	if err == nil {
		err = s.Guard.Validate()
	}
	if err != nil {
		return Settings{}, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}
