// Package webhook posts alerts as JSON that both Slack and Discord accept.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/notify/internal/endpoint"
)

const adviceURL = "copy the webhook's URL into the config again, or make a new webhook"

// Options configure a webhook.
type Options struct {
	URL     string        // everything after the host is treated as a secret
	Timeout time.Duration // for each post; 15 seconds if zero
}

// Hook is a [notify.Notifier].
type Hook struct {
	endpoint *endpoint.Endpoint // nil if the URL is invalid
	timeout  time.Duration
}

// New sends no request. With an invalid URL, every call of Notify returns a [*notify.PermanentError].
func New(options Options) *Hook {
	address := strings.TrimSpace(options.URL)
	target, _ := endpoint.New(requestConfirmation(address), listSecrets(address)...)
	return &Hook{endpoint: target, timeout: cmp.Or(options.Timeout, endpoint.DefaultTimeout)}
}

// requestConfirmation adds wait=true to a Discord webhook's URL. Without it, Discord reports success even for a message
// that it does not save.
func requestConfirmation(address string) string {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(u.Path, "/api/") || !strings.Contains(u.Path, "/webhooks/") {
		return address
	}
	query := u.Query()
	query.Set("wait", "true")
	u.RawQuery = query.Encode()
	return u.String()
}

// HasValidURL reports whether the URL is an http or https address.
func (h *Hook) HasValidURL() bool { return h.endpoint != nil }

// listSecrets returns the parts of address that a server may echo: the path, the query, and each segment that is
// long enough to be a key.
func listSecrets(address string) []string {
	u, err := url.Parse(address)
	if err != nil {
		return nil
	}
	secrets := []string{u.RawQuery, strings.Trim(u.Path, "/")}
	for part := range strings.FieldsFuncSeq(u.RequestURI()+"/"+u.Path, func(r rune) bool { return strings.ContainsRune("/?&=", r) }) {
		if len(part) >= 8 {
			secrets = append(secrets, part)
		}
	}
	return secrets
}

// Notify sends m in one request, or in several for a digest of well over 25 lines.
func (h *Hook) Notify(ctx context.Context, m notify.Message) error {
	if !h.HasValidURL() {
		return &notify.PermanentError{Reason: "the webhook URL is not an http or https address", Advice: adviceURL}
	}
	posts := buildPayloads(m)
	if len(posts) == 0 {
		return notify.ErrEmpty
	}
	for _, p := range posts {
		body, err := json.Marshal(p)
		if err != nil {
			return fmt.Errorf("encoding the alert: %w", err)
		}
		response, err := h.endpoint.Post(ctx, endpoint.Request{ContentType: "application/json", Body: bytes.NewReader(body), Timeout: h.timeout})
		if err != nil {
			return fmt.Errorf("calling the webhook: %w", err)
		}
		if response.Status/100 != 2 {
			return h.classifyResponse(response)
		}
	}
	return nil
}

func (h *Hook) classifyResponse(response endpoint.Response) error {
	// Discord gives the reason in JSON, and Slack as one word. An HTML body is ignored.
	var details struct {
		Message    string  `json:"message"`
		RetryAfter float64 `json:"retry_after"`
	}
	decodeErr := json.Unmarshal(response.Body, &details)
	if decodeErr != nil && !bytes.ContainsRune(response.Body, '<') {
		details.Message = string(response.Body)
	}
	reason := "the webhook answered " + response.StatusLine()
	if detail := h.endpoint.SanitizeText(details.Message); detail != "" {
		reason += " (" + detail + ")"
	}
	switch status := response.Status; {
	case status == http.StatusTooManyRequests:
		return response.RateLimitError(details.RetryAfter)
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusTooEarly:
		return errors.New(reason)
	case status < 400:
		return &notify.PermanentError{Reason: reason, Advice: "redirects are not followed; put the webhook's final URL in the config"}
	}
	return &notify.PermanentError{Reason: reason, Advice: adviceURL}
}
