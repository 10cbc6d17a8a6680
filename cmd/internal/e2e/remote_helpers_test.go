package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/notify/telegram/telegramtest"
)

const (
	pairedUserID = 7
	strangerID   = 666
)

type telegramMessage = telegramtest.Message

// remoteFixture is an environment with remote answers on. It is in away mode, so that requests are sent at once.
type remoteFixture struct {
	*testenv.Environment
	t   *testing.T
	bot *telegramtest.Server
}

func newRemoteFixture(t *testing.T, env *testenv.Environment, alertsConfig string) *remoteFixture {
	bot := startTelegramMock(t, env, alertsConfig+"\n[remote]\nenabled = true\ntelegram_users = [7]")
	env.RunCLI("away")
	return &remoteFixture{Environment: env, t: t, bot: bot}
}

func (f *remoteFixture) waitForMessage(description string, matches func(telegramMessage) bool) (found telegramMessage) {
	f.t.Helper()
	f.WaitUntil(description, func() bool {
		messages := f.bot.Messages()
		index := slices.IndexFunc(messages, matches)
		if index >= 0 {
			found = messages[index]
		}
		return index >= 0
	})
	return found
}

func (f *remoteFixture) waitForText(text string) telegramMessage {
	f.t.Helper()
	return f.waitForMessage(text, func(m telegramMessage) bool { return strings.Contains(m.Text, text) })
}

// waitForRequest returns the message with buttons that contains text.
func (f *remoteFixture) waitForRequest(text string) telegramMessage {
	f.t.Helper()
	return f.waitForMessage("buttons for "+text, func(m telegramMessage) bool { return len(m.Buttons) > 0 && strings.Contains(m.Text, text) })
}

// waitForOutcome returns the message that contains text, once outcome has replaced its buttons.
func (f *remoteFixture) waitForOutcome(text, outcome string) telegramMessage {
	f.t.Helper()
	return f.waitForMessage(outcome+" for "+text, func(m telegramMessage) bool {
		return len(m.Buttons) == 0 && strings.Contains(m.Text, text) && strings.Contains(m.Text, outcome)
	})
}

// pressData returns the bot's response to a press.
func (f *remoteFixture) pressData(userID int64, m telegramMessage, data string) (toast string) {
	f.t.Helper()
	pressID := f.bot.Press(userID, m, data)
	f.WaitUntil("the response to a press", func() (acknowledged bool) {
		toast, acknowledged = f.bot.GetToast(pressID)
		return acknowledged
	})
	return toast
}

func (f *remoteFixture) pressButton(m telegramMessage, label string) string {
	f.t.Helper()
	data := m.FindButton(label)
	if data == "" {
		f.t.Fatalf("no button %q in %+v", label, m)
	}
	return f.pressData(pairedUserID, m, data)
}

func (f *remoteFixture) replyTo(m telegramMessage, text string) {
	f.bot.Receive(telegramtest.Incoming{ChatID: m.ChatID, UserID: pairedUserID, ReplyTo: m.ID, Text: text})
}

// waitUntilRecorded waits until the worker has finished with every request and prompt.
func (f *remoteFixture) waitUntilRecorded() {
	f.t.Helper()
	files := f.Home.Exchange()
	f.WaitUntil("the remote worker", func() bool { return len(files.ListRequests())+len(files.ListPrompts()) == 0 })
}
