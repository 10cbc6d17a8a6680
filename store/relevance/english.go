package relevance

import (
	"cmp"
	"strings"
	"sync"
)

// stopWords also has the remains of contractions. It lacks "may", which is a month.
const stopWords = `a about above after again against all also am an and any are aren as at be because been before being below
between both but by can could couldn d did didn do does doesn doing don done down during each few for from further had hadn has
hasn have haven having he her here hers herself him himself his how i if in into is isn it its itself just ll m me might more
most must my myself no nor not of off on once only or other our ours ourselves out over own re s same shall she should shouldn so
some such t than that the their theirs them themselves then there these they this those through to too under until up us ve very
was wasn we were weren what when where which while who whom whose why will with would wouldn you your yours yourself yourselves`

// irregularForms has a base form, then the forms that a stemmer cannot derive from it. A question has the base form
// ("why did the build break") where the answer has the past tense.
const irregularForms = `become became, begin began begun, break broke broken, bring brought, build built, buy bought,
catch caught, child children, choose chose chosen, come came, deal dealt, draw drew drawn, drive drove driven, eat ate eaten,
fall fell fallen, feel felt, find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten,
give gave given, go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, index indices, keep kept,
know knew known, lead led, lose lost, make made, mean meant, meet met, override overrode overridden,
overwrite overwrote overwritten, pay paid, rebuild rebuilt, rerun reran, rewrite rewrote rewritten, run ran, say said, see saw seen,
sell sold, send sent, show shown, sing sang sung, sleep slept, speak spoke spoken, spend spent, stick stuck, take took taken,
teach taught, tell told, think thought, throw threw thrown, understand understood, wake woke woken, win won, write wrote written`

// The tables are built on first use, which most commands never reach.
var (
	getStopWords = sync.OnceValue(func() map[string]bool {
		words := map[string]bool{}
		for word := range strings.FieldsSeq(stopWords) {
			words[word] = true
		}
		return words
	})
	getBaseForms = sync.OnceValue(func() map[string]string {
		baseForms := map[string]string{}
		for group := range strings.SplitSeq(irregularForms, ",") {
			forms := strings.Fields(group)
			for _, form := range forms[1:] {
				baseForms[form] = forms[0]
			}
		}
		return baseForms
	})
)

func isStopWord(word string) bool { return getStopWords()[word] }

func toBaseForm(word string) string { return cmp.Or(getBaseForms()[word], word) }
