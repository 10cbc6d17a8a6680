package main

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/events/statusline"
)

const maxStatusFileSize = 1 << 20

// printStatusLine prints the output of the user's own command, if there is one, and then hookwake's line. It never
// waits for the daemon.
func printStatusLine(dir home.Dir, wrappedCommand string) {
	in, _ := readInput(0) // what cannot be read is omitted from the line
	if wrappedCommand != "" {
		output := bytes.TrimRight(runWrappedCommand(wrappedCommand, in.text), "\n")
		if len(output) > 0 {
			_, _ = os.Stdout.Write(append(output, '\n'))
		}
	}
	var status source.Status
	if adapter, supported := registry.Default().(source.StatusLiner); supported {
		status = adapter.DecodeStatus(in.text)
	}
	_, _ = os.Stdout.WriteString(statusline.FormatLine(status, readSummary(dir), time.Now()) + "\n")
}

func readSummary(dir home.Dir) statusline.Summary {
	content, err := checkout.ReadRegularFile(dir.StatusLineFile(), maxStatusFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		// The daemon maintains the file only if it exists.
		if file, err := os.OpenFile(dir.StatusLineFile(), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_ = file.Close()
		}
	}
	summary := statusline.DecodeFile(content)
	if len(summary.WaitingKeys) > 0 && !dir.IsDaemonRunning() {
		summary.WaitingKeys = nil // they may have been answered since
	}
	return summary
}

// runWrappedCommand runs a command as the coding agent would have, and like it discards the output of one that fails.
func runWrappedCommand(command string, stdin []byte) []byte {
	stdinReader, stdinWriter, stdinErr := os.Pipe()
	stdoutReader, stdoutWriter, stdoutErr := os.Pipe()
	if stdinErr != nil || stdoutErr != nil {
		return nil
	}
	process, err := os.StartProcess("/bin/sh", []string{"sh", "-c", command}, &os.ProcAttr{Files: []*os.File{stdinReader, stdoutWriter, os.Stderr}})
	_ = stdinReader.Close()
	_ = stdoutWriter.Close()
	if err != nil {
		return nil
	}
	go func() {
		_, _ = stdinWriter.Write(append(bytes.Clone(stdin), '\n')) // the command need not read it
		_ = stdinWriter.Close()
	}()
	output, _ := io.ReadAll(stdoutReader)
	state, err := process.Wait()
	if err != nil || !state.Success() {
		return nil
	}
	return output
}
