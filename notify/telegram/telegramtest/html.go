package telegramtest

import (
	"errors"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// document is a message after parsing.
type document struct {
	text        string
	outsideCode string // text, with a line break in place of each run of code
	entityCount int
}

// parseHTML reads Telegram's subset of HTML. It is as strict as the manual, which
// is stricter than the real server: a bare > or & is refused too.
func parseHTML(source string) (document, error) {
	var (
		text, outside strings.Builder
		openTags      []string
		entityCount   int
	)
	for {
		run, rest, more := strings.Cut(source, "<")
		plain, err := unescapeText(run)
		if err != nil {
			return document{}, err
		}
		text.WriteString(plain)
		if slices.Contains(openTags, "code") || slices.Contains(openTags, "pre") {
			plain = "\n"
		}
		outside.WriteString(plain)
		if !more {
			break
		}
		tag, afterTag, terminated := strings.Cut(rest, ">")
		if !terminated {
			return document{}, errors.New("unclosed start tag")
		}
		source = afterTag
		name, _, _ := strings.Cut(strings.ToLower(tag), " ")
		closed, isEndTag := strings.CutPrefix(name, "/")
		switch {
		case isEndTag && (len(openTags) == 0 || openTags[len(openTags)-1] != closed):
			return document{}, fmt.Errorf("unmatched end tag %q", closed)
		case isEndTag:
			openTags = openTags[:len(openTags)-1]
		case !slices.Contains(strings.Fields("b strong i em u ins s strike del span tg-spoiler tg-emoji a code pre blockquote"), name):
			return document{}, fmt.Errorf("unsupported start tag %q", name)
		default:
			openTags = append(openTags, name)
			entityCount++
		}
	}
	if len(openTags) > 0 {
		return document{}, fmt.Errorf("can't find end tag corresponding to start tag %q", openTags[0])
	}
	return document{text: text.String(), outsideCode: outside.String(), entityCount: entityCount}, nil
}

func unescapeText(run string) (string, error) {
	if strings.ContainsAny(getPatterns().escape.ReplaceAllString(run, ""), "&>") {
		return "", errors.New("unescaped & or >")
	}
	return html.UnescapeString(run), nil
}

func (d document) findAutoLinks() []string {
	var found []string
	for _, match := range getPatterns().autoLink.FindAllStringSubmatch(d.outsideCode, -1) {
		found = append(found, match[1])
	}
	return found
}

type expressions struct{ escape, autoLink *regexp.Regexp }

var getPatterns = sync.OnceValue(func() expressions {
	return expressions{
		escape:   regexp.MustCompile(`&(lt|gt|amp|quot|#\d+|#x[[:xdigit:]]+);`),
		autoLink: regexp.MustCompile(`(?:^|\W)([@/#]\w+|\w+://\S+|[\w-]+\.[a-zA-Z]{2,})`),
	}
})
