package web

import (
	"fmt"
	"html/template"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
)

// newTemplateFuncs returns the functions that templates call.
func newTemplateFuncs() template.FuncMap {
	return template.FuncMap{
		"formatRelativeTime":  formatRelativeTime,
		"formatTime":          display.FormatTime,
		"formatState":         display.FormatState,
		"formatRunResult":     display.FormatRunResult,
		"formatCount":         plain.FormatCount,
		"formatNumber":        plain.FormatNumber,
		"shortenID":           plain.ShortID,
		"truncateLine":        plain.TruncateLine,
		"formatDuration":      plain.FormatDuration,
		"formatCompactNumber": formatCompactNumber,
		"getProjectName":      getProjectName,
		"parseMarkdown":       parseMarkdown,
		"parseSpans":          parseSpans,
		"equalFold":           strings.EqualFold,
		"add":                 func(a, b int) int { return a + b },
		"list":                func(items ...string) []string { return items },
		"buildURL":            func(path string, fields ...any) string { return buildURL(path, nil, fields...) },
		"formatCategory":      func(c events.Category) string { return strings.ToLower(strings.ReplaceAll(string(c), "_", " ")) },
	}
}

func getProjectName(path string) string {
	if path == "" {
		return "no project"
	}
	return filepath.Base(path)
}

// getProjectLabel returns the project's name, with as many parent directories as tell it from the others in all.
func getProjectLabel(path string, all []string) string {
	label := getProjectName(path)
	isAmbiguous := func(other string) bool { return other != path && strings.HasSuffix(other, "/"+label) }
	for parent := filepath.Dir(path); slices.ContainsFunc(all, isAmbiguous); parent = filepath.Dir(parent) {
		if parent == filepath.Dir(parent) {
			return path
		}
		label = filepath.Base(parent) + "/" + label
	}
	return label
}

func formatRelativeTime(t time.Time) string {
	switch since := time.Since(t); {
	case t.IsZero():
		return ""
	case since < time.Minute:
		return "just now"
	case since < time.Hour:
		return fmt.Sprintf("%dm ago", since/time.Minute)
	case since < 24*time.Hour:
		return fmt.Sprintf("%dh ago", since/time.Hour)
	case since < 30*24*time.Hour:
		return fmt.Sprintf("%dd ago", since/(24*time.Hour))
	}
	return t.Local().Format(time.DateOnly)
}

// formatCompactNumber formats n to three significant digits, such as 1.25M.
func formatCompactNumber(n int64) string {
	value := float64(n)
	units := []string{"", "k", "M", "B", "T", "P", "E"}
	for value >= 999.5 {
		value = value / 1000
		units = units[1:]
	}
	return fmt.Sprintf("%.3g%s", value, units[0])
}
