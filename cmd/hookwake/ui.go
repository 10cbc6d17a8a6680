package main

import (
	"context"
	"sync"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/web"
)

func (a *app) newUICommand() *cobra.Command {
	var port uint16
	var noOpen bool
	cmd := &cobra.Command{
		Use:     "ui",
		Short:   "Open the web page: live sessions, timelines, usage, memories and jobs",
		Example: "  hookwake ui\n  hookwake ui --port 7420 --no-open",
		Args:    requireArgCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, _, err := a.loadSettings()
			if err != nil {
				return err
			}
			settings, err := config.NewReloader(dir.Config(), config.ReadEnv(), func(err error) { printWarning(err) })
			if err != nil {
				return err
			}
			server, err := web.Listen(web.Options{Home: dir, Settings: settings.Get, Port: port})
			if err != nil {
				return err
			}
			a.out.Printf("%s\n", server.Link())
			a.printNote("Whoever has this link on this machine can read your history. Ctrl-C stops the page.")
			var launching sync.WaitGroup
			defer launching.Wait()
			ctx, stop := context.WithCancel(cmd.Context())
			defer stop()
			if !noOpen {
				launching.Go(func() {
					if err := server.Launch(ctx); err != nil {
						a.printNote("No browser was opened (%v). Open the link yourself.", err)
					}
				})
			}
			return server.Serve(ctx)
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this `port` of 127.0.0.1 (default: any free one)")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the link")
	return cmd
}
