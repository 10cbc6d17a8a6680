package main

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/hooks"
)

const (
	// maxHashedSize bounds what the hook reads of all the files of one call.
	maxHashedSize = 16 << 20
	// maxCapturedPathsSize keeps an event's header well within one message.
	maxCapturedPathsSize = 32 << 10
)

// captureFiles hashes the files that a tool is about to change or has changed.
func captureFiles(adapter source.Source, calls []hooks.Context, capture *events.Capture) {
	var states []events.FileState
	hashedSize, pathsSize := 0, 0
	for _, c := range calls {
		path := adapter.FindWrittenPath(c.ToolName(), c.ToolInput().Raw)
		if path == "" {
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(c.Cwd(), path)
		}
		state := events.FileState{Path: filepath.Clean(path)}
		isRepeated := slices.ContainsFunc(states, func(other events.FileState) bool { return other.Path == state.Path })
		if isRepeated || len(path) > maxShortFieldSize || pathsSize > maxCapturedPathsSize {
			continue
		}
		content, err := checkout.ReadRegularFile(path, int64(maxHashedSize-hashedSize))
		switch {
		case err == nil:
			state.Hash = events.ContentHash(content)
			state.ChangedAt = checkout.ReadChangeTime(path)
			hashedSize += len(content)
		case errors.Is(err, fs.ErrNotExist):
			state.Hash = events.AbsentHash
		}
		pathsSize += len(path)
		states = append(states, state)
	}
	if len(states) > 0 {
		capture.File = &states[0]
		capture.File.Location = checkout.LocateProject(calls[0].Cwd())
		capture.OtherFiles = states[1:]
	}
}
