package hooks_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hookwake/hookwake/events/message"
	"github.com/hookwake/hookwake/hooks"
)

func ExampleContext() {
	before := hooks.FromPayload(`{"tool_name":"Bash","tool_input":{"command":"ls"}}`, nil, time.Now())
	after := before.WithMessages(message.User("List the files.")).WithResult(json.RawMessage(`"go.mod"`))

	fmt.Println(before.Stage(), len(before.Messages()), before.ToolInput().Get("command"))
	fmt.Println(after.Stage(), len(after.Messages()), after.ToolResult())
	// Output:
	// pre_tool_use 0 ls
	// post_tool_use 1 go.mod
}

// A hook that fails or panics costs only its own output.
func ExampleChain() {
	note := func(name string, stage hooks.Stage) hooks.Hook {
		return hooks.Hook{Name: name, Stage: stage, Func: func(c hooks.Context) (hooks.Context, error) {
			return c.WithOutput(name, fmt.Appendf(nil, `{"after":%q}`, c.PreviousHook())), nil
		}}
	}
	chain := hooks.Chain{
		note("first", hooks.BeforeTool),
		{Name: "failing", Func: func(hooks.Context) (hooks.Context, error) { return hooks.Context{}, errors.New("no luck") }},
		{Name: "faulty", Func: func(hooks.Context) (hooks.Context, error) { panic("a bug") }},
		note("skipped", hooks.AfterTool),
		note("last", ""),
	}

	c, err := chain.Run(hooks.FromPayload(`{"hook_event_name":"PreToolUse"}`, nil, time.Now()))
	fmt.Printf("%s\n%v\n", c.Outputs(), err)
	// Output:
	// map[first:{"after":""} last:{"after":"first"}]
	// hook failing: no luck
	// hook faulty panicked: a bug
}

func ExampleParse() {
	c, err := hooks.Parse(`{"action":"continue","context":{"tool_name":"Read","previous_hook":"mine"}}`, nil, time.Now())
	fmt.Println(c.ToolName(), c.PreviousHook(), err)
	// Output: Read mine <nil>
}
