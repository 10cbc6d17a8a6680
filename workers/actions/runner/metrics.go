package runner

import (
	"path/filepath"
	"time"

	"github.com/hookwake/hookwake/workers/actions/yamledit"
)

const metadataFile = "metadata.yaml"

func (p *changePlan) planMetrics() {
	if !p.requireRunDir() {
		return
	}
	path := filepath.Join(p.runDir, metadataFile)
	changed := p.editYAML(path, func(section yamledit.Node) {
		if nested := findFirstExisting(section.Key("loop"), section.Key("run")); nested.IsMap() {
			section = nested
		}
		section.Key("timestamp_end").Set(p.endTimestamp())
		if !p.Started.IsZero() {
			section.Key("duration_seconds").Set(yamledit.IntValue(int64(max(p.endTime().Sub(p.Started), 0) / time.Second)))
		}
		// Do not write the run's status field: the task action treats it as the agent's statement that the work is
		// done.
		section.Key("session_outcome").Set(yamledit.StringValue(string(p.Outcome)))
		tokens := section.Key("tokens")
		if tokens.Text() != "" {
			tokens.Set(yamledit.IntValue(p.Tokens.Total()))
			return
		}
		tokens.Key("input").Set(yamledit.IntValue(p.Tokens.Input))
		tokens.Key("output").Set(yamledit.IntValue(p.Tokens.Output))
		tokens.Key("cache_creation").Set(yamledit.IntValue(p.Tokens.CacheCreation))
		tokens.Key("cache_read").Set(yamledit.IntValue(p.Tokens.CacheRead))
		tokens.Key("total").Set(yamledit.IntValue(p.Tokens.Total()))
	})
	if changed {
		p.reportDone("wrote duration, tokens and outcome to %s", path)
	} else {
		p.reportSkipped("%s is up to date", path)
	}
}
