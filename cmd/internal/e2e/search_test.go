package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/store"
)

func TestSearch_MatchesFiltersAndSanitizesOutput(t *testing.T) {
	env := newSmokeTestEnvironment(t)
	old := env.NewSession()
	recent := env.NewSession(filepath.Join(env.UserHome, "blog"))
	old.HooksDisabled = true
	old.Clock = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	old.SubmitPrompt("Fix the ПРИВЕТ parser")
	old.EditFile("src/parse.go", "func parseHTTPHeader() {}")
	old.SubmitPrompt("now the 数据库连接 pool")
	old.SimulateBash("go test", "connection\nrefused \x1b]0;title\a\x1b[31mred\u009b2J")
	env.RunCLI("import")
	recent.RunSingleTurn("refused the connection", "The Parser is fine.")
	env.RunCLI("sync")
	for query, expected := range map[string][]string{
		"привет":                  {"ПРИВЕТ"},
		"据库":                      {"据库"},
		"httphead":                {"HTTPHead"},
		"parser":                  {"Parser", "parser"},
		"parser|--role|user":      {"parser"},
		"parser|--project|blog":   {"Parser"},
		"parser|--since|7d":       {"Parser"},
		"parser|--until|7d":       {"parser"},
		"parser|--limit|1":        {"Parser"},
		"refused connection":      {"refused+connection", "connection+refused"},
		`"connection refused"`:    {"connection refused"},
		"connection|--tool|bash":  {"connection"},
		"absentword":              nil,
		"parser absentword|-n|10": nil,
	} {
		var got []string
		for _, hit := range testenv.RunJSON[[]store.Hit](env, append([]string{"search"}, strings.Split(query, "|")...)...) {
			var marked []string
			for _, mark := range hit.MatchRanges {
				marked = append(marked, hit.Snippet[mark[0]:mark[1]])
			}
			got = append(got, strings.Join(marked, "+"))
		}
		if !slices.Equal(got, expected) {
			t.Errorf("%s: got %q, expected %q", query, got, expected)
		}
	}
	assertContains(t, env.RunCLI("search", "据库"), old.ID[:8]+" --turn 2")
	assertNotContains(t, env.RunCLI("show", old.ID, "--turn", "2"), "parse.go\n    ")
	assertContains(t, env.RunCLI("search", "--file", "parse.go"), old.ID[:8]+" --turn 1", "Fix the ПРИВЕТ parser")
	assertNotContains(t, env.RunCLI("search", "--file", "arse.go"), old.ID[:8])
	for _, args := range [][]string{{"search", "red"}, {"show", old.ID, "--full"}, {"show", old.ID, "--json"}, {"context", old.ID, "--format", "markdown"}} {
		out := env.RunCLI(args...)
		assertContains(t, out, "red")
		assertNotContains(t, out, "\x1b", "\a", "\u009b")
	}
}
