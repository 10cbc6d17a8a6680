package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/notify/telegram"
	"github.com/hookwake/hookwake/workers/remote"
)

const pairingCodeTimeout = 10 * time.Minute

func (a *app) newTelegramCommand() *cobra.Command {
	var enableRemote bool
	setup := &cobra.Command{
		Use:   "setup",
		Short: "Connect a Telegram bot, and send a test",
		Long: `Connect a Telegram bot. Make one first by writing /newbot to @BotFather.
The token is read from the terminal without being shown, from standard input, or from HOOKWAKE_TELEGRAM_TOKEN.`,
		Example: "  hookwake telegram setup",
		Args:    requireArgCount(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.setUpTelegram(cmd.Context(), enableRemote) },
	}
	setup.Flags().BoolVar(&enableRemote, "remote", false, "switch remote answers on without asking")
	return newParentCommand("telegram", "Set up Telegram alerts", setup)
}

func (a *app) setUpTelegram(ctx context.Context, enableRemote bool) error {
	dir, settings, err := a.loadSettings()
	if err != nil {
		return err
	}
	options := telegram.Options{Token: config.ReadEnv().TelegramToken, APIURL: settings.Telegram.APIURL}
	stdin := bufio.NewReader(os.Stdin)
	if options.Token == "" {
		options.Token, err = readToken(ctx, stdin)
		if err != nil {
			return err
		}
	}
	bot := telegram.New(options)
	identity, err := bot.GetIdentity(ctx)
	if err != nil {
		return err
	}
	if err := dir.Create(); err != nil {
		return err
	}
	resumePolling, err := remote.PausePolling(ctx, dir.Exchange())
	if err != nil {
		return err
	}
	defer resumePolling()
	name := identity.Username
	code := rand.Text()[:8]
	a.out.Printf("Send this code to @%s in Telegram: %s\nOr open https://t.me/%s?start=%s\nIn a group or a forum topic, send: /start@%s %s\nWaiting…\n",
		name, code, name, code, name, code)
	_ = a.out.Flush()
	pairingCtx, cancel := context.WithTimeout(ctx, pairingCodeTimeout)
	defer cancel()
	pairing, err := bot.WaitForCode(pairingCtx, code)
	if err != nil {
		return fmt.Errorf("the code did not arrive, and nothing was saved: %w", err)
	}
	route := pairing.Route
	saved := []config.Setting{{Key: "token", Value: options.Token}, {Key: "chat_id", Value: route.ChatID}}
	if route.Topic != 0 || settings.Telegram.Topic != 0 {
		saved = append(saved, config.Setting{Key: "topic", Value: route.Topic})
	}
	if err := config.WriteSettings(dir.Config(), "telegram", saved...); err != nil {
		return err
	}
	a.out.Printf("Saved the token and chat %d in %s.\n", route.ChatID, dir.Config())
	test := newTestMessage()
	test.To = route
	if err := bot.Notify(ctx, test); err != nil {
		return fmt.Errorf("sending a test: %w", err)
	}
	a.out.Printf("Sent a test. Alerts are on.\n")
	return a.offerRemote(ctx, dir, settings.Remote, pairing.From.ID, stdin, enableRemote)
}

func readToken(ctx context.Context, stdin *bufio.Reader) (string, error) {
	read := func() (string, error) { return stdin.ReadString('\n') }
	if state, err := term.GetState(0); err == nil {
		defer func() { _ = term.Restore(0, state) }() // also when an interrupt ends the read
		defer fmt.Fprintln(os.Stderr)
		fmt.Fprint(os.Stderr, "Bot token from @BotFather (not shown): ")
		read = func() (string, error) {
			token, err := term.ReadPassword(0)
			return string(token), err
		}
	}
	token, _ := readWithContext(ctx, read)
	token = strings.TrimSpace(token)
	if token == "" {
		return "", errors.New("no token was given; write /newbot to @BotFather in Telegram to get one")
	}
	return token, nil
}
