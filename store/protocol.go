package store

import (
	"errors"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/stream"
)

// A query is a request to hookwake.query.NAME with JSON in it. Its response is JSON too, in as many messages as it
// needs.
const (
	// Subject is the prefix of every query's subject.
	Subject = "hookwake.query"
	// Service is the name under which the worker that answers can be found.
	Service = "hookwake-contexts"

	minSeqHeader       = "Hookwake-At-Least"
	afterRebuildHeader = "Hookwake-After-Rebuild"
	moreHeader         = "Hookwake-More"
	errorHeader        = "Hookwake-Error"
	codeNotFound       = "not-found"
	codeUnavailable    = "unavailable"
	maxErrorLength     = 4000
)

// ParseMinSeq returns the sequence that the projection must reach before a request is answered.
func ParseMinSeq(header nats.Header) uint64 {
	seq, _ := strconv.ParseUint(header.Get(minSeqHeader), 10, 64)
	return seq
}

// WaitsForRebuild reports whether a request must not be answered from a projection that is being replaced.
func WaitsForRebuild(header nats.Header) bool { return header.Get(afterRebuildHeader) != "" }

// SendKeepAlive tells a client that its request is still being processed.
func SendKeepAlive(conn *stream.Connection, inbox string) error {
	return conn.PublishMsg(&nats.Msg{Subject: inbox, Header: nats.Header{moreHeader: {"1"}}})
}

// SendResponse sends a response, or else the error.
func SendResponse(conn *stream.Connection, inbox string, response []byte, err error) error {
	if err != nil {
		code := "failed"
		if errors.Is(err, ErrNotFound) {
			code = codeNotFound
		} else if errors.Is(err, ErrUnavailable) {
			code = codeUnavailable
		}
		return conn.PublishMsg(&nats.Msg{Subject: inbox, Header: nats.Header{errorHeader: {code}}, Data: []byte(plain.Truncate(err.Error(), maxErrorLength, "…"))})
	}
	sentSize := 0
	pageSize := conn.MaxDataSize()
	for page := range slices.Chunk(response, pageSize) {
		msg := nats.NewMsg(inbox)
		msg.Data = page
		sentSize += len(page)
		if sentSize < len(response) {
			msg.Header.Set(moreHeader, "1")
		}
		if err := conn.PublishMsg(msg); err != nil {
			return err
		}
		if len(response) > pageSize { // a broker drops a client that falls far behind
			if err := conn.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}
