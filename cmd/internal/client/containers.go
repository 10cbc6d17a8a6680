package client

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/hookwake/hookwake/cmd/internal/home"
)

// ContainerDirectory returns the only directory of a home that every container of the compose stack mounts. It is
// world-readable, because the containers run as another user; the mode of the home keeps other local users out.
func ContainerDirectory(dir home.Dir) string { return dir.Path("compose") }

// ShareConfig moves the config into the ContainerDirectory, if that exists, and replaces it with a symlink.
func ShareConfig(dir home.Dir) error {
	if _, err := os.Stat(ContainerDirectory(dir)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	sharedPath := filepath.Join(ContainerDirectory(dir), "config.toml")
	expectedTarget := filepath.Join(filepath.Base(ContainerDirectory(dir)), "config.toml")
	if target, _ := os.Readlink(dir.Config()); target != expectedTarget {
		content, err := os.ReadFile(dir.Config())
		if errors.Is(err, fs.ErrNotExist) {
			return nil // an editor has removed the file and not yet written the new one
		}
		if err != nil {
			return err
		}
		if err := renameio.WriteFile(sharedPath, content, 0o644, renameio.WithTempDir(string(dir))); err != nil {
			return err
		}
		if err := renameio.Symlink(expectedTarget, dir.Config()); err != nil {
			return err
		}
	}
	if info, err := os.Stat(sharedPath); err != nil || info.Mode().Perm() == 0o644 {
		return nil
	}
	return os.Chmod(sharedPath, 0o644)
}
