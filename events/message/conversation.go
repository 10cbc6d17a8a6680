package message

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// MalformedError says where and why a conversation or a history is malformed.
type MalformedError struct {
	Index int // of the message or history entry, from 0
	Cause error
}

func (e *MalformedError) Error() string { return fmt.Sprintf("at index %d: %v", e.Index, e.Cause) }

func (e *MalformedError) Unwrap() error { return e.Cause }

// Compose returns the messages as a conversation, or a *MalformedError for the first fault.
//
// The first message must be the user's. No user or assistant message may be empty, nor any text blank. Each
// tool call needs an id of its own and exactly one result, at the start of the next message. Only the calls of
// the very last message may still be open.
func Compose(messages ...Message) ([]Message, error) {
	if len(messages) == 0 {
		return nil, &MalformedError{Cause: errors.New("the conversation has no message")}
	}
	calls := map[string]callState{}
	conversation := make([]Message, len(messages))
	for i, m := range messages {
		if i == 0 && m.Role != RoleUser {
			return nil, &MalformedError{Cause: fmt.Errorf("the first message has the role %q, not %q", m.Role, RoleUser)}
		}
		if err := checkMessage(m, calls); err != nil {
			return nil, &MalformedError{Index: i, Cause: err}
		}
		if i > 0 {
			for _, block := range messages[i-1].Content {
				if block.Type == TypeToolUse && calls[block.ID] == open {
					return nil, &MalformedError{Index: i, Cause: fmt.Errorf("the call %q of the message before has no result here", block.ID)}
				}
			}
		}
		conversation[i] = m.Clone()
	}
	return conversation, nil
}

type callState int

const (
	unknown callState = iota
	open
	answered
)

func checkMessage(m Message, calls map[string]callState) error {
	switch {
	case m.Role != RoleUser && m.Role != RoleAssistant && m.Role != RoleSystem:
		return fmt.Errorf("the role %q is unknown", m.Role)
	case len(m.Content) == 0 && m.Role != RoleSystem:
		return fmt.Errorf("the %s message is empty", m.Role)
	}
	for i, block := range m.Content {
		err := checkBlock(m.Role, block, calls)
		if err == nil && block.Type == TypeToolResult && i > 0 && m.Content[i-1].Type != TypeToolResult {
			err = errors.New("a tool result must come before other content")
		}
		if err != nil {
			return fmt.Errorf("block %d: %w", i, err)
		}
	}
	return nil
}

func checkBlock(role Role, b Block, calls map[string]callState) error {
	switch b.Type {
	case "":
		return errors.New("it has no type")
	case TypeText:
		if strings.TrimSpace(b.Text) == "" {
			return errors.New("its text is blank")
		}
	case TypeToolUse:
		switch {
		case role != RoleAssistant:
			return fmt.Errorf("a %s message cannot call a tool", role)
		case b.ID == "" || b.Name == "":
			return errors.New("a tool call needs an id and a name")
		case calls[b.ID] != unknown:
			return fmt.Errorf("the call id %q was used before", b.ID)
		case !bytes.HasPrefix(bytes.TrimSpace(b.Input), []byte("{")) || !json.Valid(b.Input):
			return fmt.Errorf("the input of the call %q is not a JSON object", b.ID)
		}
		calls[b.ID] = open
	case TypeToolResult:
		switch {
		case role != RoleUser:
			return errors.New("only a user message can hold a tool result")
		case calls[b.ToolUseID] == unknown:
			return fmt.Errorf("the result for %q answers no call", b.ToolUseID)
		case calls[b.ToolUseID] == answered:
			return fmt.Errorf("the call %q already has a result", b.ToolUseID)
		case len(b.Content) > 0 && !isResultContent(b.Content):
			return fmt.Errorf("the result for %q is neither a string nor a list of blocks", b.ToolUseID)
		}
		calls[b.ToolUseID] = answered
	}
	return nil
}
