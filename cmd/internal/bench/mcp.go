package main

import (
	"context"
	"encoding/json"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

// measureMCPTools measures each tool of `hookwake mcp`, over all projects.
func (b *benchmarkRunner) measureMCPTools(env *testenv.Environment, rounds int) {
	env.WriteConfig("[mcp]\nall_projects = true\n")
	ctx := context.Background()
	startedAt := time.Now()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil).Connect(ctx, &sdk.CommandTransport{Command: env.NewCommand("hookwake", "mcp")}, nil)
	env.RequireNoError(err)
	defer session.Close()
	printRow("Start of `mcp`, with its handshake", measureSince(startedAt))
	for _, call := range []struct{ tool, arguments string }{
		{"recall", `{"question":"` + recallQuestion + `"}`},
		{"search", `{"query":"` + commonWord + `"}`},
		{"get_session", `{"session":"` + findLastSession(env) + `"}`},
		{"list_sessions", `{}`},
		{"list_memories", `{}`},
		{"add_memory", `{"text":"The price service needs a warm cache."}`},
	} {
		printRow("MCP tool `"+call.tool+"`", measureInterleaved(rounds, func() milliseconds {
			startedAt := time.Now()
			result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: call.tool, Arguments: json.RawMessage(call.arguments)})
			env.RequireNoError(err)
			if result.IsError {
				b.Fatalf("tool %s failed: %+v", call.tool, result.Content[0])
			}
			return measureSince(startedAt)
		})[0])
	}
}

func findLastSession(env *testenv.Environment) string {
	return testenv.RunJSON[[]struct{ ID string }](env, "sessions", "--limit", "1")[0].ID
}
