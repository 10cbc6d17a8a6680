package projection

import (
	"math"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

// replaceQueuedPrompts stores the prompts that are queued at the end of the transcript as its last provisional entries.
func (b *Batch) replaceQueuedPrompts(s *session, queued []transcript.Entry) {
	bucket := b.getBucket(provisionalBucket)
	for i := range max(len(queued), s.Internal.QueuedCount) {
		key := []byte(s.key + encodeUint(math.MaxUint64) + encodeUint(uint64(i)))
		var err error
		if i < len(queued) {
			err = bucket.Put(key, appendEntry(appendString(nil, ""), queued[i]))
		} else {
			err = bucket.Delete(key)
		}
		if err != nil {
			panic(err)
		}
	}
	s.Internal.QueuedCount = len(queued)
}

// isDelivered reports whether entry is a queued prompt that a hook has reported among entries.
func isDelivered(entry transcript.Entry, entries []store.Entry) bool {
	return entry.Kind == transcript.Queued && slices.ContainsFunc(entries, func(other store.Entry) bool {
		return other.StartsTurn() && strings.Contains(other.Text, entry.Text)
	})
}
