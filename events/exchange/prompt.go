package exchange

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/process"
)

const (
	promptFileName   = "prompt"
	claimFileName    = "claim"
	listenersDirName = "listeners"
)

// ErrNoListener occurs on sending a prompt to a session in which hookwake's mod does not run.
var ErrNoListener = errors.New("remote prompts are not available in this session, because hookwake's mod is not loaded there; " +
	"run `hookwake install`, and start the session again in a terminal")

// Prompt is a person's next prompt for a session.
type Prompt struct {
	ID           string         `json:"id"`
	Session      string         `json:"session"`
	AgentProcess events.Process `json:"agent_process"`
	Text         string         `json:"text"`
	By           string         `json:"by"`
	CreatedAt    time.Time      `json:"created_at"`
	// ChatID and Topic say where a failure is reported, for a prompt from Telegram.
	ChatID int64 `json:"chat_id,omitempty"`
	Topic  int   `json:"topic,omitempty"`
}

func (d Dir) promptPath(id, fileName string) string {
	return d.Path(promptsDirName, filepath.Base("/"+filepath.Clean("/"+id)), fileName)
}

func (d Dir) listenerPath(pid int) string { return d.Path(listenersDirName, strconv.Itoa(pid)) }

// RegisterListener records that a coding agent's process takes prompts, and drops the processes that have exited.
func (d Dir) RegisterListener(agent events.Process) error {
	if d.HasListener(agent) {
		return nil
	}
	for _, name := range d.listNames(listenersDirName) {
		path := d.Path(listenersDirName, name)
		if listener := ReadJSON[events.Process](path); listener != nil && process.HasExited(*listener) {
			_ = os.Remove(path) // another process may have removed it
		}
	}
	if err := os.MkdirAll(d.Path(listenersDirName), 0o700); err != nil {
		return err
	}
	return WriteJSON(d.listenerPath(agent.PID), agent)
}

// HasListener reports whether a coding agent's process runs and takes prompts.
func (d Dir) HasListener(agent events.Process) bool {
	listener := ReadJSON[events.Process](d.listenerPath(agent.PID))
	return listener != nil && *listener == agent && !process.HasExited(agent)
}

// QueuePrompt durably queues a prompt for its process. Queueing an id again has no effect.
func (d Dir) QueuePrompt(prompt Prompt) error {
	prompt.Text = strings.TrimSpace(prompt.Text)
	prompt.CreatedAt = time.Now().UTC()
	switch {
	case prompt.Text == "":
		return errors.New("a prompt needs text")
	case strings.HasPrefix(prompt.Text, "/"):
		return errors.New("a remote prompt cannot start with /; slash commands work only in the terminal")
	case !d.HasListener(prompt.AgentProcess):
		return ErrNoListener
	}
	path := d.promptPath(prompt.ID, promptFileName)
	if err := createEntry(path, prompt); err != nil {
		return err
	}
	if err := syncFile(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// ListPrompts returns the prompts that have not been recorded yet, the oldest first.
func (d Dir) ListPrompts() []Prompt {
	var prompts []Prompt
	for _, id := range d.listNames(promptsDirName) {
		if prompt := ReadJSON[Prompt](d.promptPath(id, promptFileName)); prompt != nil {
			prompts = append(prompts, *prompt)
		}
	}
	slices.SortFunc(prompts, func(a, b Prompt) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return prompts
}

// ClaimPrompt reports whether the caller is the first to take a prompt.
func (d Dir) ClaimPrompt(id string) bool {
	path := d.promptPath(id, claimFileName)
	return !fileExists(path) && createJSON(path, struct{}{}) == nil
}

// WritePromptReceipt says what became of a prompt, unless that is known already.
func (d Dir) WritePromptReceipt(id string, receipt Receipt) error {
	err := createJSON(d.promptPath(id, receiptFileName), receipt)
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// ReadPromptReceipt returns nil until a prompt has started a turn or has failed.
func (d Dir) ReadPromptReceipt(id string) *Receipt {
	return ReadJSON[Receipt](d.promptPath(id, receiptFileName))
}

// DeletePrompt deletes a prompt's files.
func (d Dir) DeletePrompt(id string) error { return deleteEntry(d.promptPath(id, promptFileName)) }
