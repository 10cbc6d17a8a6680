package compose

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/version"
)

func TestFindComposeCommand_RefusesVersion1(t *testing.T) {
	for composeVersion, expected := range map[string]string{"1.29.2": "docker-compose 1.29.2 is too old", "2.40.0": "", "v2.1.0": ""} {
		s, userHome := newTestStack(t)
		t.Setenv("PATH", userHome)
		for name, script := range map[string]string{"docker": `[ "$1" != compose ]`, "docker-compose": "echo " + composeVersion} {
			if err := os.WriteFile(filepath.Join(userHome, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		err := s.findComposeCommand(t.Context())
		if (err == nil) != (expected == "") || err != nil && !strings.Contains(err.Error(), expected) {
			t.Errorf("version %s: got %v, expected %q", composeVersion, err, expected)
		}
	}
}

func TestStack_PassesZoneAndVersion(t *testing.T) {
	s, userHome := newTestStack(t)
	s.composeCommand = []string{"docker-compose"}
	t.Setenv("TZ", ":"+userHome+"/zone")
	var environments [][]string
	for _, zone := range []string{"first zone", "second zone"} {
		writeFile(t, userHome+"/zone", zone)
		if err := validateAndShare(t, s); err != nil || readFile(s.getSharedPath(zoneFileName)) != zone {
			t.Errorf("shared %q (%v), expected %q", readFile(s.getSharedPath(zoneFileName)), err, zone)
		}
		environments = append(environments, s.newComposeCommand(t.Context()).Env)
	}
	if slices.Equal(environments[0], environments[1]) || !slices.Contains(environments[0], "HOOKWAKE_VERSION="+version.String()) {
		t.Error("the variables of compose lack the version, or do not depend on the zone")
	}
}
