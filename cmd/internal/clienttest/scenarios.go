package clienttest

import (
	"net/http"
	"syscall"
	"time"
)

// FakeSecret is a fake token in a real token format. The scenarios whose names end in "secrets" include it in prompts,
// tool calls, tool results and responses.
const FakeSecret = "ghp_" + "Zk3vQ8mT1xLw7RbN5cYd9HsJ2uPe6AgF4oVi"

// NewBashCall returns a call of the shell tool.
func NewBashCall(command string) ToolCall {
	return ToolCall{"Bash", string(encodeJSON(object{"command": command}))}
}

// NewReadCall returns a call that reads a file of the project.
func NewReadCall(name string) ToolCall {
	return ToolCall{"Read", string(encodeJSON(object{"file_path": "${DIR}/" + name}))}
}

// NewWriteCall returns a call that writes a file of the project.
func NewWriteCall(name, content string) ToolCall {
	return ToolCall{"Write", string(encodeJSON(object{"file_path": "${DIR}/" + name, "content": content}))}
}

// NewAgentCall returns a call that starts a subagent and waits for it.
func NewAgentCall(prompt string) ToolCall {
	return ToolCall{"Agent", string(encodeJSON(object{
		"description": "Help out", "prompt": prompt, "subagent_type": "general-purpose", "run_in_background": false,
	}))}
}

// NewToolTurn returns a reply that only calls tools.
func NewToolTurn(tools ...ToolCall) Turn { return Turn{Tools: tools} }

// NewScenarios returns headless scenarios that together cover the ways in which a context can change. Each needs its
// own Dir, because "--continue" selects the latest session in that directory.
func NewScenarios() []Scenario {
	scenarios := []Scenario{
		newParallelToolsScenario(), newSubagentsScenario(), newCompactionScenario(), newResumeAndForkScenario(), newKilledScenario(), newUnusualInputScenario(), newRetriesScenario(),
		newImageScenario(),
		newSecretsScenario("secrets"), newSecretsScenario("older-model-secrets", "--model", "claude-sonnet-4-5"),
	}
	for i := range scenarios {
		scenarios[i].Files = map[string]string{
			"logo.png":   redSquarePNG,
			"stock.txt":  "bolt 40\nnut 75\n",
			"orders.txt": "1: 3 bolts\n2: 9 nuts\n",
			"deploy.txt": "host example.test\ntoken " + FakeSecret + "\n",
		}
	}
	return scenarios
}

func newResumeRun(prompt string, args ...string) Run {
	return Run{Prompt: prompt, Args: append([]string{"--continue"}, args...)}
}

func newParallelToolsScenario() Scenario {
	return Scenario{
		Name: "parallel-tools",
		Runs: []Run{{Prompt: "Check the stock against the orders."}},
		Turns: []Turn{
			{Thinking: "These do not depend on each other.", Text: "Reading everything.", BlockDelay: 150 * time.Millisecond, Tools: []ToolCall{
				NewBashCall("sleep 1; ls"), NewReadCall("stock.txt"), NewReadCall("absent.txt"), NewReadCall("orders.txt"),
			}},
			NewToolTurn(NewWriteCall("report.txt", "enough of both\n"), NewBashCall("exit 3"), ToolCall{"NoSuchTool", "{}"}),
			{Text: "There is enough of both."},
		},
	}
}

func newSubagentsScenario() Scenario {
	return Scenario{
		Name:  "subagents",
		Runs:  []Run{{Prompt: "Have two agents count."}},
		Turns: []Turn{NewToolTurn(NewAgentCall("COUNT-STOCK in stock.txt"), NewAgentCall("COUNT-ORDERS in orders.txt")), {Text: "115 parts, 2 orders."}},
		Subagents: map[string][]Turn{
			"COUNT-STOCK":  {NewToolTurn(NewReadCall("stock.txt"), NewBashCall("wc -l stock.txt")), {Text: "115 parts."}},
			"COUNT-ORDERS": {{Thinking: "One file.", Tools: []ToolCall{NewReadCall("orders.txt")}}, {Text: "2 orders."}},
		},
	}
}

func newCompactionScenario() Scenario {
	return Scenario{
		Name: "compaction",
		Runs: []Run{
			{Prompt: "Read both lists.", Args: []string{"--autocompact", "100000"}},
			newResumeRun("/compact keep the counts"),
			newResumeRun("How many nuts are there?"),
		},
		Turns: []Turn{
			NewToolTurn(NewReadCall("stock.txt")),
			{InputTokens: 95000, Tools: []ToolCall{NewReadCall("orders.txt"), NewBashCall("ls")}},
			{IsCompaction: true, Text: "<summary>Both lists were read.</summary>"},
			NewToolTurn(NewBashCall("wc -l stock.txt")),
			{Text: "Both lists are short."},
			{IsCompaction: true, Text: "<summary>There are 40 bolts and 75 nuts.</summary>"},
			NewToolTurn(NewReadCall("stock.txt")),
			{Text: "75."},
		},
	}
}

func newResumeAndForkScenario() Scenario {
	return Scenario{
		Name: "resume-and-fork",
		Runs: []Run{
			{Prompt: "List the files."},
			newResumeRun("Now with another model.", "--model", "claude-sonnet-4-5"),
			newResumeRun("Try it another way.", "--fork-session", "--model", "claude-opus-5-5", "--effort", "high"),
		},
		Turns: []Turn{
			{Thinking: "A listing will do.", Tools: []ToolCall{NewBashCall("ls")}}, {Text: "Three files."},
			{Thinking: "The stock next.", Tools: []ToolCall{NewReadCall("stock.txt")}}, {Text: "Two parts."},
			NewToolTurn(NewReadCall("orders.txt")), {Text: "Two orders."},
		},
	}
}

func newKilledScenario() Scenario {
	return Scenario{
		Name: "killed",
		Runs: []Run{
			{Prompt: "Wait a little.", Signal: &Signal{Signal: syscall.SIGKILL, File: "started"}},
			newResumeRun("Are you still there?"),
		},
		Turns: []Turn{{Text: "Waiting.", Tools: []ToolCall{NewBashCall("touch started; sleep 4")}}, {Text: "Yes."}},
	}
}

func newUnusualInputScenario() Scenario {
	return Scenario{
		Name: "odd-input",
		Runs: []Run{{Prompt: "Take <this> & \u2028 that, \\u2028 and \U0001F529 \x7f too."}},
		Turns: []Turn{
			NewToolTurn(ToolCall{"NoSuchTool", `{"9":1E21,"10":0.0000001,"～":1.0,"😀":-0,"big":12345678901234567890,"small":0.000001,
				"cache_control":{"a":[{"cache_control":1}]},"text":"\u0000\u001f\b\/\u2029 é\ud83d","none":null,"empty":[]}`}),
			{Text: " \n", Tools: []ToolCall{NewBashCall(`printf 'a\033[31m\r\n\377\342\200\250 </b>'`), NewBashCall("true")}},
			{Text: "Taken:\n````\n<script>\n````"},
		},
	}
}

func newRetriesScenario() Scenario {
	return Scenario{
		Name: "retries",
		Runs: []Run{{Prompt: "List the files."}},
		Turns: []Turn{
			{ErrorStatus: http.StatusServiceUnavailable}, NewToolTurn(NewBashCall("ls")),
			{ErrorStatus: http.StatusInternalServerError}, {Text: "Three files."},
		},
	}
}

func newSecretsScenario(name string, args ...string) Scenario {
	return Scenario{
		Name: name,
		Runs: []Run{{Prompt: "Look around.", Args: args}, newResumeRun("Is "+FakeSecret+" the token?", args...)},
		Turns: []Turn{
			NewToolTurn(NewBashCall("ls")),
			NewToolTurn(NewReadCall("deploy.txt")),
			NewToolTurn(NewBashCall("echo " + FakeSecret + " | wc -c")),
			NewToolTurn(NewBashCall("cat deploy.txt"), NewReadCall("stock.txt"), NewAgentCall("CHECK-TOKEN "+FakeSecret)),
			{Text: "The token is " + FakeSecret + "."},
			NewToolTurn(NewReadCall("orders.txt")),
			{Text: "It is."},
		},
		Subagents: map[string][]Turn{"CHECK-TOKEN": {NewToolTurn(NewReadCall("deploy.txt")), {Text: "It matches."}}},
	}
}

const redSquarePNG = "\x89\x50\x4e\x47\x0d\x0a\x1a\x0a\x00\x00\x00\x0d\x49\x48\x44\x52\x00\x00\x00\x10\x00\x00\x00\x10\x08\x02\x00" +
	"\x00\x00\x90\x91\x68\x36\x00\x00\x00\x17\x49\x44\x41\x54\x78\x9c\x63\xf8\xcf\xc0\x40\x12\x22\x4d\xf5\xa8\x86" +
	"\x51\x0d\x43\x4a\x03\x00\x90\xf9\xff\x01\xf9\xe1\xfa\x78\x00\x00\x00\x00\x49\x45\x4e\x44\xae\x42\x60\x82"

// newImageScenario attaches an image that the conversation already holds, which 2.1.359 records as a digest.
func newImageScenario() Scenario {
	return Scenario{
		Name: "image",
		Runs: []Run{{Prompt: "Look at logo.png."}, newResumeRun("Look at @logo.png again.")},
		Turns: []Turn{
			NewToolTurn(NewReadCall("logo.png")), {ErrorStatus: http.StatusBadRequest}, {ErrorStatus: http.StatusBadRequest},
			{ErrorStatus: http.StatusBadRequest}, {Text: "A red square."},
		},
	}
}
