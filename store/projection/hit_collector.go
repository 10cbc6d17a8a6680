package projection

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/hookwake/hookwake/store"
)

// hitCollector keeps the newest hits that concurrent goroutines find.
type hitCollector struct {
	limit int // 0 for none

	mu   sync.Mutex
	hits []numberedHit // sorted once the limit is reached
}

// numberedHit has the number of its page, which orders hits of the same time whichever is found first.
type numberedHit struct {
	store.Hit
	pageNumber int
}

func (c *hitCollector) addHits(hits []store.Hit, pageNumber int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, hit := range hits {
		c.hits = append(c.hits, numberedHit{hit, pageNumber})
	}
	if c.limit > 0 && len(hits) > 0 && len(c.hits) >= c.limit {
		c.sortHits()
		c.hits = c.hits[:c.limit]
	}
}

func (c *hitCollector) sortHits() {
	slices.SortStableFunc(c.hits, func(a, b numberedHit) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.pageNumber, b.pageNumber))
	})
}

// isCompleteAt reports whether the limit is reached with hits that are no older than timestamp.
func (c *hitCollector) isCompleteAt(timestamp time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.limit > 0 && len(c.hits) == c.limit && !timestamp.After(c.hits[c.limit-1].Time)
}

// listHits returns the newest hit first. No goroutine may still add any.
func (c *hitCollector) listHits() []store.Hit {
	c.sortHits()
	hits := make([]store.Hit, len(c.hits))
	for i, numbered := range c.hits {
		hits[i] = numbered.Hit
	}
	return hits
}
