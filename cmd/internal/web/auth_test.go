package web

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/store"
)

func TestAuth_RejectsUnauthenticatedAndCrossOriginRequests(t *testing.T) {
	env := newEnvironment(t)
	env.NewSession().RunSingleTurn("a private prompt", "done")
	id := addCandidateMemory(t, env, "A private memory.")
	ui := startServer(t, env)
	base, err := url.Parse(ui.baseURL)
	env.RequireNoError(err)
	origin := "http://" + base.Host
	keep := ui.baseURL + "keep?id=" + id
	if base.Hostname() != "127.0.0.1" || base.RawQuery != "" {
		t.Fatalf("login URL redirected to %s", base)
	}
	anonymous := &testServer{Environment: env, t: t, client: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
	for name, test := range map[string]struct {
		got      httpResponse
		expected int
	}{
		"no token":            {anonymous.sendRequest("GET", origin), 401},
		"a wrong token":       {anonymous.sendRequest("GET", ui.loginURL+"x"), 401},
		"no cookie":           {anonymous.sendRequest("GET", ui.baseURL), 401},
		"a wrong cookie":      {anonymous.sendRequest("GET", ui.baseURL+"changes", "Cookie", "hookwake="), 401},
		"a post, no cookie":   {anonymous.sendRequest("POST", keep, "Origin", origin), 401},
		"the link, elsewhere": {anonymous.sendRequest("GET", ui.loginURL, "Host", "other.test:"+base.Port()), 403},
		"another host":        {ui.sendRequest("GET", ui.baseURL, "Host", "localhost.other.test:"+base.Port()), 403},
		"another origin":      {ui.sendRequest("GET", ui.baseURL, "Origin", "http://other.test"), 403},
		"another port":        {ui.sendRequest("POST", keep, "Origin", "http://127.0.0.1:1"), 403},
		"a hidden origin":     {ui.sendRequest("POST", keep, "Origin", "null"), 403},
		"no origin":           {ui.sendRequest("POST", keep), 403},
		"keep by GET":         {ui.sendRequest("GET", keep), 405},
		"drop by GET":         {ui.sendRequest("GET", ui.baseURL+"drop?id="+id), 405},
		"retry by GET":        {ui.sendRequest("GET", ui.baseURL+"retry?all=1"), 405},
		"a template":          {ui.sendRequest("GET", ui.baseURL+"pages/now.html"), 404},
	} {
		if test.got.status != test.expected || strings.Contains(test.got.body, "private") || strings.Contains(test.got.body, base.Path) {
			t.Errorf("%s: got %d, expected %d: %s", name, test.got.status, test.expected, test.got.body)
		}
		if got := test.got.header.Get("Content-Security-Policy"); !strings.HasPrefix(got, "default-src 'none'") || strings.Contains(got, "unsafe") {
			t.Errorf("%s: the policy is %q", name, got)
		}
	}
	status := func() store.MemoryStatus {
		return testenv.RunJSON[[]store.Memory](env, "memories", "--text", "private memory")[0].Status
	}
	if status() != store.Candidate {
		t.Error("a rejected request changed a memory")
	}
	if got := ui.sendRequest("POST", keep, "Origin", origin); got.status != 200 || status() != store.Kept {
		t.Errorf("same-origin request: status = %d, memory status = %s", got.status, status())
	}

	cookie, err := http.ParseSetCookie(anonymous.sendRequest("GET", ui.loginURL).header.Get("Set-Cookie"))
	env.RequireNoError(err)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie is %s", cookie)
	}
	if sent := ui.client.Jar.Cookies(&url.URL{Scheme: "http", Host: "127.0.0.1:1", Path: "/"}); len(sent) > 0 {
		t.Errorf("a server on another port would get %v", sent)
	}
}

func TestLaunch_KeepsTokenOutOfBrowserArguments(t *testing.T) {
	env := newEnvironment(t)
	opener := filepath.Join(env.UserHome, "bin", map[string]string{"linux": "xdg-open", "darwin": "open"}[runtime.GOOS])
	argumentsFile := filepath.Join(env.UserHome, "told")
	env.WriteFile(opener, "#!/bin/sh\nprintf %s \"$*\" >\"$HOME/told\"\n")
	env.RequireNoError(os.Chmod(opener, 0o700))
	env.Vars = append(env.Vars, "DISPLAY=:0", "PATH="+filepath.Dir(opener))
	var argument []byte
	t.Cleanup(func() {
		if _, err := os.Stat(string(argument)); err == nil {
			t.Error("the launcher file was not removed on shutdown")
		}
	})
	ui := startServer(t, env, "--port=0")
	env.WaitUntil("the browser", func() bool {
		argument, _ = os.ReadFile(argumentsFile)
		return len(argument) > 0
	})
	info, err := os.Stat(string(argument))
	env.RequireNoError(err)
	launcher, err := os.ReadFile(string(argument))
	env.RequireNoError(err)
	if info.Mode().Perm() != 0o600 || !strings.Contains(string(launcher), ui.loginURL) {
		t.Errorf("the launcher has mode %v and holds %s", info.Mode(), launcher)
	}
}

func TestListen_FailsIfPortIsInUse(t *testing.T) {
	env := newEnvironment(t)
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	env.RequireNoError(err)
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	if result := env.TryCLI("ui", "--no-open", "--port", port); result.ExitCode != 1 || result.Stdout != "" || !strings.Contains(result.Stderr, "in use") {
		t.Errorf("got %+v", result)
	}
}
