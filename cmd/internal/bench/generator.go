package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

// textGenerator generates text with Zipf-distributed word frequencies, like those of real sessions.
type textGenerator struct {
	*rand.Rand
	pool []string
}

// The words that searches look for.
const commonWord, absentWord = "handler", "xylophone"

func newTextGenerator(seed uint64) textGenerator {
	g := textGenerator{Rand: rand.New(rand.NewPCG(seed, 0))}
	words := strings.Fields("the a of to in handler queue worker stream event session context retry config parse test build index cache " +
		"token file path error value return func import struct channel lock commit branch merge review update server client request")
	zipf := rand.NewZipf(g.Rand, 1.01, 1, 3000)
	for range 20_000 {
		if rank := int(zipf.Uint64()); rank < len(words) {
			g.pool = append(g.pool, words[rank])
		} else {
			g.pool = append(g.pool, fmt.Sprint("sym", rank))
		}
	}
	return g
}

func (g textGenerator) generateText(count int) string {
	var text strings.Builder
	for i, word := range g.pool[g.IntN(len(g.pool)-count):][:count] {
		text.WriteString(word)
		text.WriteByte(" \n"[i%12/11])
	}
	return text.String()
}

// writeTranscript writes a transcript of about size bytes in the client's format: one line per content block, and each
// tool output twice. With size 0 it has one prompt and its reply.
func (g textGenerator) writeTranscript(session *testenv.Session, size int) error {
	if err := os.MkdirAll(filepath.Dir(session.TranscriptPath), 0o700); err != nil {
		return err
	}
	file, err := os.Create(session.TranscriptPath)
	if err != nil {
		return err
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	timestamp := time.Now().Add(-time.Duration(24+g.IntN(700))*time.Hour - time.Duration(size)*2*time.Millisecond)
	parent := "null"
	written := 0
	writeRecord := func(role, message, extra string) {
		id := fmt.Sprintf("%q", testenv.NewID())
		timestamp = timestamp.Add(2 * time.Second)
		n, _ := fmt.Fprintf(out, `{"parentUuid":%s,"isSidechain":false,"userType":"external","cwd":%q,"sessionId":%q,"version":"2.1.40","gitBranch":"main",`+
			`"type":%q,"message":{"role":%[4]q,%s},"uuid":%s,"timestamp":%q%s}`+"\n", parent, session.Dir, session.ID, role, message, id, timestamp.UTC().Format("2006-01-02T15:04:05.000Z"), extra)
		parent = id
		written += n
	}
	generateJSONString := func(count int) []byte {
		text, _ := json.Marshal(g.generateText(count))
		return text
	}
	writeReply := func(blocks ...string) {
		id := g.Uint64()
		input := 1 + g.Int64N(50)
		output := 20 + g.Int64N(900)
		session.TotalTokens.Input += input
		session.TotalTokens.Output += output
		for _, block := range blocks {
			writeRecord("assistant", fmt.Sprintf(`"model":"claude-sonnet-4-5-20250929","id":"msg_%024x","type":"message","content":[%s],"stop_reason":null,`+
				`"usage":{"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d}`,
				id, block, input, id%3000, id%120_000, output), fmt.Sprintf(`,"requestId":"req_%024x"`, id/3))
		}
	}
	if size == 0 {
		writeRecord("user", fmt.Sprintf(`"content":%s`, generateJSONString(30)), "")
		writeReply(fmt.Sprintf(`{"type":"text","text":%s}`, generateJSONString(40)))
	}
	for written < size {
		writeRecord("user", fmt.Sprintf(`"content":%s`, generateJSONString(30)), "")
		for _, tool := range []string{"Read", "Bash", "Read", "Edit", "Bash", "Edit"} {
			call := fmt.Sprintf("toolu_%024x", g.Uint64())
			path := fmt.Sprintf("%s/f%d.txt", session.Dir, g.IntN(8))
			input := map[string]string{"Read": fmt.Sprintf(`"file_path":%q`, path), "Bash": `"command":"go test ./..."`}[tool]
			if tool == "Edit" {
				input = fmt.Sprintf(`"file_path":%q,"old_string":%s,"new_string":%s`, path, generateJSONString(20), generateJSONString(30))
			}
			writeReply(fmt.Sprintf(`{"type":"text","text":%s}`, generateJSONString(40)), fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{%s}}`, call, tool, input))
			output := generateJSONString([]int{20, 60, 150, 400, 1200}[g.IntN(5)])
			writeRecord("user", fmt.Sprintf(`"content":[{"tool_use_id":%q,"type":"tool_result","content":%s}]`, call, output), fmt.Sprintf(`,"toolUseResult":{"stdout":%s,"stderr":""}`, output))
		}
		writeReply(fmt.Sprintf(`{"type":"text","text":"I decided to use bbolt over SQLite because it needs no cgo.\n%s}`, generateJSONString(60)[1:]))
	}
	return out.Flush()
}

// generateHistory writes transcripts of about 1 MB each into the environment, and returns the last session.
func (b *benchmarkRunner) generateHistory(env *testenv.Environment, sessions int) (session *testenv.Session) {
	for i := range sessions {
		session = env.NewSession(fmt.Sprint("/home/dev/project", i%10))
		env.RequireNoError(newTextGenerator(b.seed<<20+uint64(i)).writeTranscript(session, 985_000))
	}
	return session
}
