package daemon

import (
	"sync"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/workers/alerts"
)

// newAlertSettingsLoader returns a function that converts the current config to alert settings. It reuses the Telegram
// notifier while the [telegram] settings are unchanged, because the notifier holds per-chat rate limits.
func newAlertSettingsLoader(settings func() config.Config) func() alerts.Settings {
	var mu sync.Mutex
	var bot notify.Notifier
	var botSettings config.Telegram
	return func() alerts.Settings {
		c := settings()
		channels := client.NewNotifiers(c)
		mu.Lock()
		if bot == nil || botSettings != c.Telegram {
			bot = channels[alerts.Telegram]
			botSettings = c.Telegram
		} else if channels[alerts.Telegram] != nil {
			channels[alerts.Telegram] = bot
		}
		mu.Unlock()
		if c.LacksToken() {
			channels[alerts.Telegram] = missingTokenNotifier{}
		}
		a := c.Alerts
		return alerts.Settings{
			Channels: channels, MinDuration: a.MinDuration.Duration, LongTurn: a.LongTurn.Duration, DailyBudget: a.DailyBudget,
			OmitText: !a.ConversationText, Prices: c.Prices, HasDefaultChat: c.Telegram.ChatID != 0,
			Disabled: map[alerts.Kind]bool{
				alerts.SessionEnded: !a.SessionEnded, alerts.NeedsYou: !a.NeedsYou, alerts.LongTurnDone: !a.LongTurnDone,
				alerts.Idle: !a.Idle || !a.NeedsYou, alerts.TurnFailed: !a.TurnFailed, alerts.DeadLetter: !a.DeadLetter,
			},
			LookupProject: func(path string) (notify.Route, bool) {
				p := c.LookupProject(path)
				return notify.Route{ChatID: p.ChatID, Topic: p.Topic}, p.Mute
			},
		}
	}
}
