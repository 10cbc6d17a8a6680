package installer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// findPath returns the root and the members that keys lead to, as far as they exist.
func (d *document) findPath(keys []string) []node {
	path := []node{d.parseRoot()}
	for _, key := range keys {
		member, exists := path[len(path)-1].findMember(key)
		if !exists {
			break
		}
		path = append(path, member)
	}
	return path
}

// findValue returns the member that keys lead to.
func (d *document) findValue(keys []string) (member node, exists bool) {
	path := d.findPath(keys)
	if len(path) <= len(keys) {
		return node{}, false
	}
	return path[len(keys)], true
}

// setValue sets the member that keys lead to, and adds the objects on the way.
func (s *Settings) setValue(keys []string, value string) error {
	path := s.findPath(keys)
	last := path[len(path)-1]
	missingKeys := keys[len(path)-1:]
	if len(missingKeys) == 0 {
		s.replaceValue(last, value)
		return nil
	}
	if !last.IsObject() {
		return fmt.Errorf("%s was not changed: its %q must be an object", s.Path, last.key)
	}
	for _, key := range slices.Backward(missingKeys[1:]) {
		value = "{" + encodeValue(key) + ":" + value + "}"
	}
	quotedKey := encodeValue(missingKeys[0])
	s.appendMember(last, quotedKey[1:len(quotedKey)-1], value)
	return nil
}

func (s *Settings) getValue(keys []string) gjson.Result {
	member, _ := s.findValue(keys)
	return member.Result
}

func (s *Settings) addEntry(keys []string, fields []field) error {
	return s.setValue(keys, encodeObject(fields))
}

func (s *Settings) removeEntry(keys []string) error {
	s.removeLast(s.findPath(keys))
	return nil
}

// field is a key and its value in JSON.
type field struct{ key, value string }

func encodeObject(fields []field) string {
	var members []string
	for _, field := range fields {
		members = append(members, encodeValue(field.key)+":"+field.value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

// removeLast removes the last node of a path from the root, and each container that this leaves empty.
func (d *document) removeLast(path []node) {
	depth := len(path) - 1
	for depth > 1 && d.hasOnlyMember(path[depth-1], path[depth]) {
		depth--
	}
	d.removeMember(path[depth-1], path[depth])
}
