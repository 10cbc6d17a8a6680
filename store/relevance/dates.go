package relevance

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// nearbyDayCount is how far a date may be from the one that a question names and still count, since people misremember
// dates and report events days later.
const nearbyDayCount = 3

// dateTerm is a day, a week, a month or a year that a question names. It is weighted like a word, by how few documents
// match it.
type dateTerm struct {
	matches func(date time.Time) bool
	// isSufficient is set if a document that matches is a result even without any word of the question.
	isSufficient bool
}

func newDayRangeTerm(first time.Time, dayCount int) dateTerm {
	end := first.AddDate(0, 0, dayCount)
	return dateTerm{isSufficient: true, matches: func(date time.Time) bool { return !date.Before(first) && date.Before(end) }}
}

func newYearTerm(year int) dateTerm {
	return dateTerm{matches: func(date time.Time) bool { return date.Year() == year }}
}

// newMonthTerms returns the terms for a month of any year and, unless day is 0, for that day and those near it.
func newMonthTerms(month time.Month, day int) []dateTerm {
	terms := []dateTerm{{isSufficient: day == 0, matches: func(date time.Time) bool { return date.Month() == month }}}
	if day == 0 {
		return terms
	}
	measureDistance := func(date time.Time) int {
		return int(date.Sub(time.Date(date.Year(), month, day, 0, 0, 0, 0, time.UTC)).Abs().Hours() / 24)
	}
	return append(terms,
		dateTerm{isSufficient: true, matches: func(date time.Time) bool { return measureDistance(date) == 0 }},
		dateTerm{matches: func(date time.Time) bool { return measureDistance(date) <= nearbyDayCount }})
}

// parseDates finds the dates of a question, in English or as YYYY-MM-DD.
func parseDates(text string, today time.Time) (terms []dateTerm) {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' })
	getWord := func(i int) string {
		if i < 0 || i >= len(words) {
			return ""
		}
		return strings.ToLower(words[i])
	}
	for i := range words {
		previous := getWord(i - 1)
		word := getWord(i)
		if previous == "of" {
			previous = getWord(i - 2) // the 5th of March
		}
		if date, err := time.Parse(time.DateOnly, word); err == nil {
			terms = append(append(terms, newYearTerm(date.Year())), newMonthTerms(date.Month(), date.Day())...)
		}
		if date, err := time.Parse("2006", word); err == nil {
			terms = append(terms, newYearTerm(date.Year()))
		}
		day := parseDay(previous)
		if day == 0 {
			day = parseDay(getWord(i + 1))
		}
		isVerb := word == "may" && day == 0 && previous != "in" && (i == 0 || words[i] != "May")
		if month := parseMonth(word); month != 0 && !isVerb {
			terms = append(terms, newMonthTerms(month, day)...)
		}
		terms = append(terms, parseRelativeDate(previous, word, today)...)
	}
	return terms
}

// parseMonth returns 0 unless word is a month's name or its abbreviation.
func parseMonth(word string) time.Month {
	for _, layout := range []string{"January", "Jan"} {
		if date, err := time.Parse(layout, word); err == nil {
			return date.Month()
		}
	}
	return 0
}

// parseDay returns 0 unless word is a day of the month, such as "5" or "5th".
func parseDay(word string) int {
	day, err := strconv.Atoi(strings.TrimRight(word, "stndrh"))
	if err != nil || day < 1 || day > 31 {
		return 0
	}
	return day
}

func parseRelativeDate(previous, word string, today time.Time) []dateTerm {
	monday := today.AddDate(0, 0, -(int(today.Weekday())+6)%7)
	switch {
	case word == "today":
		return []dateTerm{newDayRangeTerm(today, 1)}
	case word == "yesterday":
		return []dateTerm{newDayRangeTerm(today.AddDate(0, 0, -1), 1)}
	case previous == "this" && word == "week":
		return []dateTerm{newDayRangeTerm(monday, 7)}
	case previous == "last" && word == "week":
		return []dateTerm{newDayRangeTerm(monday.AddDate(0, 0, -7), 7)}
	}
	for daysAgo := 1; daysAgo <= 7; daysAgo++ {
		if date := today.AddDate(0, 0, -daysAgo); strings.EqualFold(word, date.Weekday().String()) {
			return []dateTerm{newDayRangeTerm(date, 1)}
		}
	}
	return nil
}

// dateMatch is how well a document's dates match a question.
type dateMatch struct {
	score float64
	// first is the document's first message that matches a sufficient term. Its Time is zero if there is none.
	first Match
}

func (q Question) matchDates(documents []Document, includes func(time.Time) bool) []dateMatch {
	matches := make([]dateMatch, len(documents))
	if len(q.dates) == 0 {
		return matches
	}
	documentsByTerm := make([][]int, len(q.dates))
	for i, document := range documents {
		days := q.listDays(document, includes)
		for j, term := range q.dates {
			index := slices.IndexFunc(days, func(d documentDay) bool { return term.matches(d.date) })
			if index < 0 {
				continue
			}
			documentsByTerm[j] = append(documentsByTerm[j], i)
			if term.isSufficient {
				matches[i].first = days[index].first
			}
		}
	}
	for _, indexes := range documentsByTerm {
		for _, i := range indexes {
			matches[i].score += computeIDF(len(indexes), len(documents))
		}
	}
	return matches
}

// documentDay is a date on which a thread has messages, and the first of them.
type documentDay struct {
	date  time.Time
	first Match
}

func (q Question) listDays(document Document, includes func(time.Time) bool) (days []documentDay) {
	// Every time zone's midnight is at a quarter hour, so one message of each is enough.
	const quarterHourMilli = 15 * 60 * 1000
	for threadIndex, thread := range document {
		lastQuarter := int64(-1)
		for _, segment := range thread {
			for i := range segment.getMessageCount() {
				m := segment.getMessage(i + 1)
				timestamp := time.UnixMilli(m.unixMilli)
				if m.unixMilli <= 0 || m.unixMilli/quarterHourMilli == lastQuarter || !includes(timestamp) {
					continue
				}
				lastQuarter = m.unixMilli / quarterHourMilli
				if date := q.getDate(timestamp); len(days) == 0 || !days[len(days)-1].date.Equal(date) {
					days = append(days, documentDay{date, Match{Thread: threadIndex, Position: m.position, Time: timestamp}})
				}
			}
		}
	}
	return days
}
