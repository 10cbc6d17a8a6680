package score

import (
	"strings"
	"testing"
)

func TestParseCues_CompilesEmbeddedFiles(t *testing.T) {
	for l := range languageCount {
		m, err := parseCues(l.getCueFile())
		if err != nil {
			t.Fatalf("file %d: %v", l, err)
		}
		var listed cue
		for _, pat := range m.patterns {
			listed |= pat.cue
		}
		if !listed.hasAll(decided | reason | failure | fix | limit | external | shortcut | deferral | permanence | absoluteRule | question | hedge |
			standingRule | generalRule | workflow | explicitDecision | contextReference) {
			t.Errorf("file %d lacks a cue that the rules need", l)
		}
	}
}

func TestMatchSentence_PatternSyntax(t *testing.T) {
	for _, c := range []struct{ pattern, matching, nonMatching string }{
		{"red fox", "A RED-fox!", "a red foxglove"},
		{"(red|grey) (old|) fox*", "grey foxes", "red young fox"},
		{"red ~2 fox", "red and old fox", "red and very old fox"},
		{"by (*ing)", "by running", "by ingress"},
		{"red !(fox) (fox|hen)", "red hen", "red fox"},
		{"^ fox", "look, fox", "a fox"},
		{"^^ fox", "ok, fox", "look, fox"},
		{"fox $", "fox, hen", "fox den"},
		{"0 mb", "1.5MB", "some mb"},
		{"run `", "run build.sh", "run it"},
		{"fox", "fox", "not fox"},
		{"fox", "fox", "fox_hole and `fox`"},
		{"fox", "fox", "crazy like a fox"},
		{"déjà", "DEJA", "de ja"},
		{"don't", "don’t", "don"},
		{"决定", "我们决定了", "决不定"},
	} {
		m, err := parseCues("[filler]\n^ ok\n[negator]\nnot\n[idiom]\nlike a fox\n[debt]\n" + c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		if !m.matchSentence(appendNormalized(nil, c.matching), 0).hasAny(debt) || m.matchSentence(appendNormalized(nil, c.nonMatching), 0).hasAny(debt) {
			t.Errorf("%q must match %q and not %q", c.pattern, c.matching, c.nonMatching)
		}
	}
}

func TestParseCues_ReportsLineOfError(t *testing.T) {
	for _, line := range []string{"[nothing]", "@missing", "(a|) b", "a ~x b", "a (b*c)"} {
		if _, err := parseCues("[debt]\n" + line); err == nil || !strings.HasPrefix(err.Error(), "line 2:") {
			t.Errorf("%q: actual %v", line, err)
		}
	}
}

// BenchmarkLoad measures the cost to a process before its first English sentence.
func BenchmarkLoad(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		loadCommonWords()
		if _, err := parseCues(english.getCueFile()); err != nil {
			b.Fatal(err)
		}
	}
}
