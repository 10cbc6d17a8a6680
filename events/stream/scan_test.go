package stream

import (
	"strconv"
	"testing"
)

func TestIDSet_IsBoundedAndRemembersRecentIDs(t *testing.T) {
	seen := idSet{generationSize: 100}
	for i := range 10_000 {
		if !seen.add(strconv.Itoa(i)) || seen.add(strconv.Itoa(max(0, i-99))) {
			t.Fatalf("wrong result at id %d", i)
		}
	}
	if size := len(seen.current) + len(seen.previous); size > 200 {
		t.Errorf("the set holds %d ids", size)
	}
}
