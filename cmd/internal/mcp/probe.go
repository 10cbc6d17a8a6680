package mcp

import (
	"context"
	"fmt"
	"os/exec"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Probe starts a server as a coding agent does, calls one of its tools, and stops it.
func Probe(ctx context.Context, command *exec.Cmd) error {
	session, err := sdk.NewClient(newImplementation(), nil).Connect(ctx, &sdk.CommandTransport{Command: command}, nil)
	if err != nil {
		return fmt.Errorf("connecting: %w", err)
	}
	defer session.Close()
	result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: listSessionsTool, Arguments: pageInput{Limit: 1}})
	if err != nil {
		return fmt.Errorf("calling %s: %w", listSessionsTool, err)
	}
	for _, content := range result.Content {
		if text, isText := content.(*sdk.TextContent); isText && result.IsError {
			return fmt.Errorf("calling %s: %s", listSessionsTool, text.Text)
		}
	}
	return nil
}
