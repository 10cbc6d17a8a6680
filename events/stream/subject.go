package stream

import (
	"strings"

	"github.com/hookwake/hookwake/events"
)

const (
	// AnyToken matches every host in a subject.
	AnyToken = "*"
	// AllSubjects is the subject of every event.
	AllSubjects = "hookwake.>"
)

// LiveSubject is the subject of a host's events of one kind, excluding history.
func LiveSubject(host string, kind events.Kind) string { return buildSubject("live", host, kind) }

// HistoricSubject is the subject of a host's imported and restored events of one kind.
func HistoricSubject(host string, kind events.Kind) string {
	return buildSubject("history", host, kind)
}

// KindSubject is the subject of all events of one kind.
func KindSubject(kind events.Kind) string { return buildSubject("*", AnyToken, kind) }

func buildSubject(origin, host string, kind events.Kind) string {
	if host != AnyToken {
		host = EscapeToken(host)
	}
	family, name, _ := strings.Cut(string(kind), ".")
	return "hookwake." + origin + "." + host + "." + EscapeToken(family) + "." + EscapeToken(name)
}

// EscapeToken makes text safe as one token of a subject, or as a consumer's name.
func EscapeToken(text string) string {
	const safeCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	if text != "" && len(text) <= 64 && strings.Trim(text, safeCharacters) == "" {
		return text
	}
	return events.DeriveID(text)
}
