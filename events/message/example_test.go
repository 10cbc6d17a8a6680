package message_test

import (
	"encoding/json"
	"fmt"

	"github.com/hookwake/hookwake/events/message"
)

func show(messages ...message.Message) {
	for _, m := range messages {
		line, _ := json.Marshal(m)
		fmt.Println(string(line))
	}
}

func ExampleCompose() {
	conversation, err := message.Compose(
		message.User("What is here?"),
		message.ToolUse("t1", "Bash", json.RawMessage(`{"command":"ls"}`)),
		message.ToolResult("t1", json.RawMessage(`"go.mod"`), false),
		message.Assistant("A Go module."),
	)
	if err != nil {
		panic(err)
	}
	show(conversation...)
	// Output:
	// {"role":"user","content":[{"type":"text","text":"What is here?"}]}
	// {"role":"assistant","content":[{"type":"tool_use","id":"t1","name":"Bash","input":{"command":"ls"}}]}
	// {"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":"go.mod"}]}
	// {"role":"assistant","content":[{"type":"text","text":"A Go module."}]}
}

func ExampleCompose_malformed() {
	_, err := message.Compose(message.User("Go."), message.ToolUse("t1", "Bash", nil), message.ToolResult("t2", nil, false))
	fmt.Println(err)
	// Output: at index 2: block 0: the result for "t2" answers no call
}

func ExampleMergeToolUses() {
	parallel := message.MergeToolUses(message.ToolUse("t1", "Read", nil), message.ToolUse("t2", "Grep", nil))
	for _, use := range parallel.ToolUses() {
		fmt.Println(use.ID, use.Name)
	}
	// Output:
	// t1 Read
	// t2 Grep
}

func ExampleMergeToolResults() {
	show(message.MergeToolResults(
		message.ToolResult("t1", json.RawMessage(`{"lines":2}`), false),
		message.ToolResult("t2", json.RawMessage(`"not found"`), true),
	))
	// Output: {"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":"{\"lines\":2}"},{"type":"tool_result","tool_use_id":"t2","content":"not found","is_error":true}]}
}

func ExampleRebuild() {
	conversation, err := message.Rebuild([]message.Entry{
		{Type: message.UserPrompt, Prompt: "Run the tests."},
		{Type: message.ToolUses, Uses: []message.Use{{ID: "t1", Name: "Test"}}},
		{Type: message.ToolResults, Results: []message.Result{{ToolUseID: "t1", Content: json.RawMessage(`"ok"`)}}},
	})
	if err != nil {
		panic(err)
	}
	show(conversation...)
	// Output:
	// {"role":"user","content":[{"type":"text","text":"Run the tests."}]}
	// {"role":"assistant","content":[{"type":"tool_use","id":"t1","name":"Test","input":{}}]}
	// {"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":"ok"}]}
}
