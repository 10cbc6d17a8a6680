// Package endpoint posts to a URL that contains a secret, and redacts the secret from every error.
package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/hookwake/hookwake/notify"
)

const (
	// DefaultTimeout is short, so that a hung request does not delay delivery for long after the network recovers.
	DefaultTimeout = 15 * time.Second

	maxResponseBytes  = 8 << 20
	maxQuoteLength    = 200
	defaultRetryAfter = 5 * time.Second
	maxRetryAfter     = 24 * time.Hour
)

// Endpoint is an HTTP service. Printing or marshalling it shows no secret.
type Endpoint struct {
	address       func() string
	redactSecrets func(string) string
	client        *http.Client
}

// New returns false if address is not an http or https URL. Each of secrets is redacted, URL-encoded or not.
func New(address string, secrets ...string) (*Endpoint, bool) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, false
	}
	password, _ := u.User.Password()
	var pairs []string
	for _, secret := range append(secrets, password) {
		if secret != "" {
			pairs = append(pairs, secret, "…", url.QueryEscape(secret), "…", url.PathEscape(secret), "…")
		}
	}
	return &Endpoint{
		address:       func() string { return address },
		redactSecrets: strings.NewReplacer(pairs...).Replace,
		client: &http.Client{
			// Alerts are rare, and an idle connection does not survive a system suspend.
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
			// A redirect would send the secret to another host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, true
}

// Request is one POST.
type Request struct {
	Path        string // appended to the address
	ContentType string
	Body        io.Reader
	Timeout     time.Duration // includes reading the response body
}

// Response is a complete HTTP response.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Post sends a request. It returns ctx.Err() if ctx is cancelled first.
func (e *Endpoint) Post(ctx context.Context, r Request) (Response, error) {
	timeoutCtx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	response, err := e.sendRequest(timeoutCtx, r)
	switch {
	case err == nil:
		return response, nil
	case ctx.Err() != nil:
		return Response{}, ctx.Err()
	case timeoutCtx.Err() != nil:
		return Response{}, fmt.Errorf("no response within %s", r.Timeout)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return Response{}, errors.New("the connection was dropped")
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	// Only the text is kept: the wrapped errors hold the address.
	return Response{}, errors.New(e.SanitizeText(err.Error()))
}

func (e *Endpoint) sendRequest(ctx context.Context, r Request) (Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.address()+r.Path, r.Body)
	if err != nil {
		return Response{}, err
	}
	request.Header.Set("Content-Type", r.ContentType)
	request.Header.Set("User-Agent", "hookwake")
	httpResponse, err := e.client.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer httpResponse.Body.Close()
	body, err := io.ReadAll(io.LimitReader(httpResponse.Body, maxResponseBytes))
	return Response{Status: httpResponse.StatusCode, Header: httpResponse.Header, Body: body}, err
}

// SanitizeText prepares text from the service for an error message: one short printable line with no secret.
func (e *Endpoint) SanitizeText(text string) string {
	for _, page := range (notify.Message{Title: e.redactSecrets(text)}).Paginate(maxQuoteLength) {
		return page.Title
	}
	return ""
}

// StatusLine returns the status code and its text, such as "502 Bad Gateway".
func (r Response) StatusLine() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", r.Status, http.StatusText(r.Status)))
}

// RateLimitError returns the error for a rate-limited response. The delay is seconds, which the caller reads from
// the body, if that is positive, and otherwise the Retry-After header.
func (r Response) RateLimitError(seconds float64) *notify.RateLimitError {
	header := r.Header.Get("Retry-After")
	if seconds <= 0 {
		seconds, _ = strconv.ParseFloat(header, 64)
	}
	if date, err := http.ParseTime(header); err == nil && seconds <= 0 {
		seconds = time.Until(date).Seconds()
	}
	if seconds > 0 {
		return &notify.RateLimitError{RetryAfter: time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))}
	}
	return &notify.RateLimitError{RetryAfter: defaultRetryAfter}
}
