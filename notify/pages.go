package notify

import (
	"slices"
	"sort"
)

// maxFields keeps a page within the formatting that Telegram allows. Further fields become lines.
const maxFields = 20

// Paginate sanitizes the message and splits it into pages of at most limit UTF-16 units of [Message.Text].
//
// There is one page unless Lines overflow; they continue under the same title. Body is truncated first, then the
// longest of the other texts. A line is truncated only if it exceeds a quarter of limit. A message with no text has
// no pages.
func (m Message) Paginate(limit int) []Message {
	m = m.normalize()
	body := m.Body
	lines := m.Lines
	m.Body = ""
	m.Lines = nil
	page := m.truncateToFit(limit)

	var pages []Message
	pageLength := countUTF16Units(page.Text())
	for _, line := range lines {
		line = truncateText(line, limit/4)
		pageLength += countUTF16Units(line) + page.lineSeparatorLength()
		if pageLength > limit {
			pages = append(pages, page)
			page = Message{Kind: m.Kind, Session: m.Session, To: m.To, Title: joinNonEmpty(" ", truncateText(m.Title, limit/8), "(continued)")}
			pageLength = countUTF16Units(page.Title) + countUTF16Units(line) + page.lineSeparatorLength()
		}
		page.Lines = append(page.Lines, line)
	}
	pages = append(pages, page)
	pages[0].Body = truncateText(body, limit-countUTF16Units(pages[0].Text())-len("\n\n"))
	if pages[0].Text() == "" {
		return nil
	}
	return pages
}

func (m Message) lineSeparatorLength() int {
	if len(m.Lines) == 0 {
		return len("\n\n")
	}
	return len("\n")
}

// normalize sanitizes every text, drops empty fields and lines, and turns the fields over maxFields into lines.
func (m Message) normalize() Message {
	m = m.MapText(sanitizeText)
	m.Title = removeLineBreaks(m.Title)
	m.Fields = slices.DeleteFunc(m.Fields, func(f Field) bool { return f.Value == "" })
	m.Lines = slices.DeleteFunc(m.Lines, func(line string) bool { return line == "" })
	var overflowLines []string
	for i, f := range m.Fields {
		m.Fields[i].Label = removeLineBreaks(f.Label)
		if i >= maxFields {
			overflowLines = append(overflowLines, f.formatLine())
		}
	}
	m.Fields = m.Fields[:min(len(m.Fields), maxFields)]
	m.Lines = append(overflowLines, m.Lines...)
	for i, line := range m.Lines {
		m.Lines[i] = removeLineBreaks(line)
	}
	return m
}

// truncateToFit truncates every text to the greatest common length at which the message fits in limit.
func (m Message) truncateToFit(limit int) Message {
	truncateAll := func(n int) Message { return m.MapText(func(text string) string { return truncateText(text, n) }) }
	m = truncateAll(limit)
	if countUTF16Units(m.Text()) <= limit {
		return m
	}
	return truncateAll(sort.Search(limit, func(n int) bool { return countUTF16Units(truncateAll(n+1).Text()) > limit }))
}
