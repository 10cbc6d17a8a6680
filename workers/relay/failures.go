package relay

import (
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/workers/ingest"
)

// failureTailSize covers the line of an API error.
const failureTailSize = 16 << 10

// queueFailureMarker settles a turn that an API error has ended, if the file now ends with one and no hook reports it.
func (s *session) queueFailureMarker(file ingest.File) {
	if _, hasNoHook := file.Source.(source.FailureRecorder); !hasNoHook || !s.Open || file.Path != s.reportedPath {
		return
	}
	tail, _ := transcript.ReadTail(file.Path, failureTailSize)
	for record := range file.Source.ParseTail(tail, source.TailOptions{}) {
		if len(record.Entries) == 0 {
			continue
		}
		if last := record.Entries[len(record.Entries)-1]; last.Kind == transcript.Failure {
			id := source.DeriveFailureID(s.id, last)
			s.markers = append(s.markers, pendingMarker{kind: events.TurnSettled, id: id, time: last.Time, location: s.Location})
		}
		return
	}
}
