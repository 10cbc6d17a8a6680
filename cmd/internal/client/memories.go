package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/idprefix"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/store"
)

// maxMemoryLength is in characters, and is small enough for a briefing to hold several memories.
const maxMemoryLength = 1000

// ChooseMemories keeps or drops, according to kind, the memories with the given ID prefixes. It changes nothing unless
// each prefix matches exactly one memory.
func (c *Client) ChooseMemories(ctx context.Context, kind events.Kind, prefixes ...string) ([]store.Memory, error) {
	storeClient, err := store.NewCurrentClient(ctx, c.Log)
	if err != nil {
		return nil, err
	}
	var chosen []store.Memory
	for _, prefix := range prefixes {
		matches, err := storeClient.ListMemories(ctx, store.MemoryFilter{ID: prefix, Statuses: store.MemoryStatuses()})
		if err != nil {
			return nil, err
		}
		memory, err := idprefix.Find(matches, prefix, func(memory store.Memory) string { return memory.ID })
		if errors.Is(err, idprefix.ErrNoMatch) {
			return nil, fmt.Errorf("memory %q %w; `hookwake memories` lists them", prefix, store.ErrNotFound)
		}
		if err != nil {
			return nil, fmt.Errorf("memory %w", err)
		}
		chosen = append(chosen, memory)
	}
	if err := c.RecordMemoryChoice(ctx, kind, chosen); err != nil {
		return nil, err
	}
	return chosen, c.NewBriefingWriter().WriteAll(ctx)
}

// RecordMemoryChoice appends an event of the given kind that lists the IDs of memories.
func (c *Client) RecordMemoryChoice(ctx context.Context, kind events.Kind, memories []store.Memory) error {
	var choice events.MemoryChoice
	for _, memory := range memories {
		choice.IDs = append(choice.IDs, memory.IDs()...)
	}
	_, err := c.Log.Append(ctx, events.New(kind, events.DeriveID(rand.Text()), "", choice))
	return err
}

// AddMemory appends a memory written by the user, which is kept without review, and returns its ID.
func (c *Client) AddMemory(ctx context.Context, project string, category events.Category, text string) (string, error) {
	text, err := prepareMemoryText(text)
	if err != nil {
		return "", err
	}
	event := events.NewMemoryEvent(project, "", store.UserSource, events.Finding{Category: category, Score: 1, Text: text, Confident: true})
	event.ID = events.DeriveID(rand.Text()) // a random ID, so that adding a dropped memory again is not deduplicated
	memory, err := events.DecodePayload[events.Memory](event)
	if err != nil {
		return "", err
	}
	if _, err := c.Log.Append(ctx, event); err != nil {
		return "", err
	}
	return memory.ID, c.NewBriefingWriter().WriteAll(ctx)
}

// prepareMemoryText masks the secrets in text, and checks its length.
func prepareMemoryText(text string) (string, error) {
	text = strings.TrimSpace(redact.Text(text))
	if length := utf8.RuneCountInString(text); length == 0 || length > maxMemoryLength {
		return "", fmt.Errorf("invalid memory length %d: expected 1 to %d characters", length, maxMemoryLength)
	}
	return text, nil
}
