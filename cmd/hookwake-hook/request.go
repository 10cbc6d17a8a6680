package main

import (
	"errors"
	"os"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/hookconfig"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/exchange"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/process"
	"github.com/hookwake/hookwake/events/source"
)

const (
	// answerPollInterval bounds the delay between an answer and the decision.
	answerPollInterval = 15 * time.Millisecond
	// statePollInterval is how often a waiting hook checks the dialog, the coding agent and the daemon.
	statePollInterval = 200 * time.Millisecond
	// maxShownInputSize keeps a request's file and its page small. A larger input can be approved only in the terminal.
	maxShownInputSize = 256 << 10
)

// pendingRequest is a permission request for which the hook waits. The zero value waits for nothing.
type pendingRequest struct {
	exchange.Request
	home           home.Dir
	dialogs        source.Dialogs
	payload        []byte
	transcriptPath string
	watcher        source.DialogWatcher
}

// prepareRemote publishes a permission request that can be answered remotely, and marks its event. It releases held
// requests when the user types a prompt.
func (p *pendingRequest) prepareRemote(dir home.Dir, adapter source.Source, payload []byte, event events.Event) error {
	if event.Kind != events.PermissionRequest && event.Kind != events.UserPromptSubmit {
		return nil
	}
	settings, err := hookconfig.LoadRemote(dir.Config())
	dialogs, hasDialogs := adapter.(source.Dialogs)
	if !settings.Enabled || !hasDialogs || !dialogs.RunsInTerminal(os.Getenv) {
		return err
	}
	agent := event.Capture.AgentProcess
	// With a listener, the prompt may be a remote one, and the mod reports keystrokes itself.
	if event.Kind == events.UserPromptSubmit && adapter.DecodeHook(payload).Prompt.StartsTurn() && !dir.Exchange().HasListener(agent) {
		return dir.Exchange().ReleaseHeldRequests(agent.PID)
	}
	if event.Kind != events.PermissionRequest {
		return nil
	}
	hook := adapter.DecodeHook(payload)
	held := dialogs.DefersDialog(hook)
	if held && !dir.Exchange().IsAway() {
		return nil
	}
	request := exchange.Request{
		Request: dialogs.DecodeRequest(event.Data), ID: exchange.NewID(), EventID: event.ID, Session: event.Session, Held: held,
		Location: event.Capture.Location, Hook: process.Identify(os.Getpid()), AgentProcess: agent, CreatedAt: event.Time,
	}
	if hook.Agent != "" {
		request.AgentType = hook.AgentType
	}
	request.Input = plain.Truncate(request.Input, maxShownInputSize, "…")
	request.Complete = event.Capture.TooLarge == 0 && request.Input == dialogs.DecodeRequest(payload).Input
	if err := dir.Exchange().CreateRequest(request); err != nil {
		return err
	}
	event.Capture.Remote = &events.RemoteWait{Held: held, Telegram: len(settings.TelegramUsers) > 0}
	*p = pendingRequest{
		Request: request, home: dir, dialogs: dialogs, payload: payload, transcriptPath: hook.TranscriptPath,
		watcher: source.DialogWatcher{RequestedAt: event.Time},
	}
	return nil
}

// waitForAnswer returns once the request is settled. It prints a decision only for a person's valid answer.
func (p *pendingRequest) waitForAnswer() error {
	files := p.home.Exchange()
	var checkedAt time.Time
	for {
		if answer := files.ReadAnswer(p.ID); answer != nil {
			return p.deliverAnswer(*answer)
		}
		if time.Since(checkedAt) >= statePollInterval {
			checkedAt = time.Now()
			if !files.HasRequest(p.ID) {
				return nil
			}
			if action := p.findEnd(); action != "" {
				if err := files.CloseRequest(p.ID, action); err != nil {
					return err
				}
			}
			_ = p.home.EnsureDaemonRunning() // handleHookEvent has already reported an error that persists
		}
		time.Sleep(answerPollInterval)
	}
}

// findEnd returns why the request can no longer be answered remotely, or "".
func (p *pendingRequest) findEnd() events.RemoteAction {
	now := time.Now()
	switch {
	case p.HasExpired(now):
		return events.RemoteExpired
	case p.AgentProcess.PID != 0 && process.HasExited(p.AgentProcess):
		return events.RemoteClosed
	case p.Held && !p.home.Exchange().IsAway():
		return events.RemoteReleased
	case !p.Held && p.watcher.Observe(p.dialogs.ReadDialogState(p.transcriptPath, p.AgentProcess.PID), now):
		return events.RemoteClosed
	}
	return ""
}

func (p *pendingRequest) deliverAnswer(answer exchange.Answer) error {
	if answer.By == "" {
		return nil
	}
	decision, err := p.Decide(answer)
	if err == nil && p.findEnd() == events.RemoteClosed {
		err = errors.New("it was answered in the terminal first")
	}
	if err == nil {
		_, err = os.Stdout.Write(p.dialogs.EncodeDecision(p.payload, decision))
	}
	var receipt exchange.Receipt
	if err != nil {
		receipt.Failure = err.Error()
	}
	return p.home.Exchange().WriteReceipt(p.ID, receipt)
}
