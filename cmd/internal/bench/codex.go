package main

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events/source/codex/codextest"
)

// generateCodexHistory writes 100 transcripts of about 2 MB each.
func (b *benchmarkRunner) generateCodexHistory(env *testenv.Environment) {
	for i := range 100 {
		g := newTextGenerator(b.seed<<20 + uint64(i))
		startedAt := time.Now().Add(-time.Duration(24+g.IntN(600)) * time.Hour)
		instructions := `,"base_instructions":{"text":` + codextest.Quote(g.generateText(3000)) + "}"
		rollout := codextest.NewRollout(codextest.FormatThreadID(startedAt, i), fmt.Sprint("/home/dev/project", i%10), startedAt, instructions)
		rollout.AddMessage("developer", g.generateText(6000))
		for len(rollout.Lines) < 1_970_000 {
			g.addCodexTurn(rollout)
		}
		env.WriteFile(rollout.FormatPath(filepath.Join(env.UserHome, ".codex")), string(rollout.Lines))
	}
}

// addCodexTurn adds the calls of writeTranscript's turns, each after encrypted reasoning, which does not compress.
func (g textGenerator) addCodexTurn(rollout *codextest.Rollout) {
	rollout.AddPrompt(g.generateText(30))
	for i := range 6 {
		var reasoning []byte
		for range 64 + g.IntN(128) {
			reasoning = binary.LittleEndian.AppendUint64(reasoning, g.Uint64())
		}
		rollout.AddLine("response_item", `{"type":"reasoning","summary":[],"encrypted_content":"gAAAAA%s"}`, base64.URLEncoding.EncodeToString(reasoning))
		callID := "exec-" + testenv.NewID()
		if i%3 < 2 {
			rollout.AddCommand(callID, "go test ./...", g.generateText([]int{20, 60, 150, 400, 1200}[g.IntN(5)]), 0)
			continue
		}
		path := fmt.Sprintf("%s/f%d.txt", rollout.Dir, g.IntN(8))
		hunk := "@@ -1,2 +1,3 @@\n-" + strings.ReplaceAll(g.generateText(20), "\n", "\n-") + "\n+" + strings.ReplaceAll(g.generateText(30), "\n", "\n+") + "\n"
		rollout.AddPatch(callID, "*** Begin Patch\n*** Update File: "+path+"\n"+hunk+"*** End Patch",
			fmt.Sprintf(`{%q:{"type":"update","unified_diff":%s,"move_path":null}}`, path, codextest.Quote(hunk)))
	}
	rollout.AddReply(g.generateText(70))
}
