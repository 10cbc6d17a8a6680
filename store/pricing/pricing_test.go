package pricing

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"

	"github.com/hookwake/hookwake/events"
)

func sumResponses(responses ...events.Response) (usage Usage) {
	for _, response := range responses {
		for _, item := range ListItems(response) {
			usage.AddAmount(item.Model, item.Rate, Amount{Tokens: item.Tokens}, 1)
		}
	}
	return usage
}

func assertDollars(t *testing.T, name string, cost Cost, expected float64) {
	t.Helper()
	if cost.Dollars == nil || math.Abs(*cost.Dollars-expected) > 1e-9 {
		t.Errorf("%s: cost = %s, expected %v", name, encodeCost(cost), expected)
	}
}

func encodeCost(cost Cost) string {
	data, _ := json.Marshal(cost)
	return string(data)
}

func TestComputeCost_AppliesModifiers(t *testing.T) {
	mixed := events.Tokens{Input: 203, Output: 103, CacheRead: 2000, CacheCreation: 400}
	large := events.Tokens{Input: 100_000, Output: 20_000}
	half := events.ModelTokens{Model: "claude-haiku-5-5", Tokens: events.Tokens{Input: 60_000}}
	for name, test := range map[string]struct {
		response events.Response
		expected float64
	}{
		"standard":             {events.Response{Model: "claude-opus-5-6", Tokens: mixed}, 0.005272},
		"fast":                 {events.Response{Model: "claude-opus-4-8", Tokens: large, Fast: true}, 2},
		"fast, six times":      {events.Response{Model: "claude-opus-4-6", Tokens: large, Fast: true}, 6},
		"no fast price":        {events.Response{Model: "claude-sonnet-4-6", Tokens: large, Fast: true}, 0.6},
		"one-hour writes":      {events.Response{Model: "claude-haiku-4-5", Tokens: events.Tokens{CacheCreation: 3e6, CacheCreation1h: 1e6}}, 4.5},
		"US, but not searches": {events.Response{Model: "claude-haiku-4-5", Tokens: events.Tokens{Input: 1e6, WebSearches: 3}, USOnly: true}, 1.13},
		"at the threshold":     {events.Response{Model: "claude-haiku-5-5", Tokens: large}, 0.02},
		"over the threshold":   {events.Response{Model: "claude-haiku-5-5", Tokens: events.Tokens{Input: 100_000, CacheRead: 1, Output: 20_000}}, 0.10000005},
		"Gemini":               {events.Response{Model: "gemini-3.1-pro-preview", Tokens: events.Tokens{Input: 100_000, CacheRead: 100_000, Output: 20_000}}, 0.46},
		"Gemini, long prompt":  {events.Response{Model: "models/gemini-2.5-pro", Tokens: events.Tokens{Input: 100_000, CacheRead: 200_000, Output: 20_000}}, 0.6},
		"no long-prompt price": {events.Response{Model: "claude-sonnet-4-5[1m]", Tokens: events.Tokens{Input: 900_000}}, 2.7},
		"short iterations":     {events.Response{Model: half.Model, Tokens: events.Tokens{Input: 120_000}, Iterations: []events.ModelTokens{half, half}}, 0.012},
		"advisor at standard speed": {
			events.Response{Model: "claude-opus-4-8", Tokens: large, Fast: true, USOnly: true, Extras: []events.ModelTokens{{Model: "claude-opus-4-7", Tokens: large}}}, 3.3,
		},
	} {
		assertDollars(t, name, Prices{}.ComputeCost(sumResponses(test.response)), test.expected)
	}
}

func TestComputeCost_RecognizesSpellingsAndEstimatesNewModels(t *testing.T) {
	for model, expected := range map[string]string{
		"claude-sonnet-4-20250514":                     "$3.00",
		"claude-opus-4-20250514":                       "$15.00",
		"claude-opus-5-6[1m]":                          "$4.00",
		"us.anthropic.claude-sonnet-4-5-20250929-v1:0": "$3.00",
		"us-gov.anthropic.claude-opus-4-6-v1":          "$5.00",
		"claude-3-5-sonnet-v2@20241022":                "$3.00",
		"claude-haiku-4-5@20251001":                    "$1.00",
		"anthropic/claude-sonnet-4.5":                  "$3.00",
		"openrouter/anthropic/claude-3.5-haiku:beta":   "$0.80",
		"Claude-4.1-Opus":                              "$15.00",
		"claude-opus-5-7":                              "~$4.00",
		"claude-opus-4-9":                              "~$5.00",
		"claude-3-opus-20240229":                       "~$15.00",
		"claude-mythos-preview":                        "~$8.00",
		"claude-limerick-1":                            "no price",
		"local-llama":                                  "no price",
		"":                                             "no price",
	} {
		cost := Prices{}.ComputeCost(sumResponses(events.Response{Model: model, Tokens: events.Tokens{Input: 1e6}}))
		if cost.String() != expected {
			t.Errorf("%q costs %s, expected %s", model, cost, expected)
		}
	}
}

func TestComputeCost_PrefersUserPrices(t *testing.T) {
	prices := Prices{"claude-opus-4-8": {Input: 1}, "eu.anthropic.claude-haiku-4-5": {Input: 7}, "claude-opus-9": {Input: 2}}
	million := events.Tokens{Input: 1e6}
	assertDollars(t, "another spelling", prices.ComputeCost(sumResponses(events.Response{Model: "anthropic/claude-opus-4.8", Tokens: million})), 1)
	assertDollars(t, "fast", prices.ComputeCost(sumResponses(events.Response{Model: "claude-opus-4-8", Tokens: million, Fast: true})), 2)
	assertDollars(t, "one provider", prices.ComputeCost(sumResponses(events.Response{Model: "eu.anthropic.claude-haiku-4-5", Tokens: million})), 7)
	assertDollars(t, "another provider", prices.ComputeCost(sumResponses(events.Response{Model: "claude-haiku-4-5", Tokens: million})), 1)
	var reported Usage
	reported.AddAmount("claude-opus-9", Reported, Amount{Tokens: million, Nanodollars: 5e9}, 1)
	assertDollars(t, "reported", Prices{}.ComputeCost(reported), 5)
	assertDollars(t, "reported and overridden", prices.ComputeCost(reported), 2)
}

func TestUsage_SurvivesJSON(t *testing.T) {
	tokens := events.Tokens{Input: 5}
	usage := sumResponses(events.Response{Model: "m", Tokens: tokens}, events.Response{Model: "m", Tokens: tokens, Fast: true, USOnly: true})
	const expected = `{"m":{"input":10,"output":0,"cache_creation":0,"cache_read":0,"rates":{"fast,us_only":{"input":5,"output":0,"cache_creation":0,"cache_read":0}}}}`
	if data, _ := json.Marshal(usage); string(data) != expected {
		t.Errorf("JSON = %s", data)
	}
	var decoded Usage
	if err := json.Unmarshal([]byte(expected), &decoded); err != nil || !reflect.DeepEqual(decoded, usage) {
		t.Errorf("decoded %+v, %v", decoded, err)
	}
}
