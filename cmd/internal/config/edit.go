package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/hookwake/hookwake/events/checkout"
)

// Setting is a key and the value to give it: a string, a number or a list of strings.
type Setting struct {
	Key   string
	Value any
}

// WriteSettings writes settings into one table of the file at path, and preserves the rest of the file.
func WriteSettings(path, table string, settings ...Setting) error {
	homeDir := checkout.ResolvePath(filepath.Dir(path))
	path = checkout.ResolvePath(path)
	original, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text := bytes.TrimPrefix(original, []byte("\ufeff"))
	bom := original[:len(original)-len(text)]
	if _, err := parseConfig(path, text); err != nil {
		return err
	}
	for _, setting := range slices.Backward(settings) {
		text, err = applySetting(text, table, setting)
		if err != nil {
			return err
		}
	}
	if _, err := parseConfig(path, text); err != nil {
		return fmt.Errorf("[%s] is written in a form that cannot be edited; give it a [%s] heading of its own: %w", table, table, err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// The home directory has mode 0700, which protects its files. A symbolic link's target outside it needs mode
	// 0600.
	if original != nil && !strings.HasPrefix(path, homeDir+"/") {
		if err := os.Chmod(path, 0o600); err != nil {
			return err
		}
	}
	return renameio.WriteFile(path, slices.Concat(bom, text), 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// applySetting returns text with the key replaced, or inserted after the table's header, or appended in a new table.
func applySetting(text []byte, table string, setting Setting) ([]byte, error) {
	line, err := toml.Marshal(map[string]any{setting.Key: setting.Value})
	if err != nil {
		return nil, err
	}
	line = bytes.TrimSpace(line)
	newline := []byte("\n")
	if bytes.Contains(text, []byte("\r\n")) {
		newline = []byte("\r\n")
	}
	var parser unstable.Parser
	parser.Reset(text)
	inTable := false
	headerEnd := -1
	for parser.NextExpression() {
		expression := parser.Expression()
		var key []string
		lastKeyOffset := 0
		for parts := expression.Key(); parts.Next(); {
			key = append(key, string(parts.Node().Data))
			lastKeyOffset = int(parts.Node().Raw.Offset)
		}
		name := strings.Join(key, ".")
		if expression.Kind != unstable.KeyValue {
			inTable = name == table
			if inTable {
				headerRest, _, _ := bytes.Cut(text[lastKeyOffset:], newline)
				headerEnd = lastKeyOffset + len(headerRest)
			}
		} else if inTable && name == setting.Key {
			return slices.Concat(text[:expression.Raw.Offset], line, text[expression.Raw.Offset+expression.Raw.Length:]), nil
		}
	}
	if headerEnd >= 0 {
		return slices.Concat(text[:headerEnd], newline, line, text[headerEnd:]), nil
	}
	if len(text) > 0 {
		text = slices.Concat(bytes.TrimSuffix(text, newline), newline, newline)
	}
	return slices.Concat(text, []byte("["+table+"]"), newline, line, newline), nil
}
