package webhook

import "testing"

func TestRequestConfirmation_ChangesOnlyDiscordURLs(t *testing.T) {
	for address, expected := range map[string]string{
		"https://discord.com/api/webhooks/1/key":                            "https://discord.com/api/webhooks/1/key?wait=true",
		"https://discord.com/api/v10/webhooks/1/key?wait=false&thread_id=5": "https://discord.com/api/v10/webhooks/1/key?thread_id=5&wait=true",
		"https://hooks.slack.com/services/T/B/key":                          "https://hooks.slack.com/services/T/B/key",
	} {
		if actual := requestConfirmation(address); actual != expected {
			t.Errorf("requestConfirmation(%q) = %q", address, actual)
		}
	}
}
