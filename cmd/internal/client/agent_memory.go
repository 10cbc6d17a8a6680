package client

import (
	"context"
	"fmt"
	"slices"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

// agentSource marks a memory that an agent saved through the MCP server.
const agentSource = "agent"

// AddAgentMemory appends a note that an agent wrote in a session, and returns the memory that it became or was merged
// into. Repeating a call changes nothing, and a memory that the user has dropped stays dropped.
func (c *Client) AddAgentMemory(ctx context.Context, project, session string, finding events.Finding) (store.Memory, error) {
	var err error
	finding.Text, err = prepareMemoryText(finding.Text)
	if err != nil {
		return store.Memory{}, err
	}
	finding.Score = 1
	event := events.NewMemoryEvent(project, session, agentSource, finding)
	noted, err := events.DecodePayload[events.Memory](event)
	if err != nil {
		return store.Memory{}, err
	}
	if _, err := c.Log.Append(ctx, event); err != nil {
		return store.Memory{}, err
	}
	storeClient, err := store.NewCurrentClient(ctx, c.Log)
	if err != nil {
		return store.Memory{}, err
	}
	memories, err := storeClient.ListMemories(ctx, store.MemoryFilter{Project: project, Exact: true, Session: session, Statuses: store.MemoryStatuses()})
	if err != nil {
		return store.Memory{}, err
	}
	index := slices.IndexFunc(memories, func(memory store.Memory) bool { return slices.Contains(memory.IDs(), noted.ID) })
	if index < 0 {
		return store.Memory{}, fmt.Errorf("memory %s was appended, but the projection does not list it", noted.ID)
	}
	return memories[index], nil
}
