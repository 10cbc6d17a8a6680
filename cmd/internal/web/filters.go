package web

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/store"
)

const maxDays = 36500

// filters are the project and period fields that the Sessions, Usage and Search pages share.
type filters struct {
	FormID   string // of the form that submits the fields
	Project  string
	Projects []projectOption
	Period   store.Period
	Presets  []periodPreset
}

type projectOption struct {
	Path, Label string
	Value       string // for the project field: the name, or the path if the name is ambiguous
}

// periodPreset is a link to a common period.
type periodPreset struct {
	Label, URL string
	IsCurrent  bool
}

// parseFilters reads the project, since and until parameters as the CLI reads its flags of those names. defaultSince
// applies if the request has no period parameter.
func (request *requestContext) parseFilters(ctx context.Context, formID, defaultSince string) (filters, error) {
	since := strings.TrimSpace(request.form.Get("since"))
	until := strings.TrimSpace(request.form.Get("until"))
	if days := min(request.parseIntField("days", 0), maxDays); days > 0 && since == "" {
		since = fmt.Sprint(days, "d")
	}
	if !request.hasPeriod() {
		since = defaultSince
	}
	if request.formErr != nil {
		return filters{}, request.formErr
	}
	now := time.Now()
	period, err := parsePeriod(since, until, now)
	if err != nil {
		return filters{}, badRequestError{err}
	}
	paths, err := request.store.ListProjects(ctx)
	if err != nil {
		return filters{}, err
	}
	project := strings.TrimSpace(request.form.Get("project"))
	if project != "/" {
		project = strings.TrimSuffix(project, "/")
	}
	return filters{
		FormID: formID, Project: project, Projects: buildProjectOptions(paths),
		Period: period, Presets: buildPresets(request.form, since, until, now),
	}, nil
}

func (request *requestContext) hasPeriod() bool {
	return request.form.Has("since") || request.form.Has("until") || request.form.Has("days")
}

func parsePeriod(since, until string, now time.Time) (period store.Period, err error) {
	if since != "" {
		period.Since, err = display.ParseTime(since, now)
		if err != nil {
			return period, fmt.Errorf("since must be a date, not %q: %w", since, err)
		}
	}
	if until == "" {
		return period, nil
	}
	period.Until, err = display.ParseEndTime(until, now)
	if err != nil {
		return period, fmt.Errorf("until must be a date, not %q: %w", until, err)
	}
	if !period.Until.After(period.Since) {
		return period, fmt.Errorf("the period is empty: since (%s) must be before until (%s)", since, until)
	}
	return period, nil
}

func buildProjectOptions(paths []string) []projectOption {
	pathsByName := map[string][]string{}
	for _, path := range paths {
		name := getProjectName(path)
		pathsByName[name] = append(pathsByName[name], path)
	}
	options := make([]projectOption, len(paths))
	for i, path := range paths {
		namesakes := pathsByName[getProjectName(path)]
		options[i] = projectOption{Path: path, Label: getProjectLabel(path, namesakes), Value: path}
		if len(namesakes) == 1 {
			options[i].Value = options[i].Label
		}
	}
	return options
}

func buildPresets(form url.Values, since, until string, now time.Time) (presets []periodPreset) {
	monday := now.AddDate(0, 0, -(int(now.Weekday())+6)%7)
	for _, preset := range []struct{ label, since, until, days string }{
		{label: "today", since: "today"},
		{label: "7 days", since: "7d"},
		{label: "last week", since: monday.AddDate(0, 0, -7).Format(time.DateOnly), until: monday.AddDate(0, 0, -1).Format(time.DateOnly)},
		{label: "30 days", since: "30d"},
		{label: "90 days", since: "90d"},
		{label: "all", days: "0"},
	} {
		presets = append(presets, periodPreset{
			Label: preset.label, IsCurrent: preset.since == since && preset.until == until,
			URL: buildURL("", form, "since", preset.since, "until", preset.until, "days", preset.days, "limit", ""),
		})
	}
	return presets
}

// FirstDay returns the date on which the period starts, or "" if its start is open.
func (f filters) FirstDay() string {
	if f.Period.Since.IsZero() {
		return ""
	}
	return f.Period.Since.Local().Format(time.DateOnly)
}

// LastDay returns the last date that the period includes, or "" if its end is open.
func (f filters) LastDay() string {
	if f.Period.Until.IsZero() {
		return ""
	}
	return f.Period.Until.Add(-time.Nanosecond).Local().Format(time.DateOnly)
}

// FormatPeriod names the period. A bound has its time of day unless that is midnight.
func (f filters) FormatPeriod() string {
	formatBound := func(bound time.Time, day string) string {
		if bound.Local().Format(time.TimeOnly) == "00:00:00" {
			return day
		}
		return display.FormatTime(bound)
	}
	first := formatBound(f.Period.Since, f.FirstDay())
	last := formatBound(f.Period.Until, f.LastDay())
	switch {
	case first == "" && last == "":
		return "at any time"
	case last == "":
		return "since " + first
	case first == "":
		return "up to " + last
	case first == last:
		return "on " + first
	}
	return "from " + first + " to " + last
}
