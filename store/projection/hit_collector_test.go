package projection

import (
	"slices"
	"testing"
	"time"

	"github.com/hookwake/hookwake/store"
)

func TestHitCollector_ResultDoesNotDependOnArrivalOrder(t *testing.T) {
	later := baseTime.Add(time.Second)
	hitsByPage := [][]store.Hit{
		{{Step: "a", Time: later}, {Step: "d", Time: baseTime}},
		{{Step: "b", Time: later}, {Step: "c", Time: later}},
		{{Step: "e", Time: baseTime}},
	}
	for _, pageNumbers := range [][]int{{0, 1, 2}, {2, 1, 0}, {1, 2, 0}} {
		collector := hitCollector{limit: 4}
		for _, pageNumber := range pageNumbers {
			if collector.isCompleteAt(later) {
				t.Errorf("order %v: complete before page %d", pageNumbers, pageNumber)
			}
			collector.addHits(hitsByPage[pageNumber], pageNumber)
		}
		var steps []string
		for _, hit := range collector.listHits() {
			steps = append(steps, hit.Step)
		}
		if !slices.Equal(steps, []string{"a", "b", "c", "d"}) || !collector.isCompleteAt(baseTime) {
			t.Errorf("order %v: steps = %v, complete = %t", pageNumbers, steps, collector.isCompleteAt(baseTime))
		}
	}
}
