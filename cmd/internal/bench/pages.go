package main

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
)

// measurePages measures the response time of each page of `hookwake ui`.
func (b *benchmarkRunner) measurePages(env *testenv.Environment, rounds int, pages ...string) {
	ui := env.NewCommand("hookwake", "ui", "--no-open")
	stdout, err := ui.StdoutPipe()
	env.RequireNoError(err)
	env.RequireNoError(ui.Start())
	defer func() {
		_ = ui.Process.Kill()
		_ = ui.Wait()
	}()
	loginURL, err := bufio.NewReader(stdout).ReadString('\n')
	env.RequireNoError(err)
	jar, _ := cookiejar.New(nil)
	get := func(url string) (finalURL string) {
		response, err := (&http.Client{Jar: jar}).Get(url)
		env.RequireNoError(err)
		defer response.Body.Close()
		if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
			b.Fatalf("%s: %s, %v", url, response.Status, err)
		}
		return response.Request.URL.String()
	}
	baseURL := get(strings.TrimSpace(loginURL))
	for _, page := range pages {
		printRow("Page `/"+page+"`", measureInterleaved(rounds, func() milliseconds {
			start := time.Now()
			get(baseURL + page)
			return measureSince(start)
		})[0])
	}
}
