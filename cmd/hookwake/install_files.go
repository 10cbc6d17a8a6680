package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/installer"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
)

// installScope is the coding agents and the scope that the flags of install and uninstall select.
type installScope struct {
	sources   sourcesFlag
	inProject bool
}

// selectAdapters returns the named coding agents, else those that are present, else the default.
func (s installScope) selectAdapters(ctx context.Context) (selected []source.Installable, err error) {
	for _, adapter := range installer.ListAdapters() {
		isNamed := slices.Contains(s.sources, adapter.Name())
		supportsScope := !s.inProject || adapter.ProjectSettingsPath(".") != ""
		if isNamed && !supportsScope {
			return nil, fmt.Errorf("--project does not work with --source %s: %s has no uncommitted settings file in a project", adapter.Name(), adapter.Title())
		}
		if isNamed || len(s.sources) == 0 && supportsScope && installer.IsPresent(ctx, adapter) {
			selected = append(selected, adapter)
		}
	}
	if len(selected) == 0 {
		selected = append(selected, registry.Default())
	}
	return selected, nil
}

// settingsEditor edits the files of one coding agent, and prints each change.
type settingsEditor struct {
	*app
	adapter    source.Installable
	home       home.Dir
	inProject  bool
	savedPaths []string
}

func (a *app) newSettingsEditor(adapter source.Installable, dir home.Dir, inProject bool) *settingsEditor {
	return &settingsEditor{app: a, adapter: adapter, home: dir, inProject: inProject}
}

// editSettings edits the file that registers the hooks.
func (e *settingsEditor) editSettings(changedNote, unchangedNote string, edit func(*installer.Settings) error) (changed bool, err error) {
	path := e.adapter.UserSettingsPath()
	backupDir := filepath.Dir(path)
	if e.inProject {
		workingDir, err := os.Getwd()
		if err != nil {
			return false, err
		}
		// A backup inside the repository could be committed, with any secret in it.
		backupDir = e.home.Path("backups")
		path = e.adapter.ProjectSettingsPath(workingDir)
	}
	settings, err := installer.Open(e.adapter, path)
	if err != nil {
		return false, err
	}
	if err := edit(settings); err != nil {
		return false, err
	}
	changed, err = e.saveFile(path, backupDir, changedNote, settings.Save)
	if err == nil && !changed {
		e.out.Printf("%s %s.\n", unchangedNote, path)
	}
	return changed, err
}

// editMCPConfig edits the list of MCP servers: the working directory's project's, or the user's.
func (e *settingsEditor) editMCPConfig(changedNote string, edit func(installer.MCPConfig) error) (changed bool, err error) {
	project := ""
	if e.inProject {
		project, err = findWorkingProject()
	}
	servers, openErr := installer.OpenMCPConfig(e.adapter, project)
	if err := errors.Join(err, openErr); err != nil {
		return false, err
	}
	if err := edit(servers); err != nil {
		return false, err
	}
	return e.saveFile(servers.Path, filepath.Dir(e.adapter.UserSettingsPath()), changedNote, servers.Save)
}

// saveFile backs a file up only before its first change, since one file can hold both the hooks and the MCP servers.
func (e *settingsEditor) saveFile(path, backupDir, note string, save func(backupDir string) (string, bool, error)) (changed bool, err error) {
	if slices.Contains(e.savedPaths, path) {
		backupDir = ""
	}
	backup, changed, err := save(backupDir)
	if err != nil || !changed {
		return false, err
	}
	e.savedPaths = append(e.savedPaths, path)
	e.out.Printf("%s %s.\n", note, path)
	if backup != "" {
		e.out.Printf("Its backup is %s.\n", backup)
	}
	return true, nil
}
