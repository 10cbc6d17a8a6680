// Package guard is the hook that runs before a tool. It stops calls that would destroy data or expose secrets.
//
// It catches accidents and is no sandbox: it reads a call, and cannot see into the scripts and programs that it runs.
package guard

import (
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/hooks"
)

// Name is the hook's name and the key of its output.
const Name = string(hooks.BeforeTool)

// New returns the hook. Its output is
//
//	{"action": "continue" | "ask" | "deny",
//	 "safety_check": {"passed": false, "violations": [{"rule", "decision", "reason", "subject", "safer"}]},
//	 "recommendations": ["…"]}
func New(options Options) hooks.Hook {
	return hooks.Hook{Name: Name, Stage: hooks.BeforeTool, Func: func(c hooks.Context) (hooks.Context, error) {
		violations := inspectCall(c, options)
		if options.CannotAsk {
			replaceAsks(violations)
		}
		return c.WithOutput(Name, encodeOutput(violations, getRecommendation(c))), nil
	}}
}

// replaceAsks turns each Ask into a denial, unless the call is denied anyway.
func replaceAsks(violations []violation) {
	if slices.ContainsFunc(violations, func(v violation) bool { return v.Decision == Deny }) {
		return
	}
	for i := range violations {
		v := &violations[i]
		v.Decision = Deny
		v.Safer = strings.TrimSpace(v.Safer + " This call needs the user's approval, for which a hook cannot ask in this client. " +
			`The user can run it themselves, or allow it with off = ["` + v.ID + `"] under [guard] in hookwake's config.toml.`)
	}
}

// Verdict reads the guard's output in c. The decision is Deny, Ask, or empty if no rule matched.
// The reason names each matching rule and a safer alternative.
func Verdict(c hooks.Context) (decision, reason string) {
	output := c.Output(Name)
	decision = output.Get("action").Str
	if c.Stage() != hooks.BeforeTool || decision != Deny && decision != Ask {
		return "", ""
	}
	var lines []string
	for _, v := range output.Get("safety_check.violations").Array() {
		if v.Get("decision").Str == decision {
			lines = append(lines, strings.TrimSpace("hookwake guard, rule "+v.Get("rule").Str+": "+
				v.Get("reason").Str+" ("+v.Get("subject").Str+"). "+v.Get("safer").Str))
		}
	}
	return decision, strings.Join(lines, "\n")
}

func getRecommendation(c hooks.Context) string {
	if !inList(c.ToolName(), "Write Edit MultiEdit") {
		return ""
	}
	if !inList(strings.ToLower(path.Ext(c.ToolInput().Get("file_path").Str)), ".ts .tsx .js .jsx") {
		return ""
	}
	return "Consider a code review of this JavaScript or TypeScript file."
}

// encodeOutput is written by hand because encoding/json's first use of a type costs more than checking a command.
func encodeOutput(violations []violation, recommendation string) []byte {
	quote := func(text string) string { return string(gjson.AppendJSONString(nil, text)) }
	action, passed := "continue", "true"
	var listed []string
	for _, v := range violations {
		if passed = "false"; action != Deny {
			action = v.Decision
		}
		listed = append(listed, `{"rule":`+quote(v.ID)+`,"decision":`+quote(v.Decision)+`,"reason":`+quote(v.Reason)+
			`,"subject":`+quote(v.subject)+`,"safer":`+quote(v.Safer)+`}`)
	}
	if recommendation != "" {
		recommendation = quote(recommendation)
	}
	return []byte(`{"action":"` + action + `","safety_check":{"passed":` + passed + `,"violations":[` +
		strings.Join(listed, ",") + `]},"recommendations":[` + recommendation + `]}`)
}
