package projection

import "testing"

func TestReplacesRule(t *testing.T) {
	for _, test := range []struct {
		older, newer string
		expected     bool
	}{
		{"always use npm", "always use pnpm", true},
		{"always use npm", "stop using npm", true},
		{"stop using npm", "From now on always use npm.", true},
		{"From now on always use npm to install packages.", "Always use pnpm for dependencies.", true},
		{"From now on always use npm in this repo.", "From now on don't use npm anymore.", true},
		{"Always use npm for the docs site.", "Stop using npm.", true},
		{"Always use Grunt.", "Never use Grunt again, always use Gulp.", true},
		{"Always use Grunt.", "We decided to switch from Grunt to Gulp because it is faster.", true},
		{"Always use lodash.", "From now on use ramda instead of lodash.", true},
		{"I prefer tabs over spaces.", "I prefer spaces over tabs.", true},
		{"Always indent with tabs.", "Always indent with 4 spaces.", true},
		{"Always indent with 2 spaces.", "Always indent with 4 spaces.", true},
		{"Always use single quotes.", "Always use double quotes.", true},
		{"Always write commit messages in English.", "Always write commit messages in German.", true},
		{"Always keep lines under 80 characters.", "From now on keep lines under 100 characters.", true},
		{"Always use zap for logging.", "From now on use slog for logging.", true},
		{"Always add comments to functions.", "Stop adding comments.", true},
		{"Never push to main.", "From now on always push to main.", true},
		{"Always use TypeScript for new files.", "Never use TypeScript for new files.", true},
		{"We decided to use Redis because it is deployed.", "We decided to use Memcached because it is simpler.", true},
		{"Never use npm.", "Stop using npm.", true},
		{"Never merge without my permission.", "Please don't merge without asking me first.", true},
		{"Never merge without approval.", "Do not merge unless I say so.", true},
		{"A partir de ahora usa siempre npm.", "A partir de ahora usa siempre pnpm.", true},
		{"以后都用 npm", "以后都用 pnpm", true},

		{"Never merge without asking.", "Never merge without tests.", false},
		{"Never merge without asking.", "Never push without asking.", false},
		{"always use pnpm", "stop using npm", false},
		{"stop using npm", "always use pnpm", false},
		{"Always use TypeScript.", "Always use pnpm.", false},
		{"Always use gofmt.", "Always use goimports.", false},
		{"Always use TypeScript for new files.", "Always use tabs for new files.", false},
		{"Always use testify for tests.", "Always use fixtures for tests.", false},
		{"Always use npm.", "Always use pnpm for the docs site.", false},
		{"Always use npm for the frontend.", "Always use pnpm for the backend.", false},
		{"Always use pnpm.", "Never use pnpm in Docker images.", false},
		{"Always use pnpm, never npm.", "Never use npm.", false},
		{"Always run the tests before you commit.", "Always run the linter before you commit.", false},
		{"Always run the tests before you commit.", "Never commit without asking.", false},
		{"Never run the tests in production.", "Always run the tests.", false},
		{"Always run the tests.", "Never run the tests in production.", false},
		{"Never push to main.", "Never push to staging.", false},
		{"Never push to main.", "Always push to a feature branch.", false},
		{"Always ask before you push.", "Never push.", false},
		{"Always write tests in TypeScript.", "Always write build scripts in JavaScript.", false},
		{"The Stripe API allows 100 requests a second.", "The GitHub API allows 10 requests a second.", false},
	} {
		if actual := replacesRule(parseDirectives(test.newer), parseDirectives(test.older)); actual != test.expected {
			t.Errorf("%q replaces %q: %t, expected %t", test.newer, test.older, actual, test.expected)
		}
	}
}
