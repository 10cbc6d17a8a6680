package installer

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/shell"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
)

// decodeHandler returns the entry of a handler. The words of the exec form become the equivalent shell command.
func (s *Settings) decodeHandler(event string, handler node) Entry {
	entry := Entry{Event: event, Command: handler.Get("command").Str}
	hasExecForm := slices.ContainsFunc(s.adapter.ListHookRegistrations(), func(r source.HookRegistration) bool { return r.ExecFormVersion != "" })
	if args := handler.Get("args"); hasExecForm && args.IsArray() {
		entry.UsesExecForm = true
		entry.Command = plain.ShellQuote(entry.Command)
		for _, arg := range args.Array() {
			entry.Command += " " + plain.ShellQuote(arg.Str)
		}
	}
	return entry
}

// encodeCommand returns the JSON of a handler's "command", and of its "args" or "" if it has none.
func (e Entry) encodeCommand() (command, args string, err error) {
	if !e.UsesExecForm {
		return encodeValue(e.Command), "", nil
	}
	words, err := shell.Fields(e.Command, nil)
	if err != nil {
		return "", "", fmt.Errorf("splitting the command %s: %w", e.Command, err)
	}
	return encodeValue(words[0]), encodeValue(words[1:]), nil
}

// updateCommand gives entry's command to the first entry with its event and purpose.
func (s *Settings) updateCommand(entry Entry) error {
	entries := s.findEntries()
	matches := matchEntry(entry.Event, entry.Purpose())
	index := slices.IndexFunc(entries, func(e locatedEntry) bool { return matches(e.Entry) })
	if index < 0 || entries[index].hasSameCommand(entry) {
		return nil
	}
	command, args, err := entry.encodeCommand()
	if err != nil {
		return err
	}
	path := entries[index].path
	handler := path[len(path)-1]
	oldCommand, _ := handler.findMember("command")
	s.replaceValue(oldCommand, command)
	handler.end += len(command) - len(oldCommand.Raw)
	handler.Result = gjson.Parse(s.getJSON()[handler.valueStart:handler.end])
	switch oldArgs, hasArgs := handler.findMember("args"); {
	case hasArgs && args != "":
		s.replaceValue(oldArgs, args)
	case args != "":
		s.appendMember(handler, "args", args)
	case entries[index].UsesExecForm:
		s.removeMember(handler, oldArgs)
	}
	return nil
}

// ListVisibleEntries returns the entries of each usable settings file whose hooks run in a directory, the user's first.
func ListVisibleEntries(adapter source.Installable, workingDir string) (entries []Entry) {
	for _, path := range adapter.ListSettingsPaths(workingDir) {
		if settings, err := Open(adapter, path); err == nil {
			entries = append(entries, settings.Entries()...)
		}
	}
	return entries
}
