package daemon

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/notify/telegram"
	"github.com/hookwake/hookwake/workers/remote"
)

func (r *runState) runRemote(ctx context.Context) error {
	worker := &remote.Worker{
		Log: r.client.Log, Files: r.Home.Exchange(), ReportError: r.reportError,
		Settings: func() remote.Settings { return convertRemoteSettings(r.settings.Get()) },
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return worker.TrackRequests(ctx) })
	group.Go(func() error { return worker.PollUpdates(ctx) })
	return group.Wait()
}

func convertRemoteSettings(c config.Config) remote.Settings {
	t := c.Telegram
	return remote.Settings{
		Enabled: c.Remote.Enabled, Users: c.Remote.TelegramUsers, OmitText: !c.Alerts.ConversationText,
		Telegram: telegram.Options{Token: t.Token, APIURL: t.APIURL, ChatID: t.ChatID, Topic: t.Topic},
		LookupProject: func(path string) (notify.Route, bool) {
			p := c.LookupProject(path)
			return notify.Route{ChatID: p.ChatID, Topic: p.Topic}, p.Mute
		},
	}
}
