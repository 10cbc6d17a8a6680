package projection

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/store"
)

func generateRules(count int, generateText func(i int) string) []store.Memory {
	rules := make([]store.Memory, count)
	for i := range rules {
		rules[i].ID = strconv.Itoa(i)
		rules[i].Text = generateText(i)
		rules[i].Time = time.Unix(int64(i), 0)
	}
	return rules
}

func TestRuleIndex_FindsSameSuccessorAsComparingAllRules(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(choices string) string {
		options := strings.Split(choices, "|")
		return options[random.IntN(len(options))]
	}
	const objects = "npm|pnpm|tabs|2 spaces|4 spaces|zod|yup|zod schemas|80 columns|100 columns|jest|vitest"
	replacedCount := 0
	for range 30 {
		rules := generateRules(60, func(int) string {
			return pick("Always use |Never use |Stop using |Prefer ") + pick(objects) + pick("|| instead of "+pick(objects)) +
				pick("|| for validation| for tests| in the billing module| for python scripts")
		})
		index := newRuleIndex(rules)
		for i, older := range rules {
			expected := ""
			for _, newer := range slices.Backward(rules[i+1:]) {
				if replacesRule(index.directivesByID[newer.ID], index.directivesByID[older.ID]) {
					expected = newer.ID
					replacedCount++
					break
				}
			}
			if actual := index.findSuccessor(older); actual != expected {
				t.Fatalf("successor of %q = %q, expected %q", older.Text, actual, expected)
			}
		}
	}
	if replacedCount < 100 {
		t.Errorf("only %d rules were replaced, so the comparison shows little", replacedCount)
	}
}

func TestRuleIndex_ComparesNoUnrelatedRules(t *testing.T) {
	index := newRuleIndex(generateRules(500, func(i int) string {
		return "Always use tool" + strconv.Itoa(i) + "x for the part" + strconv.Itoa(i) + "x module"
	}))
	for word, candidates := range index.byRequiredWord {
		if len(candidates) > 1 {
			t.Errorf("%d rules are listed under %q, expected 1", len(candidates), word)
		}
	}
}
