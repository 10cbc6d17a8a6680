package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/workers/alerts"
)

func newTestMessage() notify.Message {
	hostname, _ := os.Hostname()
	return notify.Message{Kind: "test", Title: "hookwake test: alerts will arrive here", Fields: []notify.Field{{Label: "Host", Value: hostname}}}
}

func (a *app) newNotifyCommand() *cobra.Command {
	test := &cobra.Command{
		Use:     "test",
		Short:   "Send a test on every channel, and to every project's own chat",
		Example: "  hookwake notify test",
		Args:    requireArgCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, settings, err := a.loadSettings()
			if err != nil {
				return err
			}
			channels := client.NewNotifiers(settings)
			if len(channels) == 0 {
				return fmt.Errorf("no channel is set up; run `hookwake telegram setup`, or add [webhook] or [desktop] to %s", dir.Config())
			}
			send := func(channel alerts.Channel, label string, to notify.Route) {
				message := newTestMessage()
				message.To = to
				if sendErr := channels[channel].Notify(cmd.Context(), message); sendErr != nil {
					err = errors.Join(err, fmt.Errorf("%s: %w", label, sendErr))
				} else {
					a.out.Printf("%s: sent\n", label)
				}
				if channel == alerts.Desktop && runtime.GOOS == "darwin" { // osascript succeeds without the permission too
					a.out.Printf("If nothing appeared, osascript needs permission: allow Script Editor in System Settings, under Notifications.\n")
				}
			}
			for _, channel := range slices.Sorted(maps.Keys(channels)) {
				if channel != alerts.Telegram || settings.Telegram.ChatID != 0 {
					send(channel, string(channel), notify.Route{})
				}
			}
			for _, path := range slices.Sorted(maps.Keys(settings.Projects)) {
				if p := settings.Projects[path]; channels[alerts.Telegram] != nil && !p.Mute && (p.ChatID != 0 || p.Topic != 0) {
					send(alerts.Telegram, "telegram for "+path, notify.Route{ChatID: p.ChatID, Topic: p.Topic})
				}
			}
			return err
		},
	}
	return newParentCommand("notify", "Test the alert channels", test)
}
