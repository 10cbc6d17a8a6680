package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/exchange"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/process"
	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/notify/telegram"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/internal/heading"
)

const (
	// maxMessageAge drops text that Telegram kept while the machine was off, since its session has moved on.
	maxMessageAge = 10 * time.Minute
	// claimTimeout is how long a prompt waits for the session's mod, which retries at least once a minute.
	claimTimeout = 90 * time.Second
)

// applyMessage applies a paired user's text: a command, an answer to a request, or a prompt.
func (p *poller) applyMessage(ctx context.Context, update telegram.Update, key string) error {
	notice, err := p.routeMessage(ctx, update, key)
	if isStorageError(err) {
		return err
	}
	if err != nil {
		notice = notify.Message{Title: "Not sent", Fields: []notify.Field{{Label: "Reason", Value: err.Error()}}}
	}
	if notice.Title != "" {
		notice.To = update.Route
		p.respond(func() { p.sendNotice(ctx, notice) })
	}
	return nil
}

// routeMessage returns the response to send, which is empty if none is needed.
func (p *poller) routeMessage(ctx context.Context, update telegram.Update, key string) (notify.Message, error) {
	text := strings.TrimSpace(update.Text)
	firstWord, _, _ := strings.Cut(text, " ")
	isOld := time.Since(update.SentAt) > maxMessageAge
	isReplyToBot := update.ReplyTo != nil && update.ReplyTo.AuthorID == p.identity.ID
	isPrivateChat := update.Route.ChatID == update.From.ID
	switch {
	case strings.EqualFold(firstWord, "/sessions"), strings.EqualFold(firstWord, "/sessions@"+p.identity.Username):
		return p.listSessions(ctx)
	case !isReplyToBot && (isOld || !isPrivateChat):
		return notify.Message{}, nil
	case !isReplyToBot:
		return notify.Message{Title: "Reply to an alert to send its session a prompt", Command: "/sessions"}, nil
	case isOld:
		return notify.Message{}, fmt.Errorf("the message is more than %.0f minutes old; send it again if it still applies", maxMessageAge.Minutes())
	case text == "":
		return notify.Message{}, errors.New("only text can be sent to a session")
	}
	if request := p.findRepliedRequest(*update.ReplyTo); request != nil {
		return notify.Message{}, p.applyReply(*request, text, describeSender(update.From))
	}
	return p.queuePrompt(ctx, update, events.DeriveID(key))
}

// queuePrompt takes the session from the text that was replied to, which Telegram supplies. A mapping in the log could
// be forged on a shared broker.
func (p *poller) queuePrompt(ctx context.Context, update telegram.Update, promptID string) (notify.Message, error) {
	shortID := heading.ParseSession(update.ReplyTo.Text)
	if shortID == "" {
		return notify.Message{}, errors.New("that message is not about one session; reply to one of the session's alerts")
	}
	client := store.Client{Conn: p.Log.Conn}
	live, err := client.ListSessions(ctx, store.SessionFilter{Live: true})
	if err != nil {
		return notify.Message{}, err
	}
	live = slices.DeleteFunc(live, func(s store.Session) bool { return plain.ShortID(s.ID) != shortID })
	switch {
	case len(live) == 0:
		return notify.Message{}, fmt.Errorf("session %s has ended", shortID)
	case len(live) > 1:
		return notify.Message{}, fmt.Errorf("%d live sessions have ids that start with %s", len(live), shortID)
	case live[0].Host != p.Log.Host:
		return notify.Message{}, fmt.Errorf("session %s runs on %s, which needs a bot of its own", shortID, live[0].Hostname)
	}
	session, err := client.GetSession(ctx, live[0].ID)
	if err != nil {
		return notify.Message{}, err
	}
	notice := notify.Message{Title: "Prompt queued", Fields: heading.ListFields(session.Session, p.Settings().OmitText)}
	if session.State != store.Idle {
		notice.Title = "Prompt queued until the current turn ends"
	}
	notice.Title = heading.FormatTitle(notice.Title, session.Project)
	return notice, p.Files.QueuePrompt(exchange.Prompt{
		ID: promptID, Session: session.ID, AgentProcess: session.AgentProcess, Text: update.Text, By: describeSender(update.From),
		ChatID: update.Route.ChatID, Topic: update.Route.Topic,
	})
}

// listSessions lists the live sessions, first those that wait.
func (p *poller) listSessions(ctx context.Context) (notify.Message, error) {
	const maxTextLength = 100
	live, err := store.Client{Conn: p.Log.Conn}.ListSessions(ctx, store.SessionFilter{Live: true})
	stateOrder := []store.State{store.Waiting, store.Idle, store.Working}
	slices.SortStableFunc(live, func(a, b store.Session) int {
		return slices.Index(stateOrder, a.State) - slices.Index(stateOrder, b.State)
	})
	settings := p.Settings()
	var message notify.Message
	waitingCount := 0
	for _, s := range live {
		line := heading.FormatTitle(plain.ShortID(s.ID)+" "+string(s.State), s.Project)
		if _, muted := settings.LookupProject(s.Project); !muted && !settings.OmitText {
			line = strings.TrimSuffix(line+" · "+s.Title+" · "+plain.TruncateLine(s.PendingQuestion, maxTextLength), " · ")
		}
		message.Lines = append(message.Lines, strings.TrimSuffix(line, " · "))
		if s.State == store.Waiting {
			waitingCount++
		}
	}
	message.Title = fmt.Sprintf("%s, %d waiting", plain.FormatCount(len(live), "live session"), waitingCount)
	return message, err
}

// trackPrompt waits until a prompt has started its turn or has failed, and then records and deletes it.
func (w *Worker) trackPrompt(ctx context.Context, prompt exchange.Prompt) {
	receipt := w.Files.ReadPromptReceipt(prompt.ID)
	if receipt == nil {
		failure := ""
		if process.HasExited(prompt.AgentProcess) {
			failure = "the session ended first"
		} else if time.Since(prompt.CreatedAt) > claimTimeout && w.Files.ClaimPrompt(prompt.ID) {
			failure = "the session's mod did not take it"
		}
		if failure != "" {
			w.ReportError("remote prompt", w.Files.WritePromptReceipt(prompt.ID, exchange.Receipt{Failure: failure}))
		}
		return
	}
	answer := events.Answer{CauseID: prompt.ID, Action: events.RemotePrompted, By: prompt.By, Text: prompt.Text, Failure: receipt.Failure}
	err := w.recordAnswer(ctx, prompt.Session, answer, prompt.CreatedAt)
	if err == nil {
		err = w.Files.DeletePrompt(prompt.ID)
	}
	w.ReportError("remote prompt", err)
	if err != nil {
		_ = backoff.Sleep(ctx, disabledPollInterval)
		return
	}
	if receipt.Failure != "" && prompt.ChatID != 0 {
		fields := append(heading.ListFields(store.Session{ID: prompt.Session}, true), notify.Field{Label: "Reason", Value: receipt.Failure})
		w.sendNotice(ctx, notify.Message{Title: "Prompt not sent", Fields: fields, To: notify.Route{ChatID: prompt.ChatID, Topic: prompt.Topic}})
	}
}
