package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// ErrTruncated occurs on reading an event that was not written whole.
var ErrTruncated = errors.New("the event is incomplete")

// Header is the first line of a stored event. The payload and then the lines follow it as they are, so that
// neither is escaped or parsed on the way.
type Header struct {
	Version int `json:"v"`
	Event
	DataSize  int `json:"data_size"`
	LinesSize int `json:"lines_size,omitempty"`
	// In the stream, what follows may be compressed, and may begin in earlier messages.
	Compression string   `json:"compression,omitempty"`
	Parts       []uint64 `json:"parts,omitempty"`
}

// NewHeader describes e, without its payload and lines.
func NewHeader(e Event) Header {
	h := Header{Version: e.RequiredVersion(), Event: e, DataSize: len(e.Data), LinesSize: len(e.Lines)}
	h.Seq = 0
	h.Data = nil
	h.Lines = nil
	return h
}

// EncodeLine returns the header as it is stored.
func (h Header) EncodeLine() ([]byte, error) {
	line, err := json.Marshal(h)
	return append(line, '\n'), err
}

// CutHeader splits a stored event into its header and the rest.
func CutHeader(stored []byte) (h Header, rest []byte, err error) {
	line, rest, found := bytes.Cut(stored, []byte("\n"))
	if !found {
		return h, nil, ErrTruncated
	}
	// A later format may give a field another type, so the version takes precedence over the error.
	err = json.Unmarshal(line, &h)
	switch {
	case h.Version > Version:
		return h, nil, fmt.Errorf("format %d: %w", h.Version, ErrNewerFormat)
	case err != nil:
		return h, nil, fmt.Errorf("reading an event's header: %w", err)
	case h.Version < 1 || h.ID == "" || h.DataSize < 0 || h.LinesSize < 0:
		return h, nil, errors.New("not a hookwake event")
	}
	return h, rest, nil
}

// DecodeBody returns the event that h describes, given all that followed it, uncompressed.
func (h Header) DecodeBody(body []byte) (Event, error) {
	if len(body) < h.DataSize || len(body)-h.DataSize != h.LinesSize {
		return Event{}, ErrTruncated
	}
	e := h.Event
	if h.DataSize > 0 {
		e.Data = body[:h.DataSize:h.DataSize]
	}
	if h.LinesSize > 0 {
		e.Lines = body[h.DataSize:]
	}
	return e, nil
}
