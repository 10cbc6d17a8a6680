package web

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/store"
)

const (
	otherColour    = 6 // shared by all series after the largest six
	dateLabelCount = 4
)

// chart is a stacked bar chart by day. Positions are percentages, so the chart fits any width without scaling its
// labels.
type chart struct {
	Bars                  []bar
	GridLines, DateLabels []axisLabel
}

type bar struct {
	X, Y, Width, Height percent
	Colour              int
	Title               string
}

type axisLabel struct {
	Position percent
	Text     string
}

// percent is a fraction of the chart's width or height.
type percent float64

func (p percent) String() string { return fmt.Sprintf("%.3f%%", 100*float64(p)) }

func buildChart(rows []store.UsageRow, firstDay, lastDay string, metric usageMetric, colours map[string]int) (c chart) {
	first, _ := time.Parse(time.DateOnly, firstDay)
	getColumn := func(day string) int {
		date, _ := time.Parse(time.DateOnly, day)
		return int((date.Unix() - first.Unix()) / (24 * 60 * 60))
	}
	days := getColumn(lastDay) + 1
	maxTotal := 0.0
	stacked := map[string]float64{}
	for _, row := range rows {
		stacked[row.Day] += metric.getAmount(row)
		maxTotal = max(maxTotal, stacked[row.Day])
	}
	minInterval := 1.0
	if metric.dollars {
		minInterval = 0.01
	}
	interval := roundUp(max(maxTotal/4, minInterval))
	intervalCount := max(1, math.Ceil(maxTotal/interval))
	axisMax := intervalCount * interval
	columnWidth := 1 / percent(days)
	for i := 0.0; i <= intervalCount; i++ {
		c.GridLines = append(c.GridLines, axisLabel{percent(1 - i/intervalCount), strings.TrimSuffix(metric.formatAmount(i*interval), ".00")})
	}
	layout := "Jan 2"
	if days > 300 {
		layout = "Jan 2006"
	}
	labelInterval := (days + dateLabelCount - 1) / dateLabelCount
	for day := labelInterval / 2; day < days; day += labelInterval {
		c.DateLabels = append(c.DateLabels, axisLabel{columnWidth * (percent(day) + 0.5), first.AddDate(0, 0, day).Format(layout)})
	}
	clear(stacked)
	width := min(max(0.72*columnWidth, 0.003), 0.1)
	for _, row := range slices.SortedStableFunc(slices.Values(rows), func(a, b store.UsageRow) int {
		return cmp.Compare(colours[getSeriesName(a)], colours[getSeriesName(b)])
	}) {
		amount := metric.getAmount(row)
		stacked[row.Day] += amount
		c.Bars = append(c.Bars, bar{
			X: columnWidth*(percent(getColumn(row.Day))+0.5) - width/2, Width: width,
			Y: percent(1 - stacked[row.Day]/axisMax), Height: percent(amount / axisMax),
			Colour: colours[getSeriesName(row)], Title: row.Day + " · " + getSeriesName(row) + " · " + metric.formatAmount(amount),
		})
	}
	return c
}

// roundUp returns the next of 1, 2, 5, 10, 20 and so on, at any scale.
func roundUp(n float64) float64 {
	scale := math.Pow(10, math.Floor(math.Log10(n)))
	for _, round := range []float64{1, 2, 5} {
		if n <= round*scale {
			return round * scale
		}
	}
	return 10 * scale
}
