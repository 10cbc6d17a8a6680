package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/notify"
)

// GetIdentity checks the token and returns the bot's account.
func (b *Bot) GetIdentity(ctx context.Context) (User, error) {
	result, err := b.callMethod(ctx, "getMe", nil, b.timeout)
	if err != nil {
		return User{}, err
	}
	var me User
	if err := json.Unmarshal(result, &me); err != nil || me.Username == "" {
		return User{}, &notify.PermanentError{Reason: "the Telegram server did not name the bot", Advice: adviceAPIURL}
	}
	return me, nil
}

// WaitForCode waits for a message that has code as one of its words, and returns it. In a group a bot receives only
// commands, so ask the user for "/start@BOT CODE". Transient errors are retried until ctx is cancelled.
func (b *Bot) WaitForCode(ctx context.Context, code string) (Update, error) {
	var lastErr error
	var offset int64
	for {
		updates, err := b.GetUpdates(ctx, offset, LongPollTimeout)
		if _, permanent := errors.AsType[*notify.PermanentError](err); permanent {
			return Update{}, err
		}
		if ctx.Err() == nil {
			lastErr = err
		}
		for _, update := range updates {
			offset = update.ID + 1
			if slices.ContainsFunc(strings.Fields(update.Text), func(word string) bool { return strings.EqualFold(word, code) }) {
				_, _ = b.GetUpdates(ctx, offset, 0) // confirms the code, which the daemon would otherwise receive as text
				return update, nil
			}
		}
		delay := b.sendInterval
		if rateLimit, ok := errors.AsType[*notify.RateLimitError](err); ok {
			delay = rateLimit.RetryAfter
		} else if len(updates) > 0 {
			delay = 0
		}
		if err := sleepFor(ctx, delay); err != nil {
			return Update{}, fmt.Errorf("the code did not reach the bot: %w", errors.Join(err, lastErr))
		}
	}
}
