package e2e

import (
	"archive/zip"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

// Each directory testdata/format-N was written by the release that introduced the format. Never regenerate one: every
// later release must read all of it.

func loadFixtureHome(env *testenv.Environment, format string) {
	saved, err := zip.OpenReader(filepath.Join("testdata", format, "home.zip"))
	env.RequireNoError(err)
	defer saved.Close()
	env.RequireNoError(os.CopyFS(string(env.Home), saved))
}

func getFixtureExport(format string) string {
	path, _ := filepath.Abs(filepath.Join("testdata", format, "export.jsonl.gz"))
	return path
}

// runWithFixtures runs a subtest on a format's stored home, and one on a home that is restored from its export.
func runWithFixtures(t *testing.T, format string, checkHome func(t *testing.T, env *testenv.Environment, hasSpool bool)) {
	t.Run("store", func(t *testing.T) {
		env := newSmokeTestEnvironment(t)
		loadFixtureHome(env, format)
		checkHome(t, env, true)
		assertContains(t, env.TryCLI("doctor").Stdout, "The log is whole")
	})
	t.Run("export", func(t *testing.T) {
		env := newSmokeTestEnvironment(t)
		env.RunCLI("restore", getFixtureExport(format))
		checkHome(t, env, false)
	})
}

func TestFormat1_FixturesRemainReadable(t *testing.T) {
	runWithFixtures(t, "format-1", func(t *testing.T, env *testenv.Environment, hasSpool bool) {
		got := getSession(env, "11111111-1111-4111-8111-111111111111")
		if got.Prompts != 1 || got.ToolCalls != 2 || got.Outcome != events.Done || got.Tokens != (events.Tokens{Input: 30, Output: 150, CacheCreation: 600, CacheRead: 3000}) {
			t.Errorf("got %+v", got)
		}
		assertContains(t, env.RunCLI("context", got.ID), "whole cents", "[REDACTED:github-token]", "The total is right now.")
		assertContains(t, env.RunCLI("memories", "--status", "kept"), "The API allows 10 calls a second")
		assertContains(t, env.RunCLI("memories", "--status", "dropped"), "always keep money in whole cents")
		if archived := getSession(env, "22222222-2222-4222-8222-222222222222"); archived.State != "archived" || archived.Source != "claude-code" || archived.Tokens.Output != 50 {
			t.Errorf("got %+v", archived)
		}
		assertContains(t, env.RunCLI("events"), "33333333  session.forgotten")
		if hasSpool {
			assertContains(t, env.RunCLI("show", "4444"), "left in the spool")
		}
	})
}

func TestFormat2_FixturesRemainReadable(t *testing.T) {
	runWithFixtures(t, "format-2", func(t *testing.T, env *testenv.Environment, hasSpool bool) {
		for _, expected := range []struct {
			id, source, text string
			state            store.State
			outputTokens     int64
		}{
			{"01a2f7fe-ef08-7000", "codex", "3 passed", store.Closed, 100},
			{"f47db88b", "gemini", "tea 250", store.Closed, 100},
			{"01a12882-947f-7000", "codex", "An old request.", store.Archived, 50},
		} {
			got := testenv.RunJSON[store.Session](env, "show", expected.id)
			if got.Source != expected.source || got.State != expected.state || got.Prompts != 1 || got.Tokens.Output != expected.outputTokens {
				t.Errorf("got %+v, expected %+v", got, expected)
			}
			assertContains(t, env.RunCLI("show", expected.id, "--full"), expected.text)
		}
		assertContains(t, env.RunCLI("memories"), "always use pnpm")
		if hasSpool {
			assertContains(t, env.RunCLI("search", "--source", "gemini", "spool"), "left in the spool")
		}
	})
}

func TestSourceFlag_SelectsAndGroupsSessions(t *testing.T) {
	env := newEnvironment(t)
	env.RunCLI("restore", getFixtureExport("format-1"))
	env.RunCLI("restore", getFixtureExport("format-2"))
	outputBySource := map[string]int64{}
	for _, row := range testenv.RunJSON[struct{ Rows []store.UsageRow }](env, "usage", "--by", "source", "--source", "codex,gemini").Rows {
		outputBySource[row.Source] = row.Output
	}
	if expected := map[string]int64{"codex": 150, "gemini": 100}; !maps.Equal(outputBySource, expected) {
		t.Errorf("output tokens = %v, expected %v", outputBySource, expected)
	}
	if sessions := testenv.RunJSON[[]store.Session](env, "sessions", "--source", "gemini"); len(sessions) != 1 {
		t.Errorf("got %+v, expected one session", sessions)
	}
	if hits := testenv.RunJSON[[]store.Hit](env, "search", "--source", "codex", "cents"); len(hits) != 0 {
		t.Errorf("got %+v, expected no hit of another source", hits)
	}
	assertContains(t, env.RunCLI("sessions"), "SOURCE", "claude-code", "01a2f7fe-ef08-7000  codex")
	assertCommandFails(t, env, `unknown source "cursor"`, "sessions", "--source", "cursor")
}
