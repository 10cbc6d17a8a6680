package guard_test

import (
	"strings"
	"testing"

	"github.com/hookwake/hookwake/hooks/guard"
)

func TestOptions(t *testing.T) {
	s := shop
	s.options = guard.Options{
		Off:        []string{"git-force-push"},
		Ask:        []string{"truncate-table"},
		AllowPaths: []string{"~/.scratch/", "/srv/build-*", "**/.env.test", "api/.env"},
		Wrappers:   []string{"retry", "with-lock *"},
		Rules: []guard.CustomRule{
			{ID: "teardown", Command: "deployer  teardown", Unless: []string{"-target=*"}},
			{ID: "prod", Command: "kubectl delete *prod*", Decision: "ask"},
			{ID: "verify", Command: "git commit -n"},
			{ID: "vault", Path: "data/vault"},
			{ID: "state", Path: "*.tfstate"},
		},
	}
	if err := s.options.Validate(); err != nil {
		t.Fatal(err)
	}
	for command, expected := range map[string]string{
		"git push -f":                         "",
		"psql -c 'truncate a'":                "ask",
		"rm -rf ~/.scratch/pip /srv/build-7":  "",
		"rm -rf ~/.scratch/../Documents":      "deny",
		"rm -rf ~/.scratch-old":               "deny",
		"cat web/.env.test api/.env":          "",
		"cat .env":                            "deny",
		"retry -n 3 git reset --hard":         "ask",
		"with-lock db git reset --hard":       "ask",
		"sudo deployer -chdir=infra teardown": "deny",
		"deployer teardown -target=a.b":       "",
		"echo deployer teardown":              "",
		"kubectl --context=prod-1 delete x":   "ask",
		"git commit -anm x":                   "deny",
		"cat data/vault/a.csv":                "deny",
		"rm -rf data":                         "deny",
		"cat data/other.csv":                  "",
		"some-viewer infra/main.tfstate":      "deny",
	} {
		if got, _ := guard.Verdict(s.check(t, "Bash", buildBashInput(command))); got != expected {
			t.Errorf("%s: got %q, expected %q", command, got, expected)
		}
	}
}

func TestValidateNamesTheError(t *testing.T) {
	rule := func(r guard.CustomRule) guard.Options { return guard.Options{Rules: []guard.CustomRule{r}} }
	for expected, options := range map[string]guard.Options{
		`no rule has the id "env"`:     {Off: []string{"env"}},
		`no rule has the id "git"`:     {Ask: []string{"git"}},
		`invalid path "a["`:            {AllowPaths: []string{"a["}},
		"variables are not expanded":   {AllowPaths: []string{"$HOME/x"}},
		"empty program name":           {Wrappers: []string{" "}},
		"id is required":               rule(guard.CustomRule{Command: "x"}),
		"one of command and path":      rule(guard.CustomRule{ID: "x"}),
		`invalid decision "allow"`:     rule(guard.CustomRule{ID: "x", Command: "x", Decision: "allow"}),
		`"env-file" is already in use`: rule(guard.CustomRule{ID: "env-file", Command: "x"}),
	} {
		if err := options.Validate(); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
}
