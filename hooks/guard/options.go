package guard

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Options are a user's changes to the built-in rules. The zero value changes nothing.
type Options struct {
	Off []string `toml:"off"` // ids of rules that stop nothing
	Ask []string `toml:"ask"` // ids of rules that ask instead of denying
	// AllowPaths may be deleted and read, with all below them. Each is a glob that is absolute, starts with ~/,
	// or is relative to the project.
	AllowPaths []string `toml:"allow_paths"`
	// Wrappers are more programs that run the command in their arguments, such as "chamber exec".
	Wrappers []string     `toml:"wrappers"`
	Rules    []CustomRule `toml:"rules"`
	// CannotAsk turns each Ask into a denial that says how the user can allow the call. It is for a client whose hooks
	// cannot open a permission prompt.
	CannotAsk bool `toml:"-" json:"-"`
	// TrustsWorkingDir treats a working directory in another git work tree as a second project. It is for a client that
	// leaves the project only for the directories that the user has added.
	TrustsWorkingDir bool `toml:"-" json:"-"`
}

// CustomRule stops a command or protects files. Exactly one of Command and Path is set.
type CustomRule struct {
	ID string `toml:"id"`
	// Command is a program and words that must all be among its arguments, such as "terraform destroy".
	// In each, * matches any text.
	Command string `toml:"command"`
	// Unless lists arguments that make the command harmless, such as "--dry-run".
	Unless []string `toml:"unless"`
	// Path is a glob as in AllowPaths, except that one with no slash matches that name in any directory.
	Path     string `toml:"path"`
	Decision string `toml:"decision"` // "deny", the default, or "ask"
	Reason   string `toml:"reason"`
	Safer    string `toml:"safer"`
}

// Validate names every unknown rule id, bad path and bad custom rule.
func (o Options) Validate() error {
	var errs []error
	addError := func(format string, args ...any) { errs = append(errs, fmt.Errorf(format, args...)) }
	var ids []string
	for _, rule := range Rules() {
		ids = append(ids, rule.ID)
	}
	for i, rule := range o.Rules {
		if err := rule.validate(); err != nil {
			addError("guard rule %d (%q): %w", i+1, rule.ID, err)
		} else if slices.Contains(ids, rule.ID) {
			addError("guard rule %d: the id %q is already in use", i+1, rule.ID)
		}
		ids = append(ids, rule.ID)
	}
	for _, id := range slices.Concat(o.Off, o.Ask) {
		if !slices.Contains(ids, id) {
			addError("guard: no rule has the id %q; the ids are %s", id, strings.Join(ids, ", "))
		}
	}
	for _, pattern := range o.AllowPaths {
		if err := validatePath(pattern); err != nil {
			addError("guard allow_paths: %w", err)
		}
	}
	if slices.ContainsFunc(o.Wrappers, isBlank) {
		addError("guard wrappers: empty program name")
	}
	return errors.Join(errs...)
}

func (r CustomRule) validate() error {
	switch {
	case isBlank(r.ID):
		return errors.New("id is required")
	case isBlank(r.Command) == isBlank(r.Path):
		return errors.New("exactly one of command and path is required")
	case r.Decision != "" && r.Decision != Deny && r.Decision != Ask:
		return fmt.Errorf(`invalid decision %q: expected "deny" or "ask"`, r.Decision)
	case r.Path != "":
		return validatePath(r.Path)
	}
	return nil
}

func validatePath(pattern string) error {
	if isBlank(pattern) {
		return errors.New("empty path")
	}
	if strings.Contains(pattern, "$") {
		return fmt.Errorf("invalid path %q: variables are not expanded; use an absolute path or ~/", pattern)
	}
	if _, err := path.Match(pattern, ""); err != nil {
		return fmt.Errorf("invalid path %q: %w", pattern, err)
	}
	return nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
