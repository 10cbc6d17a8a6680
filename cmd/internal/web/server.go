// Package web serves the session history as web pages on loopback.
//
// Pages are rendered from the same queries as the CLI commands, and link to each other by relative URLs. A small script
// fetches a page again when the log has grown. Conversation text is never marked as safe HTML.
package web

import (
	"context"
	"embed"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events"
)

const connectionIdleTimeout = 2 * time.Minute

//go:embed assets pages
var files embed.FS

// Options configure a Server.
type Options struct {
	Home     home.Dir
	Settings func() config.Config
	Port     uint16 // 0 selects a free port
}

// Server is the HTTP server of the web page.
type Server struct {
	home       home.Dir
	listener   net.Listener
	auth       authMiddleware
	connection *client.SharedConnection
	templates  *template.Template
}

// Listen opens the port. Call Serve next.
func Listen(options Options) (*Server, error) {
	templates, err := template.New("").Funcs(newTemplateFuncs()).ParseFS(files, "pages/*.html")
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(options.Port)})
	if err != nil {
		return nil, fmt.Errorf("%w; without --port, any free one is used", err)
	}
	return &Server{
		home: options.Home, listener: listener, auth: newAuthMiddleware(listener.Addr().(*net.TCPAddr).Port),
		connection: &client.SharedConnection{Home: options.Home, Settings: options.Settings, IdleTimeout: connectionIdleTimeout}, templates: templates,
	}, nil
}

// Link returns the login URL. Its token grants access for as long as the server runs.
func (s *Server) Link() string {
	return "http://" + s.listener.Addr().String() + "/?token=" + s.auth.token
}

// Serve handles requests until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	defer s.connection.Close()
	server := &http.Server{
		Handler: s.auth.wrapHandler(s.newRouter()), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, BaseContext: func(net.Listener) context.Context { return ctx },
	}
	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()
	if err := server.Serve(s.listener); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *Server) newRouter() http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]pageHandler{
		"GET /{$}":          handleNow,
		"GET /sessions":     handleSessions,
		"GET /session":      handleSession,
		"GET /calls":        handleCalls,
		"GET /context":      handleContext,
		"GET /context.json": handleContextJSON,
		"GET /diff":         handleDiff,
		"GET /usage":        handleUsage,
		"GET /memories":     handleMemories,
		"GET /jobs":         handleJobs,
		"GET /search":       handleSearch,
		"POST /keep":        newMemoryChoiceHandler(events.MemoryKept),
		"POST /drop":        newMemoryChoiceHandler(events.MemoryDropped),
		"POST /answer":      handleAnswer,
		"POST /prompt":      handlePrompt,
		"POST /retry":       handleRetry,
	} {
		mux.Handle(pattern, s.adaptHandler(handle))
	}
	mux.HandleFunc("GET /changes", s.handleChanges)
	mux.Handle("GET /assets/{name}", http.FileServerFS(files))
	return mux
}
