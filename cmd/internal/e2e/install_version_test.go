package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

func setClientVersion(env *testenv.Environment, version string) {
	env.WriteFile(env.ClientPath, "#!/bin/sh\necho '"+version+" (Claude Code)'\n")
	env.RequireNoError(os.Chmod(env.ClientPath, 0o700))
}

func TestInstall_RegistersOnlyEventsOfInstalledRelease(t *testing.T) {
	env := newEnvironment(t)
	installAndExpect := func(expected ...string) {
		t.Helper()
		env.RunCLI("install", "--no-import")
		hooks := gjson.Get(readFile(env, filepath.Join(env.UserHome, ".claude/settings.json")), "hooks")
		actual := slices.DeleteFunc([]string{"PermissionRequest", "Interrupt", "PreSkillShellCommand"}, func(name string) bool { return !hooks.Get(name).Exists() })
		if !slices.Equal(actual, expected) || hooks.Get("PermissionRequest.0.hooks.0.timeout").Int() < 24*60*60 {
			t.Errorf("registered %v, expected %v: %s", actual, expected, hooks.Raw)
		}
		assertNotContains(t, env.RunCLI("doctor"), "hookwake install")
	}
	installAndExpect("PermissionRequest")
	setClientVersion(env, "2.1.359")
	assertContains(t, env.RunCLI("doctor"), "not yet for Interrupt, PreSkillShellCommand", "`hookwake install` again")
	installAndExpect("PermissionRequest", "Interrupt", "PreSkillShellCommand")
	setClientVersion(env, "unknown")
	installAndExpect("PermissionRequest", "Interrupt", "PreSkillShellCommand")
	setClientVersion(env, "2.1.40")
	assertCommandFails(t, env, "does not have Interrupt", "doctor")
	installAndExpect("PermissionRequest")
}
