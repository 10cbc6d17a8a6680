package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/hookconfig"
	"github.com/hookwake/hookwake/cmd/internal/installer"
)

// pipedAnswerTimeout keeps a script that leaves standard input open from waiting for an answer that it never gives.
const pipedAnswerTimeout = 2 * time.Second

// offerRemote records the user who sent the pairing code, and switches remote answers on if they agree.
func (a *app) offerRemote(ctx context.Context, dir home.Dir, settings hookconfig.Remote, userID int64, stdin *bufio.Reader, agreed bool) error {
	if userID == 0 {
		a.out.Printf("The code was sent anonymously, so no user was paired for remote answers.\n")
		return nil
	}
	if !slices.Contains(settings.TelegramUsers, userID) {
		paired := config.Setting{Key: "telegram_users", Value: append(settings.TelegramUsers, userID)}
		if err := config.WriteSettings(dir.Config(), "remote", paired); err != nil {
			return err
		}
	}
	a.out.Printf("Paired Telegram user %d.\n", userID)
	if !settings.Enabled && !agreed && !a.askToEnableRemote(ctx, stdin) {
		a.out.Printf("Remote answers stay off. To switch them on, set enabled = true under [remote] and run `hookwake install`.\n")
		return nil
	}
	if err := config.WriteSettings(dir.Config(), "remote", config.Setting{Key: "enabled", Value: true}); err != nil {
		return err
	}
	a.out.Printf("Remote answers are on. If you installed the hooks with an earlier release, run `hookwake install` again.\n")
	return a.updateMod(dir, true)
}

func (a *app) askToEnableRemote(ctx context.Context, stdin *bufio.Reader) bool {
	_ = a.out.Flush()
	fmt.Fprint(os.Stderr, "Let that account allow tool calls and send prompts on this machine (remote answers)? [y/N] ")
	if !term.IsTerminal(0) {
		defer fmt.Fprintln(os.Stderr)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, pipedAnswerTimeout)
		defer cancel()
	}
	answer, _ := readWithContext(ctx, func() (string, error) { return stdin.ReadString('\n') })
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

// updateMod installs the mod for remote prompts if remote answers are on, and otherwise removes it.
func (a *app) updateMod(dir home.Dir, remoteEnabled bool) error {
	if !remoteEnabled {
		return installer.RemoveMod()
	}
	modDir, err := installer.InstallMod(dir)
	if err != nil {
		return fmt.Errorf("installing the mod for remote prompts: %w", err)
	}
	a.out.Printf("The mod for remote prompts is in %s. New sessions load it.\n", modDir)
	return nil
}
