// Package advice is the hook that runs after a tool. It suggests follow-ups and warns of results too long to be whole.
package advice

import (
	"strings"

	"github.com/hookwake/hookwake/hooks"
	"github.com/tidwall/gjson"
)

// Name is the hook's name and the key of its output.
const Name = string(hooks.AfterTool)

// The follow-ups, as the output names them.
const (
	codeReview  = "suggest_code_review"
	checkTests  = "check_for_tests"
	runLinter   = "run_linter"
	validate    = "validate_output"
	sideEffects = "check_side_effects"
)

// New returns the hook. Its output is {"action":"continue","follow_ups":[…],"warnings":[…]}, and it appends the
// tool's result to the message history.
func New() hooks.Hook {
	return hooks.Hook{Name: Name, Stage: hooks.AfterTool, Func: advise}
}

func advise(c hooks.Context) (hooks.Context, error) {
	// Written by hand because encoding/json's first use of a type costs more than the rest of this hook.
	output := []byte(`{"action":"continue","follow_ups":[` + followUps(c) + `],"warnings":[`)
	if warning := truncationWarning(c); warning != "" {
		output = gjson.AppendJSONString(output, warning)
	}
	output = append(output, "]}"...)
	if !c.Output(Name).Exists() { // a context that is chained through twice still has one result
		c = c.WithResultMessage()
	}
	return c.WithOutput(Name, output), nil
}

// followUps returns the members of a JSON list.
func followUps(c hooks.Context) string {
	pair := func(first, second string) string { return `"` + first + `","` + second + `"` }
	switch tool := c.ToolName(); {
	case tool == "Bash": // a command that failed may still have changed something
		return pair(validate, sideEffects)
	case c.ToolError() != "":
		return ""
	case tool == "Write":
		return pair(codeReview, checkTests)
	case tool == "Edit" || tool == "MultiEdit":
		return pair(codeReview, runLinter)
	}
	return ""
}

// Text is the advice in c as sentences for the model, or empty if there is none: the recommendations before a
// tool, and the warnings and follow-ups after one.
func Text(c hooks.Context) string {
	var sentences []string
	output := c.Output(string(c.Stage()))
	for _, list := range []string{"recommendations", "warnings", "follow_ups"} {
		for _, item := range output.Get(list).Array() {
			sentences = append(sentences, sentence(item.Str))
		}
	}
	return strings.Join(sentences, " ")
}

func sentence(item string) string {
	switch item {
	case codeReview:
		return "Review the change."
	case checkTests:
		return "Check that tests cover it."
	case runLinter:
		return "Run the linter."
	case validate:
		return "Check that the output is what you expected."
	case sideEffects:
		return "Check the command's side effects."
	}
	return item
}
