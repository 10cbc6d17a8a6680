package testenv

import (
	"time"

	"github.com/hookwake/hookwake/events"
)

// RunDemoSession simulates the bundled session: a failed call, a subagent, an edit, a denied call, a secret and two
// memories.
func (env *Environment) RunDemoSession() *Session {
	session := env.NewSession()
	session.Clock = time.Now().Add(-4 * time.Minute)
	session.TokensPerMessage = events.Tokens{Input: 12, Output: 310, CacheCreation: 1800, CacheRead: 24000}
	env.WriteFile(session.Dir+"/cart.go", "func Total(lines []Line) float64 {\n\tsum := 0.0\n\tfor _, l := range lines {\n\t\tsum += l.Price\n\t}\n\treturn sum\n}\n")
	session.Start()
	session.SubmitPrompt("The cart total is off by a cent. Fix it. From now on always keep money in whole cents.")
	session.AppendText("I will run the tests first.")
	session.BeginToolCall("Bash", Object{"command": "go test ./..."}).Fail("Exit code 1\n--- FAIL: TestTotal: got 30.299999, want 30.30")
	session.RunSubagent("Find every use of Line.Price", func() string {
		session.SimulateBash("grep -rn '\\.Price' .", "cart.go:4: sum += l.Price")
		return "Only cart.go uses it."
	})
	session.EditFile("cart.go", "func Total(lines []Line) int64 {\n\tvar sum int64\n\tfor _, l := range lines {\n\t\tsum += l.Cents\n\t}\n\treturn sum\n}\n")
	session.BeginToolCall("Read", Object{"file_path": session.Dir + "/.env"}).Deny("PreToolUse:Read hook error: this call touches a .env file, which holds secrets")
	session.SimulateBash("STRIPE_KEY=sk_live_"+"51Hq8ZtK3mWv7Rb2Xn9Ld4Ys go test ./...", "ok  \tshop\t0.012s")
	session.FinishTurn("The total is right now. We decided to use int64 cents instead of floats because sums must be exact.")
	session.End()
	return session
}
