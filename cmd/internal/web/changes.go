package web

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
)

// changePollInterval is how often an event stream polls the log. Events within one interval produce one update.
const changePollInterval = 250 * time.Millisecond

// formatVersion returns a string that changes whenever a page's content may have changed. It includes the current
// minute because pages show relative times such as "3m ago".
func formatVersion(seq, deadLetterCount uint64) string {
	return fmt.Sprint(seq, ".", deadLetterCount, ".", time.Now().Unix()/60)
}

// handleChanges sends the version as a server-sent event, immediately and then whenever it changes.
func (s *Server) handleChanges(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, "retry: 2000\n\n")
	for sentVersion := ""; r.Method == http.MethodGet; {
		version, err := s.readVersion(r.Context())
		if err != nil {
			return // the browser shows a notice and reconnects
		}
		if version != sentVersion {
			fmt.Fprintf(w, "data: %s\n\n", version)
			sentVersion = version
			if http.NewResponseController(w).Flush() != nil {
				return
			}
		}
		select {
		case <-r.Context().Done():
			return
		case <-time.After(changePollInterval):
		}
	}
}

func (s *Server) readVersion(ctx context.Context) (version string, err error) {
	err = s.connection.RunQuery(ctx, func(c client.Connection) error {
		state, err := c.Log.GetState(ctx)
		if err != nil {
			return err
		}
		deadLetterCount, err := c.Queues.CountDeadLetters(ctx)
		version = formatVersion(state.LastSeq, deadLetterCount)
		return err
	})
	return version, err
}
