// Command demo runs a bundled session through the real hook and daemon in a temporary home directory, and prints the
// results. Its argument is the directory of the binaries.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
)

func main() {
	var standalone testenv.Standalone
	defer standalone.Close()
	binDir, err := filepath.Abs(append(os.Args[1:], "bin")[0])
	env := testenv.New(&standalone, binDir)
	env.RequireNoError(err)
	bot := telegramtest.New(telegramtest.Options{})
	defer bot.Close()
	env.WriteConfig("[telegram]\ntoken = %q\nchat_id = 1\napi_url = %q\n[alerts]\nmin_duration = \"0s\"\n", telegramtest.Token, bot.URL)

	session := env.RunDemoSession()
	env.RunCLI("sync")
	fmt.Printf("Played a session of %d hook events in a scratch home.\n", session.HookCount)
	for _, command := range [][]string{{"sessions"}, {"show", "last"}, {"search", "cents"}, {"usage"}, {"memories"}, {"memories", "briefing"}} {
		fmt.Printf("\n$ hookwake %s\n%s", strings.Join(command, " "), env.RunCLI(command...))
	}
	alerts := bot.Messages()
	if len(alerts) != 1 {
		standalone.Fatalf("%d alerts were sent, expected 1", len(alerts))
	}
	fmt.Printf("\nThe alert, as a stand-in for Telegram on this machine received it:\n\n%s\n", alerts[0].Text)
}
