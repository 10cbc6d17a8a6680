package main

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/hookconfig"
	"github.com/hookwake/hookwake/events/source/claudecode"
	"github.com/hookwake/hookwake/hooks"
)

type explanation struct {
	Action  string         `json:"action"`
	Context *hooks.Context `json:"context,omitempty"`
	Error   string         `json:"error,omitempty"`
}

// runExplain prints the context that the chain returns, and gives the exit status.
func runExplain(dir home.Dir, sourceName string) int {
	c, err := runChainOnInput(dir, sourceName)
	result := explanation{Action: "continue", Context: &c}
	status := 0
	if err != nil {
		result = explanation{Action: "error", Error: err.Error()}
		status = 1
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(result) != nil {
		return 1
	}
	return status
}

func runChainOnInput(dir home.Dir, sourceName string) (hooks.Context, error) {
	in, err := readInput(0)
	if err != nil {
		return hooks.Context{}, err
	}
	if in.size > maxInputSize {
		return hooks.Context{}, fmt.Errorf("the input is over the limit of %d MB", maxInputSize>>20)
	}
	adapter, err := selectSource(sourceName, string(in.text))
	if err != nil {
		return hooks.Context{}, err
	}
	environment := adapter.ReadEnvironment(os.Getenv)
	env := readChainEnv(dir, environment)
	isContext := gjson.GetBytes(in.text, "context").Exists()
	if env[claudecode.ProjectDirVariable] == "" && adapter.DecodeHook(in.text).Dir == "" && !isContext {
		env[claudecode.ProjectDirVariable], _ = os.Getwd()
	}
	var calls []hooks.Context
	for _, translated := range adapter.TranslateHook(string(in.text)) {
		c, err := hooks.Parse(translated, env, time.Now())
		if err != nil {
			return c, err
		}
		calls = append(calls, c)
	}
	settings, err := hookconfig.Load(dir.Config())
	if err != nil {
		fmt.Fprintln(os.Stderr, "hookwake-hook: using the default settings:", err)
	}
	return runChain(buildChain(adapter, environment, settings), calls)
}
