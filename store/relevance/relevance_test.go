package relevance

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// now is a Friday.
var now = time.Date(2027, 3, 12, 15, 0, 0, 0, time.UTC)

func newDocument(timestamp time.Time, messages ...string) Document {
	builder := NewBuilder(&Analyzer{})
	for position, text := range messages {
		builder.StartMessage(position, timestamp)
		builder.AddText(text, Prose)
	}
	return Document{{builder.Encode()}}
}

func rankDocuments(question string, documents ...Document) Ranking {
	getDate := func(t time.Time) time.Time { return t.UTC().Truncate(24 * time.Hour) }
	return ParseQuestion(question, now, getDate).Rank(documents, func(time.Time) bool { return true })
}

func listIndexes(ranking Ranking) (indexes []int) {
	for _, match := range ranking.Matches {
		indexes = append(indexes, match.Document)
	}
	return indexes
}

func TestAnalyzer_MatchesFormsOfWords(t *testing.T) {
	for _, test := range []struct{ question, text, expectedMatches string }{
		{"migrating", "The migrations ran.", "migrations"},
		{"why did it break", "It broke.", "broke"},
		{"http header", "call parseHTTPHeader()", "HTTPHeader"},
		{"parse_http_header", "parseHttpHeader", "parseHttpHeader"},
		{"github", "on GitHub", "GitHub"},
		{"url", "rewriteURLs", "URLs"},
		{"cart total", "src/shop/cart_total.go", "cart total"},
		{"go-git", "use go-git", "go-git"},
		{"sha", "sha256", "sha"},
		{"resume", "my RÉSUMÉ", "RÉSUMÉ"},
		{"ошибки", "Ошибка сборки", "Ошибка"},
		{"数据库为什么很慢", "修复了数据库连接池", "数据库"},
		{"サーバー", "開発サーバーを再起動", "サーバー"},
		{"데이터베이스", "데이터베이스를 고쳤다", "데이터베이스"},
		{"redis", "使用Redis缓存", "Redis"},
		{"f", "commit 3f9a2c1d", ""},
		{"what is the cat", "What is the category?", ""},
	} {
		ranking := rankDocuments(test.question, newDocument(now, test.text))
		excerpt := ranking.FindExcerpt(test.text, 100)
		var matches []string
		for _, r := range excerpt.MatchRanges {
			matches = append(matches, excerpt.Text[r[0]:r[1]])
		}
		if got := strings.Join(matches, " "); got != test.expectedMatches || (len(ranking.Matches) == 0) != (got == "") {
			t.Errorf("%q in %q: marked %q with %d results, expected %q", test.question, test.text, got, len(ranking.Matches), test.expectedMatches)
		}
	}
}

func TestRank_PrefersTermsInOneWindow(t *testing.T) {
	scattered := newDocument(now, "deadlock", "one", "two", "three", "four", "migration")
	adjacent := newDocument(now, "one", "two", "three", "deadlock", "four", "migration")
	ranking := rankDocuments("Which migration had a deadlock?", scattered, adjacent, newDocument(now, "unrelated"))
	if !slices.Equal(listIndexes(ranking), []int{1, 0}) || ranking.Matches[0].Position != 3 {
		t.Errorf("got %+v, expected document 1 at position 3, then document 0", ranking.Matches)
	}
}

func TestRank_PrefersNamedDate(t *testing.T) {
	var documents []Document
	for _, daysAgo := range []int{0, 1, 3, 7, 30, 400} {
		documents = append(documents, newDocument(now.AddDate(0, 0, -daysAgo), "deploy"))
	}
	for question, expected := range map[string]int{
		"deploy": 0, "deploy yesterday": 1, "deploy on Tuesday": 2, "deploy on March 9th": 2, "deploy last week": 3,
		"the 5th of March deploy": 3, "deploy 2027-02-10": 4, "deploy in Feb 2027": 4, "deploy in 2026": 5, "what happened yesterday?": 1,
	} {
		if got := listIndexes(rankDocuments(question, documents...)); len(got) == 0 || got[0] != expected {
			t.Errorf("%q: got %v, expected %d first", question, got, expected)
		}
	}
	inMay := newDocument(time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC), "deploy")
	if got := listIndexes(rankDocuments("what may fail", inMay)); got != nil {
		t.Errorf("the verb may matched the month: %v", got)
	}
}

func TestFindExcerpt_SelectsDensestPart(t *testing.T) {
	filler := strings.Repeat("lorem ipsum\n", 50)
	text := "The pool " + filler + "the pool had a deadlock in Close " + filler
	excerpt := rankDocuments("pool deadlock", newDocument(now, text)).FindExcerpt(text, 80)
	if !strings.Contains(excerpt.Text, "pool had a deadlock in Close") || !strings.HasPrefix(excerpt.Text, "…") || len(excerpt.Text) > 80+2*len("…") {
		t.Errorf("got %q", excerpt.Text)
	}
}

func FuzzFindExcerpt(f *testing.F) {
	for _, text := range []string{"parseHTTPHeader_v2.go", "数据库\xff连接", "a_\u0301ǅ__", "_", strings.Repeat("é", 200), "x-y.z 31st of May"} {
		f.Add(text, text, uint8(40))
	}
	f.Fuzz(func(t *testing.T, question, text string, size uint8) {
		excerpt := rankDocuments(question, newDocument(now, text)).FindExcerpt(text, 40+int(size))
		end := 0
		for _, r := range excerpt.MatchRanges {
			if r[0] < end || r[1] <= r[0] || !utf8.ValidString(excerpt.Text[r[0]:r[1]]) {
				t.Fatalf("invalid ranges %v of %q", excerpt.MatchRanges, excerpt.Text)
			}
			end = r[1]
		}
		if !utf8.ValidString(excerpt.Text) {
			t.Fatalf("invalid text %q", excerpt.Text)
		}
	})
}
