package score

import (
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/hookwake/hookwake/events"
)

var defaults events.TriageSettings

const (
	preference = "From now on always use TypeScript."
	decision   = "We decided to use Redis because it is already deployed."
)

type example struct {
	Message
	expected string
}

func loadExamples(t testing.TB) (all []example) {
	data, err := os.ReadFile("testdata/sentences.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if line[0] != '#' {
			role, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
			expected, text, _ := strings.Cut(rest, " ")
			all = append(all, example{Message{Role: Role(role), Text: strings.ReplaceAll(text, `\n`, "\n")}, expected})
		}
	}
	return all
}

func listTexts(findings []events.Finding) (all []string) {
	for _, finding := range findings {
		all = append(all, finding.Text)
	}
	return all
}

func findInText(role Role, text string) []events.Finding {
	return Find([]Message{{Role: role, Text: text}}, defaults)
}

func TestFind_MatchesExampleSentences(t *testing.T) {
	for _, e := range loadExamples(t) {
		findings := Find([]Message{e.Message}, defaults)
		ok := slices.ContainsFunc(findings, func(f events.Finding) bool {
			mark, found := strings.CutPrefix(e.expected, string(f.Category))
			return found && (mark == "" || f.Confident == (mark == "!"))
		})
		if e.expected == "-" {
			ok = len(findings) == 0
		}
		if !ok {
			t.Errorf("%q: expected %s, actual %v", e.Text, e.expected, findings)
		}
	}
}

func TestFind_IgnoresQuotedAndMachineText(t *testing.T) {
	for name, text := range map[string]string{
		"fence":           "```text\n%\n```",
		"tildes":          "~~~\n%\n~~~",
		"nested fence":    "````md\n```\n%\n```\n%\n````",
		"fence in a list": "- ```\n  %\n  ```",
		"fence in a line": "see this ```\n%\n```",
		"indented":        "    %",
		"inline":          "``%``",
		"blockquote":      "> %",
		"quotation":       `It reads "Hello. %" at the top.`,
		"long quotation":  "It reads \"Hello.\n%\nGoodbye.\" at the top.",
		"table":           "| a | % |",
		"reminder":        "<system-reminder>\n\n%\n\n</system-reminder>",
		"selection":       `<ide_selection lines="3">%</ide_selection>`,
		"comment":         "<!-- % -->",
		"log":             "2027-01-02T10:00:00Z started\n%",
		"npm":             "npm WARN deprecated x@1: %",
		"stack":           "TypeError: bad\n    at f (a.js:1:2)\n%",
		"briefing":        "Notes from earlier sessions, which may be out of date:\n- [PREFERENCE, 2027-01-02] %",
		"note":            "- [TECH_DEBT, 2027-01-02] %",
	} {
		t.Run(name, func(t *testing.T) {
			text = strings.ReplaceAll(text, "%", preference) + "\n\n" + decision
			for _, text := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
				if actual := listTexts(findInText(User, text)); !slices.Equal(actual, []string{decision}) {
					t.Errorf("%q gave %q", text, actual)
				}
			}
		})
	}
}

func TestFind_IgnoresTextAfterUnclosedBlock(t *testing.T) {
	for _, start := range []string{"```", "<system-reminder>", "The page says:", "Here is the email they sent:"} {
		if actual := findInText(User, start+"\nHello.\n\n"+preference); len(actual) > 0 {
			t.Errorf("after %q: %v", start, actual)
		}
	}
}

func TestFind_QuotesPassage(t *testing.T) {
	for text, expected := range map[string]string{
		"Thanks. Always run `go vet ./...` first. Now add the form.":                              "Always run `go vet ./...` first.",
		"1. **Never** edit `**/gen/*.go`, e.g. the mocks.":                                        "Never edit `**/gen/*.go`, e.g. the mocks.",
		"Never use \x1b[31mvar\u202e in new code.":                                                "Never use [31mvar in new code.",
		"We decided to keep the billing code in the monolith for this year\nbecause it is small.": "We decided to keep the billing code in the monolith for this year because it is small.",
		"If the build hangs, run:\n```sh\nmake clean\n```":                                        "If the build hangs, run: `make clean`",
		"Redis is the cache. We chose it because it is deployed.":                                 "Redis is the cache. We chose it because it is deployed.",
		"Never use List<string> or a <div> for it.":                                               "Never use List<string> or a <div> for it.",
	} {
		if actual := listTexts(findInText(User, text)); !slices.Equal(actual, []string{expected}) {
			t.Errorf("%q gave %q, expected %q", text, actual, expected)
		}
	}
}

func TestFind_TruncatedQuoteIsCandidate(t *testing.T) {
	actual := findInText(User, "We decided to use Redis because "+strings.Repeat("très ", 150))
	if len(actual) != 1 || actual[0].Confident || utf8.RuneCountInString(actual[0].Text) > maxQuoteLength {
		t.Errorf("actual %v", actual)
	}
}

func TestFind_RuleInLongPromptIsCandidate(t *testing.T) {
	padding := strings.Repeat("The shop sells hats. ", 100)
	for text, expected := range map[string]bool{padding + preference: false, "```\n" + padding + "\n```\n" + preference: true} {
		if actual := findInText(User, text); len(actual) != 1 || actual[0].Confident != expected {
			t.Errorf("actual %v, expected confident to be %v", actual, expected)
		}
	}
}

func TestFind_GeneralRuleNeedsShortPrompt(t *testing.T) {
	task := strings.Repeat("The shop sells hats. ", 40)
	for text, expected := range map[string]bool{task + "Never push to main.": false, task + "From now on never push to main.": true} {
		if actual := findInText(User, text); len(actual) != 1 || actual[0].Confident != expected {
			t.Errorf("actual %v, expected confident to be %v", actual, expected)
		}
	}
}

func TestFind_QuotesSavedRuleWithoutRequest(t *testing.T) {
	const rule = "prices must be whole cents."
	for _, request := range []string{
		"Add to CLAUDE.md: ", "ok, put this in @docs/agents.md - ", "Please add a note to `GEMINI.md` that ", "Save a memory that ",
		"Update AGENTS.md to say that ",
	} {
		if actual := findInText(User, request+rule); len(actual) != 1 || actual[0].Text != rule || !actual[0].Confident {
			t.Errorf("%q: actual %v, expected the confident rule %q", request, actual, rule)
		}
		if actual := findInText(User, request+"never call this function."); len(actual) != 1 || actual[0].Confident {
			t.Errorf("%q: actual %v, expected a candidate", request, actual)
		}
	}
}

func TestFind_PairsFixWithFailureInEarlierMessage(t *testing.T) {
	failure := Message{Role: User, Text: "The deploy fails with `exit 137`."}
	routine := Message{Role: Assistant, Text: "Reading the manifest."}
	fixMessage := Message{Role: Assistant, Text: "Fixed it by raising the memory request to 1 GiB."}
	actual := Find([]Message{failure, routine, fixMessage}, defaults)
	if len(actual) != 1 || actual[0].Category != events.Runbook || actual[0].Text != failure.Text+" "+fixMessage.Text || actual[0].Confident {
		t.Errorf("actual %v", actual)
	}
	if actual := Find([]Message{failure, routine, routine, routine, routine, routine, fixMessage}, defaults); len(actual) > 0 {
		t.Errorf("too far apart, but found %v", actual)
	}
}

func TestFind_IsConfidentOnlyAboutAttendedUser(t *testing.T) {
	for message, expected := range map[Message]bool{
		{Role: User}:                   true,
		{Role: User, Untrusted: true}:  true,
		{Role: User, Unattended: true}: false,
		{Role: Assistant}:              false,
	} {
		message.Text = decision
		if actual := Find([]Message{message}, defaults); len(actual) != 1 || actual[0].Confident != expected {
			t.Errorf("%+v: actual %v, expected Confident = %t", message, actual, expected)
		}
	}
}

func TestFind_AppliesThresholds(t *testing.T) {
	weak := []Message{{Role: Assistant, Text: "The problem was that the list was empty."}}
	lowered := events.TriageSettings{Thresholds: map[events.Category]float64{events.Runbook: 0}}
	if actual := Find(weak, defaults); len(actual) > 0 {
		t.Errorf("by default: %v", actual)
	}
	if actual := Find(weak, lowered); len(actual) != 1 || actual[0].Confident {
		t.Errorf("lowered: %v", actual)
	}
	strong := []Message{{Role: User, Text: decision}}
	for _, settings := range []events.TriageSettings{{Disabled: true}, {Thresholds: map[events.Category]float64{events.Decision: 1}}} {
		if actual := Find(strong, settings); len(actual) > 0 {
			t.Errorf("%v: %v", settings, actual)
		}
	}
}

func TestSelectRecent_ClampsWindowSize(t *testing.T) {
	messages := append(make([]Message, 299), Message{Text: "last"})
	for limit, expected := range map[int]int{0: 50, -1: 10, 3: 10, 70: 70, 999: 200} {
		if actual := SelectRecent(messages, events.TriageSettings{MaxMessages: limit}); len(actual) != expected || actual[expected-1].Text != "last" {
			t.Errorf("max_messages %d kept %d, expected the last %d", limit, len(actual), expected)
		}
	}
}

func TestFind_WindowYieldsSubsetOfFindings(t *testing.T) {
	parts := []string{
		"The build fails.", "The login crashed.", "The root cause was a stale `lock`.", "It broke because the disk was full.",
		"Fixed it by clearing the cache.", "The fix is to restart `db`.", "Run `make clean`.", "I added a retry to the failing call.",
		"Now it works again.", "Hello.", "That was a typo.", "If it hangs, restart the server.", decision, "It is simpler.",
	}
	message := rapid.Custom(func(t *rapid.T) Message {
		return Message{Role: Assistant, Text: strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 4).Draw(t, "text"), " ")}
	})
	rapid.Check(t, func(t *rapid.T) {
		messages := rapid.SliceOfN(message, 2, 8).Draw(t, "messages")
		whole := listTexts(Find(messages, defaults))
		for start := range messages {
			for end := start + 1; end <= len(messages); end++ {
				for _, text := range listTexts(Find(messages[start:end], defaults)) {
					if !slices.Contains(whole, text) {
						t.Fatalf("[%d:%d] found %q, the whole %q", start, end, text, whole)
					}
				}
			}
		}
	})
}

func FuzzFind(f *testing.F) {
	for _, e := range loadExamples(f) {
		f.Add(e.Text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, finding := range Find([]Message{{Role: User, Text: text}, {Role: Assistant, Text: text}}, defaults) {
			if finding.Text == "" || !utf8.ValidString(finding.Text) || utf8.RuneCountInString(finding.Text) > maxQuoteLength || strings.ContainsAny(finding.Text, "\n\x1b") {
				t.Errorf("bad quote %q", finding.Text)
			}
		}
	})
}

func BenchmarkFind(b *testing.B) {
	b.Run("routine", func(b *testing.B) {
		benchmarkFind(b, slices.Repeat([]Message{{Role: Assistant, Text: "I read the handler and the two tests that cover it. " +
			"The form posts to `/api/orders`, which checks the cart and writes one row for each item.\n\n" +
			"- Added a column for the delivery date\n- Updated the fixtures to match\n\nLet me run the suite again and see what is left."}}, 200))
	})
	b.Run("traffic", func(b *testing.B) {
		var messages []Message
		for _, item := range loadCorpus(b, "traffic.jsonl") {
			messages = append(messages, Message{Role: item.Role, Text: item.Text})
		}
		benchmarkFind(b, messages)
	})
}

func benchmarkFind(b *testing.B, messages []Message) {
	size := 0
	for _, message := range messages {
		size += len(message.Text)
	}
	b.SetBytes(int64(size))
	b.ReportAllocs()
	for b.Loop() {
		Find(messages, defaults)
	}
}
