package score

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events"
)

type corpusItem struct {
	ID, Text, Origin string
	Role             Role
	Labels           []events.Category
}

func (item corpusItem) findings() []events.Finding {
	return Find([]Message{{Role: item.Role, Text: item.Text}}, events.TriageSettings{})
}

// isHeldOut reports whether the item is one of those that are never read while cues are written.
func (item corpusItem) isHeldOut() bool {
	sum := sha256.Sum256([]byte(item.ID))
	return binary.BigEndian.Uint32(sum[:])%100 < 40
}

func loadCorpus(t testing.TB, name string) (items []corpusItem) {
	dir := os.Getenv("HOOKWAKE_TESTDATA")
	if dir == "" {
		t.Skip("HOOKWAKE_TESTDATA is not set")
	}
	data, err := os.ReadFile(filepath.Join(dir, "triage", name))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var item corpusItem
		if err := json.Unmarshal([]byte(line), &item); err != nil {
			t.Fatal(err)
		}
		items = append(items, item)
	}
	return items
}

type matchCounts struct{ found, correct, labelled int }

func (t *matchCounts) add(found, labelled bool) {
	if found {
		t.found++
	}
	if labelled {
		t.labelled++
	}
	if found && labelled {
		t.correct++
	}
}

func computeRatio(a, b int) float64 { return float64(a) / float64(max(b, 1)) }

func measureAccuracy(items []corpusItem) (macroF1 float64, confident matchCounts, report string) {
	for _, category := range events.Categories()[:5] {
		var all matchCounts
		for _, item := range items {
			found := slices.DeleteFunc(item.findings(), func(f events.Finding) bool { return f.Category != category })
			labelled := slices.Contains(item.Labels, category)
			all.add(len(found) > 0, labelled)
			confident.add(slices.ContainsFunc(found, func(f events.Finding) bool { return f.Confident }), labelled)
		}
		f1 := computeRatio(2*all.correct, all.found+all.labelled)
		macroF1 += f1 / 5
		report += fmt.Sprintf("\n%-10s precision %d/%d, recall %d/%d, F1 %.2f", category, all.correct, all.found, all.correct, all.labelled, f1)
	}
	var unlabelled matchCounts
	for _, item := range items {
		unlabelled.add(len(item.findings()) > 0, len(item.Labels) == 0)
	}
	return macroF1, confident, fmt.Sprintf("%d items: macro F1 %.2f; confident: %d/%d correct, covering %d/%d labels; fires on %d/%d unlabelled%s",
		len(items), macroF1, confident.correct, confident.found, confident.correct, confident.labelled, unlabelled.correct, unlabelled.labelled, report)
}

func TestFind_AccuracyOnLabelledCorpus(t *testing.T) {
	for name, heldOut := range map[string]bool{"tuning": false, "held-out": true} {
		t.Run(name, func(t *testing.T) {
			items := slices.DeleteFunc(loadCorpus(t, "labelled.jsonl"), func(item corpusItem) bool { return item.isHeldOut() != heldOut })
			macroF1, confident, report := measureAccuracy(items)
			t.Log(report)
			for _, origin := range []string{"real", "written"} {
				_, _, report := measureAccuracy(slices.DeleteFunc(slices.Clone(items), func(item corpusItem) bool { return !strings.HasPrefix(item.Origin, origin) }))
				summary, _, _ := strings.Cut(report, "\n")
				t.Log(origin, summary)
			}
			if macroF1 < 0.6 || computeRatio(confident.correct, confident.found) < 0.85 {
				t.Error("expected a macro F1 of 0.60, and confident findings that are 85% correct")
			}
		})
	}
}

// Traffic has no labels: with -v this lists its confident findings, to be read.
func TestFind_RarelyConfidentOnTraffic(t *testing.T) {
	items := loadCorpus(t, "traffic.jsonl")
	confident, candidates := 0, 0
	for i, item := range items {
		for _, finding := range item.findings() {
			if !finding.Confident {
				candidates++
				continue
			}
			confident++
			t.Logf("line %d: %s %s", i+1, finding.Category, finding.Text)
		}
	}
	t.Logf("%d messages: %d confident findings, %d candidates", len(items), confident, candidates)
	if computeRatio(confident, len(items)) > 0.02 {
		t.Error("more than 2% of routine messages would reach a briefing")
	}
}
