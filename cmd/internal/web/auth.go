package web

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	cookieName            = "hookwake"
	maxBodyBytes          = 64 << 10
	contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// authMiddleware authenticates requests and sets the security headers.
type authMiddleware struct {
	port          string
	token         string // secret in the login URL
	sessionCookie string // secret value of the session cookie
	// basePath is the random path prefix of all pages. A browser sends a host's cookies to all its ports, so only an
	// unguessable cookie path hides the cookie from another user's local server.
	basePath string
}

func newAuthMiddleware(port int) authMiddleware {
	return authMiddleware{port: strconv.Itoa(port), token: rand.Text(), sessionCookie: rand.Text(), basePath: "/" + strings.ToLower(rand.Text()[:16])}
}

func (auth authMiddleware) wrapHandler(next http.Handler) http.Handler {
	next = http.MaxBytesHandler(http.StripPrefix(auth.basePath, next), maxBodyBytes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("Cache-Control", "no-store")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		isReadOnly := r.Method == http.MethodGet || r.Method == http.MethodHead
		switch origin := r.Header.Get("Origin"); {
		case !auth.isAllowedHost(r.Host):
			http.Error(w, "This page answers only at 127.0.0.1:"+auth.port+".", http.StatusForbidden)
		case origin != "http://"+r.Host && (origin != "" || !isReadOnly):
			http.Error(w, "That request did not come from this page.", http.StatusForbidden)
		case isReadOnly && r.URL.Path == "/" && matchesSecret(r.URL.Query().Get("token"), auth.token):
			auth.setSessionCookie(w, r)
		case !slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool { return matchesSecret(c.Value, auth.sessionCookie) }):
			http.Error(w, "Open the link that `hookwake ui` printed. Each run has a new one.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isAllowedHost accepts only loopback names with this server's port, which prevents DNS rebinding.
func (auth authMiddleware) isAllowedHost(host string) bool {
	name, port, hasPort := strings.Cut(host, ":")
	return (name == "127.0.0.1" || name == "localhost") && (port == auth.port || !hasPort && auth.port == "80")
}

func (auth authMiddleware) setSessionCookie(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, &http.Cookie{Name: cookieName, Value: auth.sessionCookie, Path: auth.basePath + "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
	// An HTTP redirect in a cross-site navigation, such as one from the launcher file, would omit the SameSite=Strict
	// cookie.
	if r.Header.Get("Sec-Fetch-Site") == "cross-site" {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(buildRedirectPage(auth.basePath + "/"))
		return
	}
	http.Redirect(w, r, auth.basePath+"/", http.StatusSeeOther)
}

func matchesSecret(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}
