package installer

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/shell"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
)

// wrapFlag passes the user's own command to the hook. It is thus kept in the settings, and needs no other state.
const wrapFlag = "--wrap"

// statusLine is the settings' status line object.
type statusLine struct {
	source.StatusLineSetting
	object, command node
	exists          bool
	isInstalled     bool   // the command is hookwake's
	userCommand     string // the command, or the one that it wraps
}

func (s *Settings) findStatusLine() (statusLine, error) {
	adapter, supported := s.adapter.(source.StatusLiner)
	if !supported {
		return statusLine{}, fmt.Errorf("%s has no status line command", s.adapter.Title())
	}
	line := statusLine{StatusLineSetting: adapter.StatusLineSetting()}
	line.object, line.exists = s.parseRoot().findMember(line.Key)
	line.command, _ = line.object.findMember(line.CommandKey)
	line.userCommand = line.command.Str
	// Fields fails for anything but one simple command, such as a pipeline in which the user has put the hook.
	words, err := shell.Fields(line.command.Str, func(string) string { return "" })
	line.isInstalled = err == nil && len(words) > 1 && filepath.Base(words[0]) == "hookwake-hook" && words[1] == "--statusline"
	if line.isInstalled {
		line.userCommand = ""
		if index := slices.Index(words[:len(words)-1], wrapFlag); index >= 0 {
			line.userCommand = words[index+1]
		}
	}
	return line, nil
}

// HasStatusLine reports whether the status line command is hookwake's.
func (s *Settings) HasStatusLine() bool {
	line, _ := s.findStatusLine()
	return line.isInstalled
}

// SetStatusLine makes command, which runs `hookwake-hook --statusline`, the status line. It wraps the user's own
// command, and keeps that object's other keys.
func (s *Settings) SetStatusLine(command string) error {
	line, err := s.findStatusLine()
	if err != nil {
		return err
	}
	if line.userCommand != "" {
		command += " " + wrapFlag + " " + plain.ShellQuote(line.userCommand)
	}
	switch {
	case !line.exists:
		s.appendMember(s.parseRoot(), line.Key, line.Template)
		object, _ := s.parseRoot().findMember(line.Key)
		s.appendMember(object, line.CommandKey, encodeValue(command))
	case line.command.Type != gjson.String || line.command.Str == "":
		return fmt.Errorf("%s was not changed: its %s has no %s to wrap; remove it and try again", s.Path, line.Key, line.CommandKey)
	default:
		s.replaceValue(line.command, encodeValue(command))
	}
	return nil
}

// RemoveStatusLine is the inverse of SetStatusLine.
func (s *Settings) RemoveStatusLine() {
	line, _ := s.findStatusLine()
	switch {
	case !line.isInstalled:
	case line.userCommand != "":
		s.replaceValue(line.command, encodeValue(line.userCommand))
	default:
		s.removeMember(s.parseRoot(), line.object)
	}
}

func (d *document) replaceValue(member node, value string) {
	d.text = d.text[:member.valueStart] + value + d.text[member.end:]
}
