package conversation

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/message"
	"github.com/hookwake/hookwake/events/transcript/replay"
)

// target is the model that a conversation is sent to.
type target struct {
	model  string
	effort string // set for the newer models, which take system messages
}

// turn is one reply and the records between it and the next. The first turn has no reply.
type turn struct {
	reply []message.Block
	input []*record
	// effort is what the reply was asked for, and so what the input of the turn before carries.
	effort string
}

// assembleMessages makes messages of a path. The effort is the last that earlier messages have stated.
func assembleMessages(path []*record, called target, effort string) []message.Message {
	var messages []message.Message
	turns := splitTurns(path, called)
	for i, turn := range turns {
		if len(turn.reply) > 0 {
			messages = append(messages, message.Message{Role: message.RoleAssistant, Content: turn.reply})
		}
		input, reminders := assembleInput(turn.input, called.effort != "")
		messages = append(messages, input...)
		if called.effort == "" || len(input) == 0 {
			continue
		}
		system := message.Message{Role: message.RoleSystem}
		if len(reminders) > 0 {
			system.Content = []message.Block{newTextBlock(strings.Join(reminders, "\n\n"))}
		}
		next := called.effort
		if i+1 < len(turns) {
			next = turns[i+1].effort
		}
		if next != "" && next != effort {
			effort = next
			system.Extra = message.Fields{"output_config": json.RawMessage(`{"effort":` + string(quoteJSON(effort)) + `}`)}
		}
		if system.Content != nil || system.Extra != nil {
			messages = append(messages, system)
		}
	}
	return messages
}

func splitTurns(path []*record, called target) []*turn {
	replies := map[string]*turn{}
	for _, r := range path {
		if r.kind != assistant || r.members["isApiErrorMessage"].Bool() {
			continue
		}
		if replies[r.replyID] == nil {
			replies[r.replyID] = &turn{effort: r.members["perTurnEffort"].Str}
		}
		foreign := called.model != r.getModel() && called.model != r.members["requestedModel"].Str
		replies[r.replyID].reply = append(replies[r.replyID].reply, slices.DeleteFunc(replay.ParseBlocks(r.content), func(b message.Block) bool {
			return isBlank(b) || foreign && isThinking(b)
		})...)
	}
	turns := []*turn{{}}
	for _, r := range path {
		switch next := replies[r.replyID]; {
		case r.kind == user || r.kind == attachment:
			turns[len(turns)-1].input = append(turns[len(turns)-1].input, r)
		case next != nil:
			if slices.ContainsFunc(next.reply, func(b message.Block) bool { return !isThinking(b) }) {
				turns = append(turns, next)
			}
			delete(replies, r.replyID)
		}
	}
	return turns
}

// assembleInput makes the user messages between two replies, and returns what goes into a system message.
func assembleInput(records []*record, systemTurns bool) (messages []message.Message, reminders []string) {
	hasUser := slices.ContainsFunc(records, func(r *record) bool { return r.kind == user })
	var results, rest []message.Block // of the last message
	appendsToResult := !systemTurns
	for _, r := range hoistAttachments(records) {
		if r.kind == user {
			added := replay.ParseBlocks(r.content)
			if len(added) > 0 && added[0].Type == message.TypeText {
				endLine(rest)
			}
			if len(r.resultIDs) > 0 && len(rest) > 0 {
				appendsToResult = false // an attachment came between a call and its result
			}
			for _, block := range added {
				if block.Type == message.TypeToolResult {
					results = append(results, block)
				} else {
					rest = append(rest, block)
				}
			}
			if len(r.resultIDs) > 0 && r.content.Get(`#.content.#(type=="tool_reference")|0`).Exists() {
				rest = append(rest, newTextBlock("Tool loaded."))
			}
			continue
		}
		parts, typed := attachmentParts(r, systemTurns)
		joins := len(results)+len(rest) > 0
		for i, part := range parts {
			switch {
			case systemTurns && hasUser && !typed && r.members["renderedRole"].Str == "system" && part.Type == message.TypeText:
				reminders = append(reminders, unwrapReminder(part.Text))
			case appendsToResult && !typed && len(rest) == 0 && len(results) > 0 && part.Type == message.TypeText:
				appendToResult(&results[len(results)-1], part.Text)
			case !joins && len(rest) > 0:
				messages = append(messages, message.Message{Role: message.RoleUser, Content: rest})
				rest = []message.Block{part}
			default:
				if i > 0 {
					endLine(rest)
				}
				rest = append(rest, part)
			}
		}
	}
	if content := slices.Concat(results, rest); len(content) > 0 {
		messages = append(messages, message.Message{Role: message.RoleUser, Content: content})
	}
	return messages, reminders
}

// hoistAttachments moves each attachment up to the nearest earlier tool result, or to the start.
func hoistAttachments(records []*record) []*record {
	var hoisted, passed []*record
	for _, r := range records {
		switch {
		case r.kind == attachment:
			hoisted = append(hoisted, r)
		case len(r.resultIDs) > 0:
			hoisted = append(append(hoisted, passed...), r)
			passed = nil
		default:
			passed = append(passed, r)
		}
	}
	return append(hoisted, passed...)
}

// attachmentParts returns what the model sees of an attachment, and whether it goes out as the user's own words.
func attachmentParts(r *record, systemTurns bool) (parts []message.Block, typed bool) {
	for _, part := range r.members["rendered"].Array() {
		parts = append(parts, replay.ParseBlocks(part.Get("content"))...)
	}
	details := r.members["attachment"]
	mode := details.Get("commandMode").Str
	if details.Get("type").Str != "queued_command" || mode != "prompt" && mode != "" {
		return parts, false
	}
	if parts == nil {
		return replay.ParseBlocks(details.Get("prompt")), true
	}
	if !systemTurns { // older models get it as any other reminder
		return parts, false
	}
	for i := range parts {
		parts[i].Text = unwrapReminder(parts[i].Text)
	}
	return parts, true
}

func unwrapReminder(reminder string) string {
	inner, opened := strings.CutPrefix(reminder, "<system-reminder>\n")
	if inner, closed := strings.CutSuffix(inner, "\n</system-reminder>"); opened && closed {
		return inner
	}
	return reminder
}

// appendToResult adds text to the end of a tool result.
func appendToResult(result *message.Block, added string) {
	content := gjson.ParseBytes(result.Content)
	if !content.IsArray() {
		result.Content = quoteJSON(strings.TrimSpace(strings.TrimSpace(content.Str) + "\n\n" + added))
		return
	}
	list := replay.ParseBlocks(content)
	endLine(list)
	result.Content, _ = json.Marshal(append(list, newTextBlock(added))) // its parts were read from JSON
}

func endLine(content []message.Block) {
	if n := len(content); n > 0 && content[n-1].Type == message.TypeText {
		content[n-1].Text += "\n"
	}
}

func isBlank(b message.Block) bool {
	return b.Type == message.TypeText && strings.TrimSpace(b.Text) == ""
}

func isThinking(b message.Block) bool { return b.Type == "thinking" || b.Type == "redacted_thinking" }
