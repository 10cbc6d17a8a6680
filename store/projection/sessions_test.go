package projection

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/store"
)

func TestListSessions_LimitAndPrefixSelectFromFullList(t *testing.T) {
	db := openTestDB(t)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 40 {
		timestamp := baseTime.Add(time.Duration(random.IntN(15)) * time.Minute).Format(time.RFC3339)
		line := fmt.Sprintf(`{"type":"user","uuid":"u","timestamp":%q,"message":{"content":"Hello."}}`+"\n", timestamp)
		db.applyEvents(newChunkEvent(fmt.Sprint("s", i), "", []string{line}))
	}
	listIDs := func(filter store.SessionFilter) (ids []string) {
		for _, session := range runQuery[[]store.Session](db, string(store.SessionsQuery), filter) {
			ids = append(ids, session.ID)
		}
		return ids
	}
	all := listIDs(store.SessionFilter{})
	for limit := 1; limit <= 40; limit++ {
		if got := listIDs(store.SessionFilter{Limit: limit}); !slices.Equal(got, all[:limit]) {
			t.Errorf("limit %d: got %v, expected %v", limit, got, all[:limit])
		}
	}
	expected := slices.DeleteFunc(all, func(id string) bool { return !strings.HasPrefix(id, "s1") })
	if got := listIDs(store.SessionFilter{IDPrefix: "s1"}); len(got) != 11 || !slices.Equal(got, expected) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}
