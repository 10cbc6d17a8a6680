package main

import (
	"slices"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
)

// runRemoteLatency measures the time from a press until the permission hook has printed its decision and exited.
func (b *benchmarkRunner) runRemoteLatency() {
	const userID = 7
	env := b.newEnvironment()
	bot := telegramtest.New(telegramtest.Options{})
	defer bot.Close()
	env.WriteConfig("[telegram]\ntoken = %q\nchat_id = 1\napi_url = %q\n[remote]\nenabled = true\ntelegram_users = [%d]\n", telegramtest.Token, bot.URL, userID)
	env.RunCLI("away")
	session := env.NewSession()
	session.HookVars = testenv.TerminalVars()
	session.SubmitPrompt("Deploy")
	var samples []milliseconds
	for index := range 15 {
		call := session.BeginToolCall("Bash", testenv.Object{"command": "make deploy"})
		hook := call.RequestPermission()
		env.WaitUntil("the request", func() bool { return len(bot.Messages()) > index })
		message := bot.Messages()[index]
		start := time.Now()
		bot.Press(userID, message, message.FindButton("Allow"))
		<-hook.Exited()
		samples = append(samples, measureSince(start))
		if hook.WaitForOutput() == "" {
			b.Fatalf("the hook printed no decision")
		}
		call.Succeed("")
	}
	reportDurationLimit("From a press in the Telegram mock to the hook's decision", computeMedian(samples), 100)
	printRow("The slowest of 15", slices.Max(samples))
}
