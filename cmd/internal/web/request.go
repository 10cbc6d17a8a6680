package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/store"
)

// pageHandler handles a request. If it returns an error, it must not have written a response.
type pageHandler func(context.Context, *requestContext) error

// requestContext holds the state of one request, including a store client that reads as of its arrival.
type requestContext struct {
	client.Connection
	store           store.Client
	deadLetterCount uint64
	form            url.Values
	formErr         error // the last error from parsing a form field
	writer          http.ResponseWriter
	templates       *template.Template
}

// badRequestError is an error in the request's parameters. It results in status 400.
type badRequestError struct{ error }

func (s *Server) adaptHandler(handle pageHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx := r.Context()
		request := &requestContext{writer: w, templates: s.templates}
		if err := r.ParseForm(); err != nil {
			request.renderError(badRequestError{err})
			return
		}
		request.form = r.Form
		err := s.connection.RunQuery(ctx, func(c client.Connection) (err error) {
			request.Connection = c
			request.store, err = c.NewStoreClient(ctx)
			if err == nil {
				request.deadLetterCount, err = c.Queues.CountDeadLetters(ctx)
			}
			return err
		})
		if err == nil {
			err = handle(ctx, request)
		}
		if err != nil {
			request.renderError(err)
		}
	}
}

// parseIntField parses the form field name as a non-negative integer. On failure it sets formErr.
func (request *requestContext) parseIntField(name string, defaultValue int) int {
	text := request.form.Get(name)
	n, err := strconv.ParseUint(cmp.Or(text, strconv.Itoa(defaultValue)), 10, 62)
	if err != nil {
		request.formErr = badRequestError{fmt.Errorf("%s must be a whole number, not %q", name, text)}
	}
	return int(n)
}

// pageData is the data of the shared page layout and the page's own Body.
type pageData[B any] struct {
	Title string
	Tab   string
	Live  bool // the page is fetched again when Version changes
	Body  B

	Form           url.Values
	Version        string
	HasDeadLetters bool

	status int
}

// WithQuery returns this page's query string with fields, which are alternating names and values, replaced.
func (p pageData[B]) WithQuery(fields ...any) string { return buildURL("", p.Form, fields...) }

// buildURL returns a relative URL. A field with an empty value is omitted.
func buildURL(path string, form url.Values, fields ...any) string {
	query := url.Values{}
	for name := range form {
		query.Set(name, form.Get(name))
	}
	for i := 0; i < len(fields); i += 2 {
		name := fmt.Sprint(fields[i])
		value := fmt.Sprint(fields[i+1])
		query.Set(name, value)
		if value == "" {
			query.Del(name)
		}
	}
	return path + "?" + query.Encode()
}

func renderPage[B any](request *requestContext, name string, p pageData[B]) error {
	p.Form = request.form
	p.Version = formatVersion(request.store.MinSeq(), request.deadLetterCount)
	p.HasDeadLetters = request.deadLetterCount > 0
	var html strings.Builder
	if err := request.templates.ExecuteTemplate(&html, name+".html", p); err != nil {
		return err
	}
	request.writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	request.writer.WriteHeader(cmp.Or(p.status, http.StatusOK))
	// Remove escape sequences and bidirectional control characters, which are misleading in a browser too.
	_, _ = io.WriteString(request.writer, display.SanitizeText(html.String()))
	return nil
}

// redirect keeps location relative. http.Redirect would resolve it without the base path.
func (request *requestContext) redirect(location string) error {
	request.writer.Header().Set("Location", location)
	request.writer.WriteHeader(http.StatusSeeOther)
	return nil
}

func (request *requestContext) renderError(cause error) {
	p := pageData[string]{Title: "That did not work", Body: cause.Error(), status: http.StatusInternalServerError}
	switch {
	case errors.Is(cause, store.ErrNotFound):
		p.Title = "Not found"
		p.status = http.StatusNotFound
	case errors.As(cause, &badRequestError{}):
		p.status = http.StatusBadRequest
	}
	if err := renderPage(request, "error", p); err != nil {
		http.Error(request.writer, errors.Join(cause, err).Error(), http.StatusInternalServerError)
	}
}

// classifyQueryError wraps err as a badRequestError unless it is nil, ErrUnavailable or ErrNotFound.
func classifyQueryError(err error) error {
	if err == nil || errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrNotFound) {
		return err
	}
	return badRequestError{err}
}
