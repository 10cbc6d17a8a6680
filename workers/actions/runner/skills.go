package runner

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/actions/yamledit"
)

func (p *changePlan) planSkills() {
	uses := map[string]int{}
	for _, name := range p.Skills {
		name = sanitizeLine(name)
		if name != "" {
			uses[name]++
		}
	}
	if len(uses) == 0 {
		p.reportSkipped("the session used none")
		return
	}
	path, err := p.workspace.SkillUsagePath()
	if !p.checkPrecondition(err) {
		return
	}
	var added int64
	p.editYAML(path, func(root yamledit.Node) {
		usageLog := findFirstExisting(root.Key("usage_log"), root.Key("usage_history"), root.Key("usages"))
		for _, name := range slices.Sorted(maps.Keys(uses)) {
			// Use the larger count: the ledger may have been lost, or the file's log truncated.
			loggedUses := len(slices.DeleteFunc(usageLog.Items(), func(entry yamledit.Node) bool {
				return entry.Key("session_id").Text() != p.Session || entry.Key("skill").Text() != name
			}))
			newUses := uses[name] - max(loggedUses, p.ledger.SkillCounts[name])
			if newUses <= 0 {
				continue
			}
			p.ledger.SkillCounts[name] = uses[name]
			added += int64(newUses)
			entry := append([]yamledit.Field{yamledit.NewField("timestamp", p.endTimestamp())},
				buildTextFields("task_id", p.claim.id, "skill", name, "result", p.skillResult(), "session_id", p.Session)...)
			usageLog.Append(slices.Repeat([]yamledit.Value{yamledit.MapValue(entry...)}, newUses)...)
			p.updateSkillCounters(path, root.Key("skills"), name, int64(newUses))
		}
		if added > 0 {
			root.Key("metadata", "last_updated").Set(p.endTimestamp())
			if total := root.Key("metadata", "total_invocations"); total.Exists() {
				p.incrementCounter(path, total, added)
			} else {
				total.Set(yamledit.IntValue(int64(len(usageLog.Items()))))
			}
		}
	})
	if added == 0 {
		p.reportSkipped("every use is already recorded")
	} else {
		p.reportDone("recorded %s in %s", formatCount(int(added), "use"), path)
	}
}

func (p *changePlan) skillResult() string {
	switch {
	case p.claim.isDone() || p.claim.id == "" && p.Outcome == events.Done:
		return "success"
	case p.Outcome == events.Failed:
		return "failure"
	case p.Outcome == events.Lost || p.Outcome == "":
		return "unknown"
	}
	return "partial"
}

// updateSkillCounters updates one skill's counters, which are in a list or in a map by name.
func (p *changePlan) updateSkillCounters(path string, skills yamledit.Node, name string, uses int64) {
	skill := skills.Key(name)
	if !skills.IsMap() {
		hasName := func(entry yamledit.Node) bool { return entry.Key("name").Text() == name }
		if !slices.ContainsFunc(skills.Items(), hasName) {
			skills.Append(yamledit.MapValue(buildTextFields("name", name)...))
		}
		index := slices.IndexFunc(skills.Items(), hasName)
		if index < 0 {
			return // the edit failed, and editYAML reports the error
		}
		skill = skills.Items()[index]
	}
	p.incrementCounter(path, skill.Key("usage_count"), uses)
	for _, result := range []string{"success", "failure"} {
		if counter := skill.Key(result + "_count"); result == p.skillResult() {
			p.incrementCounter(path, counter, uses)
		} else if !counter.Exists() {
			counter.Set(yamledit.IntValue(0))
		}
	}
	if skill.Key("first_used").Text() == "" {
		skill.Key("first_used").Set(p.endTimestamp())
	}
	if last, _ := parseTime(skill.Key("last_used").Text()); last.Before(p.endTime()) {
		skill.Key("last_used").Set(p.endTimestamp())
	}
}

func (p *changePlan) incrementCounter(path string, counter yamledit.Node, increment int64) {
	value, err := strconv.ParseInt(counter.Text(), 10, 64)
	if err != nil && counter.Text() != "" {
		p.checkPrecondition(fmt.Errorf("%s: line %d: the counter is not a whole number", path, counter.Line()))
		return
	}
	counter.Set(yamledit.IntValue(value + increment))
}
