package projection

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events/idprefix"
	"github.com/hookwake/hookwake/store"
)

// pricedSessionSizeEstimate is roughly the size of a store.PricedSession in JSON.
const pricedSessionSizeEstimate = 700

func newSessionNotFoundError(id string) error {
	return fmt.Errorf("session %q %w; `hookwake sessions` lists them", id, store.ErrNotFound)
}

// matchesProject reports whether a project is the one that a user named, by its path or, in any letter case, its base name.
func matchesProject(project, name string) bool {
	return name == "" || project == name || strings.EqualFold(filepath.Base(project), name)
}

func (l listing) matches(project string, sources store.Sources) bool {
	return matchesProject(l.project, project) && sources.Contains(l.source)
}

// loadListings returns the sessions of a project and some sources, by key. Each filter may be empty.
func (v view) loadListings(project string, sources ...string) map[string]listing {
	listings := map[string]listing{}
	for key, value := range v.scanPrefix(sessionsBucket, "") {
		if listed := decodeListing(value); listed.matches(project, sources) {
			listings[string(key)] = listed
		}
	}
	return listings
}

func (v view) loadDetail(sessionKey string) store.Detail {
	return decodeJSON[store.Detail](v.getValue(detailsBucket, sessionKey))
}

// findListing returns a session's listing, and whether the session is listed and matches the filters of loadListings.
func (v view) findListing(sessionKey, project string, sources store.Sources) (listing, bool) {
	value := v.getValue(sessionsBucket, sessionKey)
	if value == nil {
		return listing{}, false
	}
	listed := decodeListing(value)
	return listed, listed.matches(project, sources)
}

// selectListings returns the sessions that match a filter, the most recently active first.
func (v view) selectListings(filter store.SessionFilter) []listing {
	return v.selectListingsFunc(filter, func(listing) bool { return true })
}

// selectListingsFunc is selectListings for the sessions that also satisfy a predicate.
func (v view) selectListingsFunc(filter store.SessionFilter, isSelected func(listing) bool) []listing {
	var listings []listing
	isFull := false // the first filter.Limit listings are sorted, and no older one can be among the results
	sortAndLimit := func() {
		slices.SortFunc(listings, func(a, b listing) int { return cmp.Or(b.updated.Compare(a.updated), cmp.Compare(a.id, b.id)) })
		listings = applyLimit(listings, filter.Limit)
	}
	// Keys grow with time, so the newest sessions tend to come first.
	for _, value := range v.scanBackward(sessionsBucket) {
		listed := decodeListing(value)
		switch {
		case isFull && listed.updated.Before(listings[filter.Limit-1].updated):
		case !listed.matches(filter.Project, filter.Sources), !strings.HasPrefix(listed.id, filter.IDPrefix):
		case filter.Live && !listed.state.Live(), !filter.Period.Contains(listed.updated), !isSelected(listed):
		default:
			listings = append(listings, listed)
		}
		if filter.Limit > 0 && len(listings)/2 >= filter.Limit {
			sortAndLimit()
			isFull = true
		}
	}
	sortAndLimit()
	return listings
}

// appendArrayElement appends JSON to an array that has its opening bracket and lacks the closing one.
func appendArrayElement(array, element []byte) []byte {
	if len(array) > 1 {
		array = append(array, ',')
	}
	return append(array, element...)
}

func (v view) listSessions(filter store.SessionFilter) ([]byte, error) {
	array := []byte{'['}
	for _, listed := range v.selectListings(filter) {
		array = appendArrayElement(array, listed.json)
	}
	return append(array, ']'), nil
}

func (v view) listPricedSessions(request store.PricedSessionsRequest) ([]byte, error) {
	listings := v.selectListings(request.SessionFilter)
	array := append(make([]byte, 0, pricedSessionSizeEstimate*len(listings)), '[')
	for _, listed := range listings {
		cost := encodeJSON(request.Prices.ComputeCost(decodeModels(listed.models)))
		// The two objects become one: a comma replaces the first's closing brace and the second's opening brace.
		array = appendArrayElement(array, listed.json[:len(listed.json)-1])
		array = append(append(array, ','), cost[1:]...)
	}
	return append(array, ']'), nil
}

func (v view) getSession(id string) (store.Detail, error) {
	if v.getValue(sessionsBucket, v.findSessionKey(id)) == nil {
		return store.Detail{}, newSessionNotFoundError(id)
	}
	return v.loadDetail(v.findSessionKey(id)), nil
}

// resolveSession finds a session by its id, a unique prefix of it, or "last".
func (v view) resolveSession(name string) (store.Detail, error) {
	detail, err := v.getSession(name)
	if err == nil {
		return detail, nil
	}
	if name == "last" {
		if latest := v.selectListings(store.SessionFilter{Limit: 1}); len(latest) > 0 {
			return v.getSession(latest[0].id)
		}
	}
	listings := v.selectListings(store.SessionFilter{IDPrefix: name})
	listed, err := idprefix.Find(listings, name, func(listed listing) string { return listed.id })
	if errors.Is(err, idprefix.ErrNoMatch) {
		return store.Detail{}, newSessionNotFoundError(name)
	}
	if err != nil {
		return store.Detail{}, fmt.Errorf("session %w", err)
	}
	return v.getSession(listed.id)
}
