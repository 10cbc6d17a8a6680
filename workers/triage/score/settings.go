package score

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source/registry"
)

const (
	defaultWindow, minWindow, maxWindow = 50, 10, 200

	maxSettingsSize = 1 << 20
)

func getWindowSize(settings events.TriageSettings) int {
	return min(max(cmp.Or(settings.MaxMessages, defaultWindow), minWindow), maxWindow)
}

func getThreshold(settings events.TriageSettings, category events.Category) float64 {
	if value, ok := settings.Thresholds[category]; ok {
		return value
	}
	switch category {
	case events.Constraint:
		return 0.5
	case events.SessionSummary:
		return 0.6
	}
	return 0.4
}

// LoadSettings reads a project's .claude/memory/memory-config.json. A missing file gives the defaults.
// An invalid one gives the defaults too, with an error that names the file and the cause.
func LoadSettings(projectDir string) (events.TriageSettings, error) {
	if projectDir == "" {
		return events.TriageSettings{}, nil
	}
	path := filepath.Join(registry.Default().ProjectConfigDir(projectDir), "memory", "memory-config.json")
	settings, err := readSettings(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return events.TriageSettings{}, fmt.Errorf("%s: %w", path, err)
	}
	return settings, nil
}

func readSettings(path string) (events.TriageSettings, error) {
	var none events.TriageSettings
	// A repository can hold a link to a pipe or a device, which would block the read.
	info, err := os.Stat(path)
	if err != nil {
		return none, errors.Unwrap(err)
	}
	if !info.Mode().IsRegular() || info.Size() > maxSettingsSize {
		return none, errors.New("not a regular file of at most 1 MiB")
	}
	file, err := os.Open(path)
	if err != nil {
		return none, errors.Unwrap(err)
	}
	defer file.Close()
	data, err := io.ReadAll(stripBOM(file))
	if err != nil {
		return none, err
	}
	return parseSettings(data)
}

func parseSettings(data []byte) (events.TriageSettings, error) {
	// The file is shared with other tools, so unknown keys are ignored.
	var file struct {
		Triage struct {
			Enabled     *bool                      `json:"enabled"`
			MaxMessages json.RawMessage            `json:"max_messages"`
			Thresholds  map[string]json.RawMessage `json:"thresholds"`
		} `json:"triage"`
	}
	var settings events.TriageSettings
	if err := json.Unmarshal(data, &file); err != nil {
		return settings, describeJSONError(err, data)
	}
	settings.Disabled = file.Triage.Enabled != nil && !*file.Triage.Enabled
	count, isSet, err := parseNumber(file.Triage.MaxMessages, "max_messages")
	if err != nil {
		return settings, err
	}
	if isSet {
		settings.MaxMessages = int(min(max(count, minWindow), maxWindow))
	}
	for _, name := range slices.Sorted(maps.Keys(file.Triage.Thresholds)) {
		category := events.Category(strings.ToUpper(name))
		if !slices.Contains(events.Categories(), category) {
			continue
		}
		value, isSet, err := parseNumber(file.Triage.Thresholds[name], "thresholds."+name)
		if err != nil {
			return settings, err
		}
		if _, set := settings.Thresholds[category]; set || !isSet {
			continue // upper case sorts first, and wins
		}
		if settings.Thresholds == nil {
			settings.Thresholds = map[events.Category]float64{}
		}
		settings.Thresholds[category] = min(max(value, 0), 1)
	}
	return settings, nil
}

// parseNumber reads a JSON number, also one in quotes. Null counts as unset.
func parseNumber(raw json.RawMessage, key string) (value float64, isSet bool, err error) {
	var n json.Number
	if raw != nil && json.Unmarshal(raw, &n) != nil {
		return 0, false, fmt.Errorf("triage.%s is not a number", key)
	}
	value, _ = n.Float64() // out of range gives an infinity, which the caller clamps
	return value, n != "", nil
}

// describeJSONError adds the line or the field to a decoding error.
func describeJSONError(err error, data []byte) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+strings.Count(string(data[:syntax.Offset]), "\n"), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "the whole file"), mismatch.Value)
	}
	return err
}
