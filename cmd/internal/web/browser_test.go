package web

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// browser is a headless Chromium tab that is connected to a test server.
type browser struct {
	*testServer
	ctx context.Context
}

// stopChromium ends the shared browser, if a test has started it.
var stopChromium = func() {}

// startChromium starts the browser that all tests share, and returns its context.
var startChromium = sync.OnceValues(func() (context.Context, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	// Chromium would replace the renderer at each navigation, and animate a toolbar that no test sees. These options
	// halve the CPU time of a navigation.
	options = append(options, chromedp.WindowSize(500, 200), chromedp.Flag("process-per-site", true), chromedp.Flag("disable-site-isolation-trials", true),
		chromedp.Flag("force-prefers-reduced-motion", true), chromedp.Flag("disable-smooth-scrolling", true), chromedp.Flag("disable-field-trial-config", true),
		chromedp.Flag("disable-features", "Translate,OptimizationHints,AutofillServerCommunication,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,"+
			"PreloadTopChromeWebUI,RenderDocument,BackForwardCache,SpareRendererForSitePerProcess,PaintHolding"))
	allocator, cancelAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	stopChromium = func() {
		cancel()
		cancelAllocator()
	}
	return ctx, chromedp.Do(ctx)
})

// openBrowser opens a tab of the shared browser, and logs in. Tests do not share state, since each server has its own
// port and cookie path.
func openBrowser(t testing.TB, ui *testServer) *browser {
	chromium, err := startChromium()
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip("chromium is not on the PATH")
	}
	ui.RequireNoError(err)
	ctx, cancelTimeout := context.WithTimeout(chromium, 5*time.Minute)
	t.Cleanup(cancelTimeout)
	ctx, cancel := chromedp.NewContext(ctx, chromedp.WithNewWindow(false))
	b := &browser{ui, ctx}
	b.runActions(chromedp.EmulateViewport(1200, 800))
	console := chromedp.Console(ctx)
	consoleDone := make(chan struct{})
	go func() {
		defer close(consoleDone)
		for message, err := range console {
			if err == nil && (message.IsException() || message.Source == "security") {
				t.Errorf("browser console: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		cancel()
		<-consoleDone
	})
	b.runActions(chromedp.Navigate(ui.loginURL))
	return b
}

// logInThroughLauncher logs in again as `hookwake ui` does, from a file and so across sites.
func (b *browser) logInThroughLauncher() {
	launcher := filepath.Join(b.UserHome, "launcher.html")
	b.WriteFile(launcher, string(buildRedirectPage(b.loginURL)))
	_ = chromedp.Do(b.ctx, chromedp.Navigate("file://"+launcher)) // the redirect may occur before the load event
	b.waitForText("h1", "Now")
}

func (b *browser) runActions(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.RequireNoError(chromedp.Do(b.ctx, steps...))
}

func (b *browser) navigateTo(path string) {
	b.t.Helper()
	b.runActions(chromedp.Navigate(b.baseURL + path))
}

func (b *browser) evaluateScript(script string) any {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[any](script))
	b.RequireNoError(err)
	return value
}

// waitForScript waits until script evaluates to a truthy value. It tolerates navigation.
func (b *browser) waitForScript(description, script string) {
	b.t.Helper()
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(20 * time.Millisecond) {
		if satisfied, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && !!(`+script+`)`)); satisfied {
			return
		}
	}
	b.t.Fatalf("timed out waiting for %s at %s:\n%.3000s", description, b.evaluateScript("location.href"), b.evaluateScript("document.body.innerText"))
}

// waitForText waits for a visible element that matches selector and contains text.
func (b *browser) waitForText(selector, text string) {
	b.t.Helper()
	b.waitForScript(selector+" to show "+text,
		fmt.Sprintf(`[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.innerText.includes(%q))`, selector, text))
}

// waitForCount waits until exactly count elements match selector.
func (b *browser) waitForCount(selector string, count int) {
	b.t.Helper()
	b.waitForScript(fmt.Sprint(count, " of ", selector), fmt.Sprintf(`document.querySelectorAll(%q).length === %d`, selector, count))
}

// waitForInViewport waits until the first element that matches selector is wholly in the viewport, and is not covered.
func (b *browser) waitForInViewport(selector string) {
	b.t.Helper()
	b.waitForScript(selector+" to be in the viewport", fmt.Sprintf(`(e => {
		const box = e.getClientRects()[0];
		return box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth && e.contains(document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2));
	})(document.querySelector(%q))`, selector))
}

// recordPosition returns a function that fails the test if the first element that matches selector has moved in the
// viewport, by more than the rounding of a scroll offset.
func (b *browser) recordPosition(selector string) (assertUnmoved func()) {
	b.t.Helper()
	measure := func() []any {
		return b.evaluateScript(fmt.Sprintf(`(box => [box.left, box.top])(document.querySelector(%q).getBoundingClientRect())`, selector)).([]any)
	}
	expected := measure()
	return func() {
		b.t.Helper()
		actual := measure()
		if !slices.EqualFunc(actual, expected, func(x, y any) bool { return math.Abs(x.(float64)-y.(float64)) <= 1 }) {
			b.t.Errorf("%s moved from %v to %v", selector, expected, actual)
		}
	}
}

// submitFields sets the named fields of the page's filters, and submits their form. fields alternates names and values.
func (b *browser) submitFields(fields ...string) {
	b.t.Helper()
	for i := 0; i < len(fields); i += 2 {
		b.evaluateScript(fmt.Sprintf(`document.querySelector("[name=%s]").value = %q`, fields[i], fields[i+1]))
	}
	b.clickElement(".filters button")
}

func (b *browser) clickElement(selector string) {
	b.t.Helper()
	b.waitForText(selector, "")
	b.runActions(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) pressKeys(keys string) {
	b.t.Helper()
	b.runActions(chromedp.KeyEvent(keys))
}

func (b *browser) assertFitsNarrowViewport() {
	b.t.Helper()
	b.runActions(chromedp.EmulateViewport(360, 700))
	b.waitForScript("the page to fit a narrow window", `document.documentElement.scrollWidth <= innerWidth`)
	b.runActions(chromedp.EmulateViewport(1200, 800))
}
