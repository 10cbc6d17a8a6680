package display

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

const (
	columnGap = "  "
	// Text columns are narrowed to preferredMinWidth before optional columns are omitted, and to minWidth after that.
	preferredMinWidth = 24
	minWidth          = 8
)

type column struct {
	cells                           []string // the heading, then a cell for each row
	width                           int
	alignRight, optional, fixedSize bool
}

// PrintTable prints rows under a header, within the terminal's width if there is one. A heading can begin with marks:
// "?" omits the column if space is short, the last such column first; ">" aligns it right; "=" keeps its cells whole,
// as ">" does.
func (t *Terminal) PrintTable(header []string, rows [][]string) {
	columns := buildColumns(header, rows)
	if t.width > 0 {
		columns = fitColumns(columns, t.width)
	}
	style := Bold
	for rowIndex := range len(rows) + 1 {
		var cells []string
		for _, c := range columns {
			cells = append(cells, c.formatCell(rowIndex))
		}
		t.PrintStyled(style, strings.TrimRight(strings.Join(cells, columnGap), " "))
		t.Printf("\n")
		style = Plain
	}
}

func buildColumns(header []string, rows [][]string) []*column {
	var columns []*column
	for i, heading := range header {
		name := strings.TrimLeft(heading, "?>=")
		marks := strings.TrimSuffix(heading, name)
		c := &column{
			cells: []string{name}, width: len(name),
			alignRight: strings.Contains(marks, ">"), optional: strings.Contains(marks, "?"), fixedSize: strings.ContainsAny(marks, ">="),
		}
		for _, row := range rows {
			cell := strings.Join(strings.Fields(SanitizeText(row[i])), " ")
			c.cells = append(c.cells, cell)
			c.width = max(c.width, uniseg.StringWidth(cell))
		}
		columns = append(columns, c)
	}
	return columns
}

func fitColumns(columns []*column, maxWidth int) []*column {
	for i, c := range slices.Backward(columns) {
		if c.optional && measureTable(columns, preferredMinWidth) > maxWidth {
			columns = slices.Concat(columns[:i], columns[i+1:])
		}
	}
	textWidth := maxWidth
	for textWidth > minWidth && measureTable(columns, textWidth) > maxWidth {
		textWidth--
	}
	for _, c := range columns {
		c.width = c.limitWidth(textWidth)
	}
	return columns
}

// measureTable returns the width of a table whose text columns are at most textWidth wide.
func measureTable(columns []*column, textWidth int) int {
	width := len(columnGap) * (len(columns) - 1)
	for _, c := range columns {
		width += c.limitWidth(textWidth)
	}
	return width
}

func (c *column) limitWidth(textWidth int) int {
	if c.fixedSize {
		return c.width
	}
	return min(c.width, textWidth)
}

func (c *column) formatCell(rowIndex int) string {
	cell := truncateCell(c.cells[rowIndex], c.width)
	padding := strings.Repeat(" ", c.width-uniseg.StringWidth(cell))
	if c.alignRight {
		return padding + cell
	}
	return cell + padding
}

// truncateCell keeps the start of a text, and the end of a path.
func truncateCell(cell string, maxWidth int) string {
	if uniseg.StringWidth(cell) <= maxWidth {
		return cell
	}
	if strings.HasPrefix(cell, "/") && !strings.Contains(cell[:strings.LastIndexByte(cell, '/')], " ") && strings.Count(cell, "/") > 1 {
		return uniseg.ReverseString(truncateEnd(uniseg.ReverseString(cell), maxWidth))
	}
	return truncateEnd(cell, maxWidth)
}

func truncateEnd(text string, maxWidth int) string {
	width := 1 // of the ellipsis
	graphemes := uniseg.NewGraphemes(text)
	for graphemes.Next() {
		width += graphemes.Width()
		if width > maxWidth {
			start, _ := graphemes.Positions()
			return text[:start] + "…"
		}
	}
	return text
}
