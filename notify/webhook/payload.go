package webhook

import (
	"slices"
	"strings"

	"github.com/hookwake/hookwake/notify"
)

const (
	// Discord takes 2,000 characters of content and 6,000 in all embeds: four such pages.
	pageLength   = 2000 - len(codeFence+"\n\n"+codeFence)
	pagesPerPost = 4

	codeFence      = "```"
	zeroWidthSpace = "\u200b"
)

// payload has the keys of both services, since each ignores those of the other.
type payload struct {
	Kind    string `json:"kind,omitempty"`
	Session string `json:"session,omitempty"`

	// Slack
	Text        string `json:"text"`
	Markup      bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`

	// Discord
	Content  string   `json:"content"`
	Embeds   []embed  `json:"embeds,omitempty"`
	Mentions mentions `json:"allowed_mentions"`
}

type embed struct {
	Description string `json:"description"`
}

type mentions struct {
	Parse [0]string `json:"parse"`
}

func buildPayloads(m notify.Message) []payload {
	slackEscaper := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	var posts []payload
	for pages := range slices.Chunk(m.MapText(escapeMentionsAndFences).Paginate(pageLength), pagesPerPost) {
		p := payload{Kind: m.Kind, Session: m.Session}
		for i, page := range pages {
			// Discord cannot switch Markdown off, but shows a code block as it is.
			block := codeFence + "\n" + page.Text() + "\n" + codeFence
			if i == 0 {
				p.Content = block
				p.Text = slackEscaper.Replace(page.Text())
				continue
			}
			p.Embeds = append(p.Embeds, embed{block})
			p.Text += "\n" + slackEscaper.Replace(strings.Join(page.Lines, "\n"))
		}
		posts = append(posts, p)
	}
	return posts
}

// escapeMentionsAndFences inserts a zero-width space into code fences, and into the mentions that a Slack- or
// Discord-compatible service might still resolve.
func escapeMentionsAndFences(text string) string {
	var out strings.Builder
	for i := range len(text) {
		out.WriteByte(text[i])
		rest := text[i+1:]
		if text[i] == '`' && strings.HasPrefix(rest, "``") ||
			text[i] == '<' && (strings.HasPrefix(rest, "@") || strings.HasPrefix(rest, "!")) ||
			text[i] == '@' && isBroadcastMention(rest) {
			out.WriteString(zeroWidthSpace)
		}
	}
	return out.String()
}

func isBroadcastMention(text string) bool {
	return slices.ContainsFunc([]string{"everyone", "here", "channel", "all"}, func(name string) bool {
		return len(text) >= len(name) && strings.EqualFold(text[:len(name)], name)
	})
}
