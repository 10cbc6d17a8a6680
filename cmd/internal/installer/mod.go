package installer

import (
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/source/claudecode"
	"github.com/hookwake/hookwake/hooks"
)

func buildModFiles(dir home.Dir) (map[string]string, error) {
	hookPath, err := home.FindProgram("hookwake-hook")
	return claudecode.BuildModFiles(hooks.Mod, []string{hookPath, "--home", string(dir)}), err
}

// HasMod reports whether this release's mod is installed for the home dir.
func HasMod(dir home.Dir) bool {
	files, err := buildModFiles(dir)
	for name, expected := range files {
		if content, _ := os.ReadFile(filepath.Join(claudecode.ModDir(), name)); string(content) != expected {
			return false
		}
	}
	return err == nil
}

// InstallMod writes the mod that submits remote prompts, and returns its directory.
func InstallMod(dir home.Dir) (string, error) {
	files, err := buildModFiles(dir)
	if err != nil || HasMod(dir) {
		return claudecode.ModDir(), err
	}
	for name, content := range files {
		path := filepath.Join(claudecode.ModDir(), name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return "", err
		}
		if err := renameio.WriteFile(path, []byte(content), 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
			return "", err
		}
	}
	return claudecode.ModDir(), nil
}

// RemoveMod deletes the mod, if it is installed.
func RemoveMod() error { return os.RemoveAll(claudecode.ModDir()) }
