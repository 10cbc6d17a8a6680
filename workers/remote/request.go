package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/exchange"
	"github.com/hookwake/hookwake/events/process"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/notify/telegram"
	"github.com/hookwake/hookwake/store"
)

const (
	// projectionTimeout is how long a request waits to appear in the projection, which has the guard's reason.
	projectionTimeout = 3 * time.Second
	// outcomeTimeout is how long a settled request is kept if its outcome cannot be learned or shown.
	outcomeTimeout = 24 * time.Hour

	deliveryFileName = "delivery"
	draftFileName    = "draft"
)

// delivery is what has been sent to Telegram for a request.
type delivery struct {
	ChatID     int64 `json:"chat_id"`
	MessageIDs []int `json:"message_ids"` // of the parts so far; the last part has the buttons
	Sent       bool  `json:"sent"`        // every part
	// Unconfirmed is set if Telegram may have accepted a part whose id is not known.
	Unconfirmed bool `json:"unconfirmed"`
	CanAllow    bool `json:"can_allow"`
}

func (w *Worker) readDelivery(requestID string) delivery {
	return *cmp.Or(exchange.ReadJSON[delivery](w.Files.RequestPath(requestID, deliveryFileName)), &delivery{})
}

// requestTracker follows one request. What it must remember across a restart is in the request's files.
type requestTracker struct {
	*Worker
	request  exchange.Request
	delivery delivery
	session  store.Detail  // as last read
	state    store.Request // zero until the projection has the request

	recorded     events.Answer
	shown        view
	failureCount int
	retryAt      time.Time
}

func (w *Worker) trackRequest(ctx context.Context, id string) {
	request := w.Files.ReadRequest(id)
	if request == nil {
		return
	}
	t := &requestTracker{Worker: w, request: *request, delivery: w.readDelivery(id)}
	t.session.Session = store.Session{ID: request.Session, Project: request.Location.Project, Branch: request.Location.Branch, Hostname: request.Location.Hostname}
	for w.Files.HasRequest(id) && ctx.Err() == nil {
		if err := t.advance(ctx); err != nil && ctx.Err() == nil && w.Files.HasRequest(id) {
			t.reportFailure(err)
		}
		_ = backoff.Sleep(ctx, pollInterval)
	}
	if t.failureCount > 0 {
		w.ReportError(requestComponent, nil)
	}
}

func (t *requestTracker) reportFailure(err error) {
	t.failureCount++
	t.retryAt = time.Now().Add(computeRetryDelay(err, t.failureCount))
	t.ReportError(requestComponent, err)
}

// advance takes the next step for the request, and deletes it after the last.
func (t *requestTracker) advance(ctx context.Context) error {
	settings := t.Settings()
	if session, err := (store.Client{Conn: t.Log.Conn}).GetSession(ctx, t.request.Session); err == nil {
		t.session = session
		t.state = session.Activity.FindRequest(t.request.EventID)
	}
	hookExited := process.HasExited(t.request.Hook) // before its files are read, so that they are complete
	answer := t.Files.ReadAnswer(t.request.ID)
	switch {
	case answer != nil:
		return t.reportOutcome(ctx, settings, *answer, hookExited)
	case t.request.HasExpired(time.Now()):
		return t.Files.CloseRequest(t.request.ID, events.RemoteExpired)
	case hookExited, t.state.State != "" && t.state.State != store.RequestOpen:
		return t.Files.CloseRequest(t.request.ID, events.RemoteClosed)
	case !settings.Enabled:
		return t.Files.CloseRequest(t.request.ID, events.RemoteReleased)
	case t.delivery.Sent:
		return t.editMessage(ctx, settings, "")
	case t.isDue(settings):
		return t.sendMessages(ctx, settings)
	}
	return nil
}

func (t *requestTracker) isDue(settings Settings) bool {
	route, muted := settings.LookupProject(t.request.Location.Project)
	hasChat := cmp.Or(route.ChatID, settings.Telegram.ChatID) != 0
	age := time.Since(t.request.CreatedAt)
	isDescribed := t.state.State != "" || age > projectionTimeout
	isUnanswered := age >= source.NotificationDelay || t.state.NotificationID != "" || t.Files.IsAway()
	return settings.UsesTelegram() && hasChat && !muted && isDescribed && isUnanswered && time.Now().After(t.retryAt)
}

// sendMessages sends the parts that are missing. A press can arrive before a part's id is known, or the daemon can be
// killed then, so each attempt is saved first.
func (t *requestTracker) sendMessages(ctx context.Context, settings Settings) error {
	path := t.Files.RequestPath(t.request.ID, deliveryFileName)
	parts := t.composeParts(settings)
	t.delivery.CanAllow = canAllow(t.request, settings, parts)
	t.delivery.ChatID = cmp.Or(t.delivery.ChatID, parts[0].To.ChatID, settings.Telegram.ChatID)
	for !t.delivery.Sent {
		index := min(len(t.delivery.MessageIDs), len(parts)-1)
		part := view{message: parts[index]}
		isLast := index == len(parts)-1
		if isLast {
			part = t.composeView(settings, "")
		}
		wasUnconfirmed := t.delivery.Unconfirmed
		t.delivery.Unconfirmed = true
		if err := exchange.WriteJSON(path, t.delivery); err != nil {
			return err
		}
		sent, err := t.getBot(settings).Send(ctx, part.message, part.buttons)
		if err != nil {
			return fmt.Errorf("sending a request to Telegram: %w", err)
		}
		t.shown = part
		t.delivery.ChatID = sent.ChatID
		t.delivery.MessageIDs = append(t.delivery.MessageIDs, sent.ID)
		t.delivery.Unconfirmed = wasUnconfirmed
		t.delivery.Sent = isLast
	}
	t.clearFailure()
	return exchange.WriteJSON(path, t.delivery)
}

func (t *requestTracker) clearFailure() {
	if t.failureCount > 0 {
		t.failureCount = 0
		t.ReportError(requestComponent, nil)
	}
}

// editMessage makes the message show the choices so far, or the outcome in place of the buttons.
func (t *requestTracker) editMessage(ctx context.Context, settings Settings, outcome string) error {
	current := t.composeView(settings, outcome)
	if reflect.DeepEqual(current, t.shown) || time.Now().Before(t.retryAt) {
		return nil
	}
	ref := telegram.MessageRef{ChatID: t.delivery.ChatID, ID: t.delivery.MessageIDs[len(t.delivery.MessageIDs)-1]}
	err := t.getBot(settings).Edit(ctx, ref, current.message, current.buttons)
	if err != nil && !isPermanent(err) { // a deleted message cannot be edited, and needs no outcome
		return fmt.Errorf("updating a request on Telegram: %w", err)
	}
	t.shown = current
	t.clearFailure()
	return nil
}

// reportOutcome records a settled request and shows its outcome, again whenever the call's events add to it.
func (t *requestTracker) reportOutcome(ctx context.Context, settings Settings, answer exchange.Answer, hookExited bool) error {
	receipt := t.Files.ReadReceipt(t.request.ID)
	if !hookExited && receipt == nil && answer.By != "" {
		return nil
	}
	result := judgeOutcome(t.request, answer, receipt, t.state.State)
	// A request that was answered in the terminal before anyone else saw it is an ordinary prompt.
	isRemote := answer.By != "" || t.delivery.Sent || t.request.Held
	var recordErr, editErr error
	if isRemote && result.Answer != t.recorded {
		recordErr = t.recordAnswer(ctx, t.request.Session, result.Answer, answer.Time)
	}
	if recordErr == nil {
		t.recorded = result.Answer
	}
	if t.delivery.Sent {
		editErr = t.editMessage(ctx, settings, result.text)
	}
	if err := errors.Join(recordErr, editErr); err != nil {
		return err
	}
	isShown := !t.delivery.Sent || t.shown.outcome == result.text
	// The projection drops the oldest requests of a session that has many.
	isDropped := t.state.State == "" && time.Since(answer.Time) > cleanupInterval
	if (result.final || isDropped) && isShown || time.Since(answer.Time) > outcomeTimeout {
		return t.Files.DeleteRequest(t.request.ID)
	}
	return nil
}
