// Package registry selects the source adapter for an event, a payload, a file or a command.
package registry

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/claudecode"
	"github.com/hookwake/hookwake/events/source/codex"
	"github.com/hookwake/hookwake/events/source/gemini"
)

// All returns every adapter. The default comes first; it recognizes any input, so detection tries it last.
func All() []source.Source {
	return []source.Source{
		Default(),
		codex.Source{},
		gemini.Source{},
	}
}

// Default returns the adapter for Claude Code, which is the source of every event that names none.
func Default() source.Installable { return claudecode.Source{} }

// ListNames returns the name of each adapter.
func ListNames() []string {
	var names []string
	for _, adapter := range All() {
		names = append(names, adapter.Name())
	}
	return names
}

// Lookup returns the adapter of that name, or for "" the default.
func Lookup(name string) (source.Source, error) {
	for _, adapter := range All() {
		if name == "" || adapter.Name() == name {
			return adapter, nil
		}
	}
	return nil, fmt.Errorf("unknown source %q: expected one of %s", name, strings.Join(ListNames(), ", "))
}

// Get is Lookup for a name that is known to be valid, such as that of a listed session.
func Get(name string) source.Source {
	adapter, err := Lookup(name)
	if err != nil {
		return Default()
	}
	return adapter
}

// ForEvent returns the adapter for a hook event or a transcript chunk.
func ForEvent(event events.Event) source.Source { return Get(event.Source) }

// FormatEventSource returns the Event.Source of an adapter's events.
func FormatEventSource(adapter source.Source) string {
	if adapter.Name() == Default().Name() {
		return ""
	}
	return adapter.Name()
}

// DetectHook returns the adapter for a payload whose hook command names no source.
func DetectHook(payload string, getenv func(string) string) source.Source {
	for _, adapter := range slices.Backward(All()) {
		if adapter.RecognizeHook(payload, getenv) {
			return adapter
		}
	}
	return Default()
}

// IsTranscriptPath reports whether a file of that name can be a transcript of any source.
func IsTranscriptPath(path string) bool {
	return slices.ContainsFunc(All(), func(adapter source.Source) bool { return adapter.IsTranscriptPath(path) })
}

// DetectTranscript returns the adapter for a transcript file, by its content.
func DetectTranscript(path string) (source.Source, error) {
	head, err := source.ReadHead(path)
	if err != nil {
		return nil, err
	}
	return DetectHead(head), nil
}

// DetectHead returns the adapter for a transcript that begins with head.
func DetectHead(head []byte) source.Source {
	for _, adapter := range slices.Backward(All()) {
		if adapter.RecognizeTranscript(head) {
			return adapter
		}
	}
	return Default()
}
