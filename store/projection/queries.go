package projection

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

type queryHandler struct {
	name   string
	handle func(v view, request []byte) ([]byte, error)
}

var queryHandlers = []queryHandler{
	newJSONHandler(store.SessionsQuery, view.listSessions),
	newJSONHandler(store.PricedSessionsQuery, view.listPricedSessions),
	newJSONHandler(store.CursorsQuery, view.listCursors),
	newHandler(store.SessionQuery, view.getSession),
	newHandler(store.ResolveQuery, view.resolveSession),
	newHandler(store.TimelineQuery, view.getTimeline),
	newHandler(store.StepsQuery, view.getSteps),
	newHandler(store.CallsQuery, view.listCalls),
	newHandler(store.ProjectsQuery, view.listProjects),
	newHandler(store.FilesQuery, view.listChangedFiles),
	newHandler(store.UsageQuery, view.getUsage),
	newHandler(store.SearchQuery, view.searchEntries),
	newHandler(store.RecallQuery, view.recallSessions),
	newHandler(store.CallerQuery, view.findCaller),
	newHandler(store.MemoriesQuery, view.listMemories),
	newHandler(store.BriefingsQuery, view.listBriefingContents),
	newHandler(store.BriefedSessionsQuery, view.listBriefedSessions),
	newHandler(store.RunsQuery, view.listRuns),
	newHandler(store.SequencesQuery, view.listSequences),
	newHandler(store.HasEventsQuery, view.hasEvents),
	newHandler(store.AlertContextQuery, view.getAlertContext),
	newHandler(store.AnswersQuery, view.listAnswers),
	newHandler(store.ErasedQuery, view.getErased),
	newHandler(store.PendingErasureQuery, view.getPendingErasure),
}

func newHandler[Request, Response any](query store.Query[Request, Response], run func(view, Request) (Response, error)) queryHandler {
	return newJSONHandler(query, func(v view, request Request) ([]byte, error) {
		response, err := run(v, request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(response)
	})
}

// newJSONHandler is for a query that joins stored JSON, which is much faster than decoding and encoding it.
func newJSONHandler[Request, Response any](query store.Query[Request, Response], run func(view, Request) ([]byte, error)) queryHandler {
	return queryHandler{name: string(query), handle: func(v view, data []byte) ([]byte, error) {
		var request Request
		if err := json.Unmarshal(data, &request); err != nil {
			return nil, fmt.Errorf("decoding query %s: %w", query, err)
		}
		return run(v, request)
	}}
}

// RunQuery returns the JSON response of the named query.
func (db *DB) RunQuery(name string, request []byte) (response []byte, err error) {
	index := slices.IndexFunc(queryHandlers, func(handler queryHandler) bool { return handler.name == name })
	if index < 0 {
		return nil, fmt.Errorf("the daemon does not know the query %q; it may be an older release", name)
	}
	err = db.withView(func(v view) error {
		response, err = queryHandlers[index].handle(v, request)
		return err
	})
	return response, err
}

func (v view) listSequences(request store.SequenceRequest) ([]uint64, error) {
	prefix := v.findSessionKey(request.Session)
	if request.AllSessions {
		prefix = ""
	}
	firstSeq := uint64(0)
	if request.Agent != nil {
		firstSeq = v.getRereadState(request.Session, *request.Agent).FirstChunkSeq
	}
	var seqs []uint64
	for key, value := range v.scanPrefix(logBucket, prefix) {
		seq := decodeUint(key, len(key)-keySize)
		matchesAgent := request.Agent == nil || *request.Agent == string(value[1:])
		if seq >= firstSeq && matchesAgent && slices.Contains(request.Classes, events.RetentionClass(value[0])) {
			seqs = append(seqs, seq)
		}
	}
	slices.Sort(seqs)
	if request.Limit > 0 {
		seqs = seqs[max(0, len(seqs)-request.Limit):]
	}
	return seqs, nil
}

func (v view) hasEvents(refs []store.EventRef) ([]bool, error) {
	found := make([]bool, len(refs))
	for i, ref := range refs {
		found[i] = v.getValue(seenBucket, v.findSessionKey(ref.Session)+encodeUint(hashEventID(ref.ID))) != nil
	}
	return found, nil
}

func (v view) getAlertContext(ref store.EventRef) (store.AlertContext, error) {
	value := v.getValue(alertContextsBucket, v.findSessionKey(ref.Session)+hashKey(ref.ID))
	if value == nil {
		return store.AlertContext{}, fmt.Errorf("the alert context of event %s was %w", ref.ID, store.ErrNotFound)
	}
	return decodeJSON[store.AlertContext](value), nil
}

func (v view) listRuns(filter store.RunFilter) ([]store.Run, error) {
	runs := []store.Run{}
	for _, value := range v.scanBackward(runsBucket) {
		run := decodeJSON[store.Run](value)
		if filter.Session != "" && run.Session != filter.Session || !matchesProject(run.Project, filter.Project) {
			continue
		}
		runs = append(runs, run)
		if len(runs) == filter.Limit {
			break
		}
	}
	return runs, nil
}
