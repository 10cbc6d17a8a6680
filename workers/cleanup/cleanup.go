// Package cleanup removes events from the log: all of a forgotten session, and the conversations of sessions that
// are past their retention.
//
// Both begin with an event that records the request: a tombstone or a snapshot. The Eraser compares those requests
// with the log.erased events that complete them, so an erasure that is interrupted at any step is finished later.
package cleanup

import (
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/workers"
)

const workerName = "cleanup"

// Spec is the consumer that wakes the Eraser.
func Spec() workers.Spec {
	return workers.Spec{
		Name: workerName, Queue: workerName, DeliverExisting: true, MaxBackoff: time.Minute,
		Subjects: []string{stream.KindSubject(events.SessionForgotten), stream.LiveSubject(stream.AnyToken, events.SessionArchived)},
	}
}

// HostSpec is the consumer that deletes one host's own files of a forgotten session. It retries until it succeeds.
func HostSpec(host string) workers.Spec {
	return workers.Spec{
		Name: workerName, Queue: workerName + "-" + stream.EscapeToken(host), DeliverExisting: true, MaxBackoff: time.Minute,
		Subjects: []string{stream.KindSubject(events.SessionForgotten)},
	}
}
