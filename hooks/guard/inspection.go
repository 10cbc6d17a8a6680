package guard

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/hooks"
	"github.com/hookwake/hookwake/hooks/guard/internal/gitstate"
)

// Past any of these limits the guard stops reading and reports the call as unreadable.
const (
	maxCommand = 512 << 10 // bytes in one command line
	maxSteps   = 20_000    // statements, words and paths, with loops unrolled
	maxScripts = 32        // wrappers, shells and functions inside one another
	maxFrames  = 2_000     // of the stack while parsing: some hundreds of nested brackets
	stepBytes  = 512       // bytes of expanded text for each step
	maxPath    = 4096
)

// violation is a rule that a call breaks. The subject is a path or a kind of command, and never a whole
// command line, which may hold a password.
type violation struct {
	Rule
	subject string
}

// inspection gathers the violations of one call.
type inspection struct {
	options          Options
	env              func(string) string
	project, home    string
	startDir         string // the working directory before the call
	steps, depth     int
	writtenFiles     map[string]string // the text that the command line has put in files so far, by path
	testedPaths      []string          // the paths whose existence it has tested
	dataDir          string            // hookwake's
	sources          secretSources
	deletedTrees     []string
	newRepositories  []newRepository
	resolvedPaths    map[string]string // the results of resolveSymlinks
	searchedDirs     int               // in the search for nested repositories
	gitChanges       gitChanges
	repositories     map[string]*gitstate.Repository // by the root of the work tree
	hasDestroyPlan   bool
	hasListedCrontab bool
	violations       []violation

	mayHaveChangedFiles bool // a program outside nonWritingPrograms has run
}

func inspectCall(c hooks.Context, options Options) []violation {
	in := &inspection{
		options: options,
		env:     c.Env,
		project: path.Clean(cmp.Or(c.Env("CLAUDE_PROJECT_DIR"), c.Cwd(), "/project")),
		home:    path.Clean(cmp.Or(c.Env("HOME"), "/home/~")),
	}
	in.dataDir = path.Clean(cmp.Or(c.Env(DataDirVariable), in.home+"/.hookwake"))
	in.startDir = cmp.Or(c.Cwd(), in.project)
	sh := &shell{inspection: in, dir: in.startDir}
	sh.checkTool(c.ToolName(), c.ToolInput())
	for _, repository := range in.repositories {
		repository.Close()
	}
	return in.violations
}

// consumeSteps counts work and reports whether more may be done.
func (in *inspection) consumeSteps(steps int) bool {
	before := in.steps
	if in.steps += steps; before <= maxSteps && in.steps > maxSteps {
		in.report(unreadable, "too many commands and arguments")
	}
	return in.steps <= maxSteps
}

// report records that the call breaks a built-in rule.
func (in *inspection) report(id, subject string) {
	rules := Rules()
	rule := rules[slices.IndexFunc(rules, func(r Rule) bool { return r.ID == id })]
	rule.Reason = "this call " + rule.Reason
	in.addViolation(rule, subject)
}

func (in *inspection) reportCustom(r CustomRule, subject string) {
	rule := Rule{r.ID, Deny, strings.TrimSuffix(cmp.Or(r.Reason, "the user's configuration stops this call"), "."), r.Safer}
	if r.Decision == Ask {
		rule.Decision = Ask
	}
	in.addViolation(rule, subject)
}

// addViolation keeps the first violation of each rule that is enabled.
func (in *inspection) addViolation(rule Rule, subject string) {
	if slices.Contains(in.options.Off, rule.ID) ||
		slices.ContainsFunc(in.violations, func(v violation) bool { return v.ID == rule.ID }) {
		return
	}
	if slices.Contains(in.options.Ask, rule.ID) {
		rule.Decision = Ask
	}
	in.violations = append(in.violations, violation{rule, sanitizeSubject(subject)})
}

// sanitizeSubject makes a subject short and safe to show in a terminal.
func sanitizeSubject(subject string) string {
	const maxSubject = 200
	if len(subject) > maxSubject {
		subject = subject[:maxSubject] + "…"
	}
	return strings.Map(func(r rune) rune {
		if r < ' ' || 0x7f <= r && r < 0xa0 {
			return '…'
		}
		return r
	}, subject)
}
