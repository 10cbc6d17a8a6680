package compose

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/klauspost/compress/gzip"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/disk"
)

// Directory names a subdirectory of a home that is copied to or from a Docker volume.
type Directory string

// The directories that are transferred.
const (
	LogDirectory     Directory = "stream"
	ArchiveDirectory Directory = "archive"
)

// incomingSuffix marks a directory that is still being extracted.
const incomingSuffix = ".incoming"

// PackDirectory writes directory, which must not be in use, to output as a tar archive. It uses gzip for the checksum.
func PackDirectory(dir home.Dir, directory Directory, output io.Writer) error {
	compressed, err := gzip.NewWriterLevel(output, gzip.BestSpeed)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressed)
	if path := dir.Path(string(directory)); pathExists(path) {
		if err := archive.AddFS(os.DirFS(path)); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

// UnpackDirectory extracts the output of PackDirectory, and changes nothing unless the archive is complete.
// LogDirectory is replaced; ArchiveDirectory is merged with the existing one.
func UnpackDirectory(dir home.Dir, directory Directory, input io.Reader) error {
	path := dir.Path(string(directory))
	tempDir := path + incomingSuffix
	defer os.RemoveAll(tempDir)
	if err := os.RemoveAll(tempDir); err != nil {
		return err
	}
	if err := os.Mkdir(tempDir, 0o700); err != nil {
		return err
	}
	if err := extractArchive(tempDir, input); err != nil {
		return fmt.Errorf("receiving %s: %w", path, err)
	}
	if directory == LogDirectory {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(tempDir)
	err = errors.Join(err, os.MkdirAll(path, 0o700))
	for _, entry := range entries {
		err = errors.Join(err, os.Rename(filepath.Join(tempDir, entry.Name()), filepath.Join(path, entry.Name())))
	}
	return errors.Join(err, disk.SyncPath(path), disk.SyncPath(string(dir)))
}

func extractArchive(targetDir string, input io.Reader) error {
	compressed, err := gzip.NewReader(input)
	if err != nil {
		return err
	}
	archive := tar.NewReader(compressed)
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			// Reading to the end verifies the gzip checksum.
			if _, err := io.Copy(io.Discard, compressed); err != nil {
				return err
			}
			return syncDirectories(targetDir)
		case err != nil:
		case !filepath.IsLocal(header.Name):
			err = fmt.Errorf("%q is outside the directory", header.Name)
		case header.Typeflag == tar.TypeDir:
			err = os.MkdirAll(filepath.Join(targetDir, header.Name), 0o700)
		case header.Typeflag == tar.TypeReg:
			err = disk.WriteSynced(filepath.Join(targetDir, header.Name), archive, 0o600)
		default:
			err = fmt.Errorf("%q is neither a file nor a directory", header.Name)
		}
		if err != nil {
			return err
		}
	}
}

func syncDirectories(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return disk.SyncPath(path)
	})
}

// newOneOffCommand returns a command that runs `hookwake compose` in a one-off container, on the volume of a stopped
// service.
func (s *Stack) newOneOffCommand(ctx context.Context, service string, args ...string) *exec.Cmd {
	return s.newComposeCommand(ctx, append([]string{"run", "--rm", "--no-deps", "-T", service, "compose"}, args...)...)
}

// copyLogToVolume copies the home's log into the broker's volume.
func (s *Stack) copyLogToVolume(ctx context.Context) error {
	cmd := s.newOneOffCommand(ctx, "broker", "unpack")
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	err = PackDirectory(s.home, LogDirectory, input)
	_ = input.Close() // the process may have exited already; Wait reports its status
	err = errors.Join(err, cmd.Wait())
	if err != nil {
		return fmt.Errorf("copying the history into the stack: %w", err)
	}
	return nil
}

// copyFromVolume copies directory from the volume of service into the home.
func (s *Stack) copyFromVolume(ctx context.Context, service string, directory Directory) error {
	cmd := s.newOneOffCommand(ctx, service, "pack", string(directory))
	cmd.Stdout = nil
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	err = UnpackDirectory(s.home, directory, output)
	_ = output.Close() // unblocks a process that is still writing
	err = errors.Join(err, cmd.Wait())
	if err != nil {
		return fmt.Errorf("copying out of the %s volume: %w", service, err)
	}
	return nil
}
