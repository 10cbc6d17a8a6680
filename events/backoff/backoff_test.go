package backoff

import (
	"testing"
	"time"
)

func TestPolicy_Delay(t *testing.T) {
	doubling := Policy{Initial: 250 * time.Millisecond, Max: 20 * time.Second}
	for _, test := range []struct {
		policy   Policy
		attempt  int
		expected time.Duration
	}{
		{doubling, 1, 250 * time.Millisecond},
		{doubling, 3, time.Second},
		{doubling, 1_000_000, 20 * time.Second},
		{Policy{Initial: time.Second}, 5, time.Second},
		{Policy{Initial: time.Second, Max: time.Hour, Multiplier: 1.5}, 3, 2250 * time.Millisecond},
	} {
		if actual := test.policy.Delay(test.attempt); actual != test.expected {
			t.Errorf("%+v.Delay(%d) = %s, expected %s", test.policy, test.attempt, actual, test.expected)
		}
	}
}
