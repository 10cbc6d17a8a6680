package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/disk"
	"github.com/hookwake/hookwake/events/exchange"
	"github.com/hookwake/hookwake/notify/telegram"
)

const (
	// recoveryPollTimeout is used after an error, so that `doctor` soon learns that polling works again.
	recoveryPollTimeout = 3 * time.Second
	// maxHandledUpdates exceeds the 100 updates that Telegram can have delivered without a confirmation.
	maxHandledUpdates = 200
	// maxResponders bounds the calls in progress that acknowledge presses and respond to messages.
	maxResponders = 64

	handledFileName = "updates.json"
	pauseDirName    = "pause"
)

// PausePolling stops a home's poller until resume is called, so that the caller can read the bot's updates.
func PausePolling(ctx context.Context, files exchange.Dir) (resume func(), err error) {
	resume, err = disk.LockDirectory(ctx, files.Path(pauseDirName))
	if err == nil {
		_ = backoff.Sleep(ctx, 3*pollInterval) // the poller checks the lock at each pollInterval
	}
	return resume, err
}

// poller reads one bot's updates.
type poller struct {
	*Worker
	bot        *telegram.Bot
	identity   telegram.User
	responders sync.WaitGroup
	semaphore  chan struct{}
}

// PollUpdates applies the updates of paired users while the settings allow it. It returns when ctx ends.
func (w *Worker) PollUpdates(ctx context.Context) error {
	for {
		if settings := w.Settings(); w.shouldPoll(settings) {
			w.pollWhileUnchanged(ctx, settings)
			w.ReportError(PollerComponent, nil)
		}
		if err := w.waitForNextPoll(ctx); err != nil {
			return err
		}
	}
}

func (w *Worker) shouldPoll(settings Settings) bool {
	return settings.UsesTelegram() && !disk.IsDirectoryLocked(w.Files.Path(pauseDirName))
}

func (w *Worker) pollWhileUnchanged(ctx context.Context, settings Settings) {
	p := &poller{Worker: w, bot: w.getBot(settings), semaphore: make(chan struct{}, maxResponders)}
	defer p.responders.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.responders.Go(func() {
		defer cancel()
		for backoff.Sleep(ctx, pollInterval) == nil {
			if current := w.Settings(); !w.shouldPoll(current) || current.Telegram != settings.Telegram {
				return
			}
		}
	})
	var offset int64
	for failureCount := 0; ctx.Err() == nil; {
		pollTimeout := telegram.LongPollTimeout
		if failureCount > 0 {
			pollTimeout = recoveryPollTimeout
		}
		var err error
		offset, err = p.pollOnce(ctx, offset, pollTimeout)
		if ctx.Err() != nil {
			return
		}
		w.ReportError(PollerComponent, err)
		if err == nil {
			failureCount = 0
			continue
		}
		failureCount++
		_ = backoff.Sleep(ctx, computeRetryDelay(err, failureCount))
	}
}

// pollOnce returns the offset that confirms what it has applied and stored. After an empty poll that is 0, since
// Telegram can later restart its ids at a lower number.
func (p *poller) pollOnce(ctx context.Context, offset int64, pollTimeout time.Duration) (int64, error) {
	var err error
	if p.identity.ID == 0 {
		p.identity, err = p.bot.GetIdentity(ctx)
	}
	if err != nil {
		return offset, err
	}
	startedAt := time.Now()
	updates, err := p.bot.GetUpdates(ctx, offset, pollTimeout)
	if err != nil {
		return offset, err
	}
	if len(updates) == 0 {
		return 0, backoff.Sleep(ctx, pollInterval/10-time.Since(startedAt)) // in case the server does not hold a poll
	}
	for _, update := range updates {
		if err := p.applyOnce(ctx, update); err != nil {
			return offset, fmt.Errorf("storing an update: %w", err)
		}
		offset = update.ID + 1
	}
	return offset, nil
}

// applyOnce applies an update unless an earlier process did, and was killed before it could confirm it.
func (p *poller) applyOnce(ctx context.Context, update telegram.Update) error {
	if !slices.Contains(p.Settings().Users, update.From.ID) || update.From.ID == 0 {
		p.acknowledgePress(ctx, update, "You are not paired with this hookwake.")
		return nil
	}
	path := p.Files.Path(handledFileName)
	var handledKeys []string
	if saved := exchange.ReadJSON[[]string](path); saved != nil {
		handledKeys = *saved
	}
	key := fmt.Sprintf("%d-%d-%d-%s", p.identity.ID, update.ID, update.Message.ID, update.PressID)
	if slices.Contains(handledKeys, key) {
		return nil
	}
	if err := p.applyUpdate(ctx, update, key); err != nil {
		return err
	}
	if err := os.MkdirAll(p.Files.Path(), 0o700); err != nil {
		return err
	}
	return exchange.WriteJSON(path, append(handledKeys[max(0, len(handledKeys)-maxHandledUpdates+1):], key))
}

// applyUpdate returns an error only if the update's effect could not be stored. A refusal is told to its sender.
func (p *poller) applyUpdate(ctx context.Context, update telegram.Update, key string) error {
	if update.PressID == "" {
		return p.applyMessage(ctx, update, key)
	}
	toast, err := p.applyPress(update)
	if isStorageError(err) {
		return err
	}
	if err != nil {
		toast = "Not sent: " + err.Error() + "."
	}
	p.acknowledgePress(ctx, update, toast)
	return nil
}

func isStorageError(err error) bool {
	return errors.As(err, new(*os.PathError)) || errors.As(err, new(*os.LinkError))
}

func (p *poller) acknowledgePress(ctx context.Context, update telegram.Update, toast string) {
	if update.PressID != "" {
		p.respond(func() { _ = p.bot.AcknowledgePress(ctx, update.PressID, toast) }) // it fails for an old press
	}
}

// respond runs a call to Telegram beside the poll, so that a slow call delays no later press.
func (p *poller) respond(call func()) {
	select {
	case p.semaphore <- struct{}{}:
		p.responders.Go(func() {
			defer func() { <-p.semaphore }()
			call()
		})
	default:
	}
}
