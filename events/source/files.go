package source

import (
	"io"
	"os"
	"syscall"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
)

// QueueParser is implemented by a Parser whose transcripts record a prompt when it is queued.
type QueueParser interface {
	// ListQueued returns the queued prompts for which later lines may still bring a record.
	ListQueued() []transcript.Entry
}

// SequentialParser is implemented by a Parser whose State is never nil, so that only a file's first chunk is worth
// parsing before the state is known.
type SequentialParser interface {
	AlwaysHasState()
}

// CompressedSuffix ends the name of a transcript that is compressed with Zstandard. Ingestion decompresses it, so an
// adapter sees only its lines.
const CompressedSuffix = ".zst"

// HeaderReader is implemented by a Source whose files state in their first line, and not in their path, whose they are.
type HeaderReader interface {
	// ReadHeader reads the first HeadSize bytes of a transcript.
	ReadHeader(head []byte) FileHeader
}

// FileHeader says which thread a transcript file holds. Agent is empty for the main thread.
type FileHeader struct{ Session, Agent, AgentType string }

// PathIdentifier is implemented by a Source whose records never name their session.
type PathIdentifier interface {
	// IdentifiesSessionByPath marks the Source: SessionFromPath decides, and the rest of a file need not be searched.
	IdentifiesSessionByPath()
}

// OutputSaver is implemented by a Source whose coding agent moves long tool outputs to files of their own.
type OutputSaver interface {
	// FindSavedOutputs returns the outputs that lines of a session's transcript refer to, in order. A file may be missing.
	FindSavedOutputs(session, transcriptPath string, lines []byte) []SavedOutput
	// EncodeSavedOutput returns a line that the Parser takes for the call's output, if it precedes the line that refers to it.
	EncodeSavedOutput(output SavedOutput, text string) []byte
}

// SavedOutput is a tool output in a file of its own.
type SavedOutput struct {
	LineOffset int // of the line that refers to it
	CallID     string
	Path       string
}

// TranscriptWriter is implemented by a Source whose coding agent can resume from files that are written from the log.
type TranscriptWriter interface {
	// LocateTranscript returns the path at which the coding agent has a session's transcript, or would look for it.
	LocateTranscript(session string, location events.SessionLocation, recordedPath string) (path string, exists bool, err error)
	// BuildFiles returns the files that one transcript file's lines in the log stand for, that file last.
	BuildFiles(mainPath string, file events.Chunk, lines []byte) []File
}

// File is a file to be written.
type File struct {
	Path    string
	Content []byte
}

// ReadHead returns the first HeadSize bytes of a file.
func ReadHead(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a pipe would block
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, HeadSize))
}
