// Package events defines the Event, hookwake's only record of fact, with its kinds and payloads.
//
// An event never changes once written. Delivery is at least once, so the same ID can appear in the log
// more than once; readers keep the first.
package events

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"time"
)

// The formats of stored data. Data is written in the lowest format that can hold it.
const (
	BaseVersion = 1
	// Version is the newest format. It adds Event.Source, which a reader of BaseVersion would ignore.
	Version = 2
)

// ErrNewerFormat occurs on reading data that a later release wrote. Such data is left untouched.
var ErrNewerFormat = errors.New("written by a newer hookwake; upgrade to read it")

// Event is one fact.
type Event struct {
	ID      string    `json:"id"`
	Seq     uint64    `json:"seq,omitempty"` // its sequence in the stream; 0 until it is appended
	Session string    `json:"session"`
	Host    string    `json:"host"`
	Kind    Kind      `json:"kind"`
	Time    time.Time `json:"time"`
	// Source names the coding agent of a hook event, a transcript chunk or a snapshot. It is empty for Claude Code.
	Source string `json:"source,omitempty"`
	// Historic marks imported and restored events, which never cause an alert or an action.
	Historic bool            `json:"historic,omitempty"`
	Capture  *Capture        `json:"capture,omitempty"` // hook events only
	Data     json.RawMessage `json:"data,omitempty"`
	Lines    Text            `json:"lines,omitempty"` // transcript chunks only
}

// RequiredVersion returns the lowest format that can hold the event.
func (e Event) RequiredVersion() int {
	if e.Source != "" {
		return Version
	}
	return BaseVersion
}

// Text is UTF-8 held as bytes, to spare a copy, and written as a JSON string.
type Text []byte

// MarshalText implements encoding.TextMarshaler.
func (t Text) MarshalText() ([]byte, error) { return t, nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Text) UnmarshalText(text []byte) error {
	*t = append((*t)[:0], text...)
	return nil
}

// Payload is the data of an event that hookwake writes itself.
type Payload interface {
	Chunk | Marker | Snapshot | Erasure | Memory | MemoryChoice | Delivery | ActionRun | DeadLetter | Checkpoint | Budget | Answer
}

// New returns an event with the current time. The stream fills in the host.
func New[P Payload](kind Kind, id, session string, payload P) Event {
	data, err := json.Marshal(payload)
	if err != nil {
		panic(err) // every Payload is plain data
	}
	return Event{ID: id, Session: session, Kind: kind, Time: time.Now().UTC(), Data: data}
}

// DecodePayload returns the payload of e.
func DecodePayload[P Payload](e Event) (P, error) {
	var payload P
	if err := json.Unmarshal(e.Data, &payload); err != nil {
		return payload, fmt.Errorf("reading %s event %s: %w", e.Kind, e.ID, err)
	}
	return payload, nil
}

// DeriveID returns an id that depends only on its causes, so that a repeated operation produces the same event.
func DeriveID(causes ...string) string {
	h := fnv.New128a()
	for _, cause := range causes {
		h.Write([]byte(cause))
		h.Write([]byte{0})
	}
	// FNV mixes its last bytes poorly, and people tell ids apart by their first characters.
	h.Write(h.Sum(nil))
	return fmt.Sprintf("%x", h.Sum(nil))
}
