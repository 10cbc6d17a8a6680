// Package installer adds hookwake's hooks and MCP server to the coding agents' settings, and removes them.
package installer

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hookwake/hookwake/events/source"
)

// Purpose identifies which of hookwake's commands an entry runs.
type Purpose int

// The purposes. The zero value is a command that is not hookwake's.
const (
	Recorder Purpose = iota + 1
	TriageGate
	ReasoningGate
)

// Entry is one command on one event.
type Entry struct {
	Event, Command string
	// UsesExecForm says that the settings have the words of Command, which the coding agent starts without a shell.
	UsesExecForm bool
	// Timeout is written with a new entry, in the unit of the settings; 0 is the coding agent's default. It is not read
	// back, so a timeout that the user has set stays.
	Timeout int
}

func (e Entry) hasSameCommand(other Entry) bool {
	return e.Event == other.Event && e.Command == other.Command && e.UsesExecForm == other.UsesExecForm
}

// matchEntry returns a predicate for the entries with that event and purpose.
func matchEntry(event string, purpose Purpose) func(Entry) bool {
	return func(e Entry) bool { return e.Event == event && e.Purpose() == purpose }
}

// Purpose classifies the command by its program name and arguments, so it is recognized in any directory.
func (e Entry) Purpose() Purpose {
	var words []string
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(strings.TrimSuffix(e.Command, ignoreFailure))) {
		if err != nil {
			return 0
		}
		words = append(words, strings.Trim(e.Command[word.Pos().Offset():word.End().Offset()], `'"`))
	}
	if len(words) == 0 {
		return 0
	}
	program := filepath.Base(words[0])
	arguments := strings.Join(words[1:], " ")
	switch {
	case program == "hookwake-hook":
		return Recorder
	case program == "hookwake" && strings.HasPrefix(arguments, "triage --hook"):
		return TriageGate
	case program == "hookwake" && strings.HasPrefix(arguments, "check reasoning --hook"):
		return ReasoningGate
	}
	return 0
}

// Settings is one of a coding agent's JSON files.
type Settings struct {
	file
	adapter source.Installable
	*document
}

// Open reads a settings file, which need not exist.
func Open(adapter source.Installable, path string) (*Settings, error) {
	original, err := readFile(path)
	if err != nil {
		return nil, err
	}
	format := adapter.SettingsFormat()
	text := string(original.original)
	content, hasMark := strings.CutPrefix(text, byteOrderMark)
	if strings.TrimSpace(content) == "" {
		text = "{}\n"
		content = text
	} else if hasMark && !format.AllowsByteOrderMark {
		return nil, fmt.Errorf("%s starts with a byte order mark, which %s rejects, and was not changed; save it without one", path, adapter.Title())
	}
	hasComments := false
	if format.AllowsComments {
		blanked := blankComments(content)
		hasComments = blanked != content
		content = blanked
	}
	var shape struct {
		Hooks map[string]json.RawMessage `json:"hooks"`
	}
	var syntaxErr *json.SyntaxError
	err = json.Unmarshal([]byte(content), &shape)
	switch {
	case errors.As(err, &syntaxErr):
		line := 1 + strings.Count(content[:max(0, syntaxErr.Offset-1)], "\n")
		return nil, fmt.Errorf("%s is not valid JSON (line %d: %w) and was not changed; fix it and try again", path, line, err)
	case err != nil || strings.TrimSpace(content)[0] != '{':
		return nil, fmt.Errorf(`%s was not changed: it and its "hooks" must be JSON objects`, path)
	}
	return &Settings{file: original, adapter: adapter, document: newDocument(text, hasComments)}, nil
}

// locatedEntry is a hookwake entry with the JSON values that contain it, from the root down to its handler.
type locatedEntry struct {
	Entry
	path    []node
	handler source.Handler
}

func (s *Settings) findEntries() []locatedEntry {
	var found []locatedEntry
	root := s.parseRoot()
	hooksNode, _ := root.findMember("hooks")
	for _, event := range hooksNode.listMembers() {
		for groupIndex, group := range event.listMembers() {
			handlers, _ := group.findMember("hooks")
			for index, handler := range handlers.listMembers() {
				entry := s.decodeHandler(event.key, handler)
				if entry.Purpose() == 0 {
					continue
				}
				found = append(found, locatedEntry{entry, []node{root, hooksNode, event, group, handlers, handler}, source.Handler{
					Path: s.Path, Event: event.key, GroupIndex: groupIndex, Index: index, Matcher: group.Get("matcher").Str, JSON: handler.Raw,
				}})
			}
		}
	}
	return found
}

// ListRecorders returns the entries that run the hook, and the handler of each.
func (s *Settings) ListRecorders() (entries []Entry, handlers []source.Handler) {
	for _, located := range s.findEntries() {
		if located.Purpose() == Recorder {
			entries = append(entries, located.Entry)
			handlers = append(handlers, located.handler)
		}
	}
	return entries, handlers
}

// Entries returns hookwake's entries.
func (s *Settings) Entries() []Entry {
	var entries []Entry
	for _, p := range s.findEntries() {
		entries = append(entries, p.Entry)
	}
	return entries
}

// SetEntries makes hookwake's entries equal to expected. New entries come last and no entry moves, because
// Codex CLI's trust in a hook, the user's too, depends on its index.
func (s *Settings) SetEntries(expected []Entry) error {
	for _, entry := range expected {
		if err := s.updateCommand(entry); err != nil {
			return err
		}
	}
	// A removal changes every later offset, so the entries are located again each time.
	for s.removeStaleEntry(expected) {
	}
	installed := s.Entries()
	for _, entry := range expected {
		if !slices.ContainsFunc(installed, entry.hasSameCommand) {
			if err := s.appendGroup(entry); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeStaleEntry removes one entry that is a duplicate or is not in expected, and any container that this leaves
// empty. It reports whether it found one.
func (s *Settings) removeStaleEntry(expected []Entry) bool {
	seen := map[Entry]bool{}
	for _, p := range s.findEntries() {
		if !seen[p.Entry] && slices.ContainsFunc(expected, p.hasSameCommand) {
			seen[p.Entry] = true
			continue
		}
		const groupDepth = 3 // a group without handlers is removed even if it has a matcher
		depth := len(p.path) - 1
		for depth > 1 && (s.hasOnlyMember(p.path[depth-1], p.path[depth]) || depth-1 == groupDepth && !s.hasCommentAround(p.path[depth-1], p.path[depth])) {
			depth--
		}
		s.removeMember(p.path[depth-1], p.path[depth])
		return true
	}
	return false
}

func (s *Settings) appendGroup(entry Entry) error {
	command, args, err := entry.encodeCommand()
	if err != nil {
		return err
	}
	handler := []field{{"type", `"command"`}, {"command", command}}
	if args != "" {
		handler = append(handler, field{"args", args})
	}
	if name := s.adapter.SettingsFormat().HandlerName; name != "" {
		handler = slices.Insert(handler, 0, field{"name", encodeValue(name)})
	}
	if entry.Timeout > 0 {
		handler = append(handler, field{"timeout", encodeValue(entry.Timeout)})
	}
	group := `{"hooks":[` + encodeObject(handler) + `]}`
	if _, ok := s.parseRoot().findMember("hooks"); !ok {
		s.appendMember(s.parseRoot(), "hooks", "{}")
	}
	hooksNode, _ := s.parseRoot().findMember("hooks")
	event, ok := hooksNode.findMember(entry.Event)
	switch {
	case !hooksNode.IsObject():
		return fmt.Errorf(`%s was not changed: its "hooks" must be an object`, s.Path)
	case !ok:
		s.appendMember(hooksNode, entry.Event, "["+group+"]")
	case event.IsArray():
		s.appendMember(event, "", group)
	default:
		return fmt.Errorf("%s was not changed: its hooks.%s must be a list", s.Path, entry.Event)
	}
	return nil
}

// Save writes the file if it has changed, after copying it into backupDir unless that is "".
func (s *Settings) Save(backupDir string) (backup string, changed bool, err error) {
	isBlank := strings.TrimSpace(strings.TrimPrefix(string(s.original), byteOrderMark)) == ""
	if isBlank && len(s.parseRoot().listMembers()) == 0 {
		return "", false, nil
	}
	return s.write(s.text, backupDir)
}

// encodeValue returns value as JSON, without the escapes for HTML, which would make a shell command unreadable.
func encodeValue[T any](value T) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a value that JSON cannot represent gives ""
	return strings.TrimSpace(encoded.String())
}
