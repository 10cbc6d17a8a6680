// Package source defines the adapter through which hookwake reads a coding agent's hooks and transcripts.
//
// The log keeps raw payloads and transcript lines. An adapter normalizes them on reading, so a fix to an adapter needs
// only a rebuild of the projection. Package registry lists the adapters.
package source

import (
	"iter"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/events/transcript/replay"
)

// Source is the adapter for one coding agent. Its methods accept any input: what they do not recognize is ignored.
type Source interface {
	// Name identifies the source in events, flags and JSON, such as "claude-code".
	Name() string
	// Title is the coding agent's name in text for users, such as "Claude Code".
	Title() string
	HookProtocol
	MCPClient
	Transcripts
	// ResumeCommand returns the shell command that resumes a session, when run in the session's directory.
	ResumeCommand(session string) string
}

// HookProtocol is what the coding agent sends to a hook process, and what it accepts in return.
type HookProtocol interface {
	// RecognizeHook reports whether a payload can be this coding agent's. It decides for a hook that names no source.
	RecognizeHook(payload string, getenv func(string) string) bool
	// TranslateHook returns a payload in the shape and with the names of the public hooks API, once for each call that
	// the guard must check, such as each file of a patch. It returns at least one, and accepts a truncated payload.
	TranslateHook(payload string) []string
	// DecodeHook normalizes a payload. The result may share memory with payload.
	DecodeHook(payload []byte) HookEvent
	// SummarizeHook returns the payload's most telling text, for a one-line listing.
	SummarizeHook(payload []byte) string
	// EncodeProbe returns a payload of the kind events.Probe that contains nonce.
	EncodeProbe(nonce string) []byte
	// EncodeResponse returns what the hook prints for an event, which has the name that TranslateHook gave it.
	EncodeResponse(eventName string, response Response) []byte
	// ReadEnvironment returns what the coding agent tells a hook process through its variables.
	ReadEnvironment(getenv func(string) string) Environment
	// FindWrittenPath returns the file that a call changes, as its JSON input names it, or "" if it changes none.
	// The arguments are those of a translated payload. The hook uses it instead of DecodeHook, which would decode the file's content.
	FindWrittenPath(tool, input string) string
}

// Transcripts finds and parses transcript files.
type Transcripts interface {
	// ListHistoryDirs returns the directories under which the coding agent keeps this user's transcripts.
	ListHistoryDirs() []string
	// IsTranscriptPath reports whether a file of that name can be a transcript.
	IsTranscriptPath(path string) bool
	// RecognizeTranscript reports whether a file can be this coding agent's, from its first HeadSize bytes.
	RecognizeTranscript(head []byte) bool
	// DescribeFile returns the fields that every chunk of a transcript file has.
	DescribeFile(path string) events.Chunk
	// SessionFromPath returns the session of a transcript file whose records name none.
	SessionFromPath(path string) string
	// SearchTranscript returns the path of a session's transcript that is not at reportedPath, or "".
	SearchTranscript(session, reportedPath string) string
	// ListSubagentFiles returns the transcripts of the subagents of the session whose own transcript is at mainPath.
	ListSubagentFiles(session, mainPath string) []string
	// NewParser returns a parser that continues from the State of the previous chunk's parser, or from nil.
	NewParser(state []byte) Parser
	// ParseTail yields the records of a file's last lines, the last first.
	ParseTail(lines []byte, options TailOptions) iter.Seq[transcript.Record]
}

// HeadSize is how much of a file identifies its format.
const HeadSize = 4 << 10

// TailOptions configure Transcripts.ParseTail.
type TailOptions struct {
	// OmitToolOutput allows a tool result to have only its Kind, which saves decoding most of a transcript.
	OmitToolOutput bool
}

// Parser reads consecutive lines of one transcript file.
//
// A later line may repeat an earlier message to update it. The projection keeps one entry for each Record.UUID and
// index, one call and one result for each Entry.CallID, and the largest usage for each message id.
type Parser interface {
	// ParseLine returns an empty record for a line that is not one. The record's strings may share memory with line,
	// which must not change afterwards.
	ParseLine(line []byte) transcript.Record
	// State is what the parser of the next chunk needs. While it is nil, chunks are parsed in parallel.
	State() []byte
}

// Replayer is implemented by a Source whose transcripts allow rebuilding the messages that were sent to the model.
type Replayer interface {
	// ReadThread reads the main thread, or with an agent id that subagent's, from a transcript's lines.
	ReadThread(lines []byte, agent string) replay.Thread
	// ReplayHooks builds the context of a thread that has no transcript.
	ReplayHooks(hookEvents []events.Event, agent string) (replay.Context, error)
}
