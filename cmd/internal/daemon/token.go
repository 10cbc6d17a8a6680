package daemon

import (
	"context"
	"errors"
	"slices"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/notify"
)

// missingTokenNotifier replaces the Telegram notifier in a daemon that was started without HOOKWAKE_TELEGRAM_TOKEN. It
// always fails, so alerts stay queued.
type missingTokenNotifier struct{}

func (missingTokenNotifier) Notify(context.Context, notify.Message) error {
	return errors.New("the daemon has no Telegram token; run `hookwake telegram setup`")
}

// updateTokenRequest sets or clears the flag that makes the next hook that has the token restart the daemon.
func (d *daemon) updateTokenRequest() {
	d.Home.SetTokenRequested(d.Background && slices.Contains(d.roles, home.Alerts) && d.settings.Get().LacksToken())
}

// stopTokenlessDaemon stops a running daemon that has requested the token, if this process has it.
func (d *daemon) stopTokenlessDaemon(ctx context.Context) error {
	if !d.Background || !d.Home.HasRequestedToken() {
		return nil
	}
	return client.StopDaemon(ctx, d.Home)
}
