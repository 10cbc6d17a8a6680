// Package pricing computes what token usage costs.
//
// A model's cost comes from the first of these that has it: the user's prices, the cost that the coding agent reported,
// the built-in table, and the table's nearest model of the same family, which is an estimate.
package pricing

import (
	"fmt"
	"math"
	"slices"

	"github.com/hookwake/hookwake/events"
)

const (
	// NanodollarsPerDollar scales costs to whole numbers, so that the order of a sum cannot change it.
	NanodollarsPerDollar = 1e9

	webSearchNanodollars = NanodollarsPerDollar / 100
	usOnlyMultiplier     = 1.1
)

// Price is what a model costs, in US dollars per million tokens. Cache prices that are left out follow the usual
// ratios to Input.
type Price struct {
	Input        float64  `toml:"input"`
	Output       float64  `toml:"output"`
	CacheWrite   *float64 `toml:"cache_write"`
	CacheWrite1h *float64 `toml:"cache_write_1h"`
	CacheRead    *float64 `toml:"cache_read"`
}

// computeNanodollars applies multiplier to the tokens, and not to web searches.
func (p Price) computeNanodollars(t events.Tokens, multiplier float64) int64 {
	getCachePrice := func(given *float64, ratio float64) float64 {
		if given != nil {
			return *given
		}
		return ratio * p.Input
	}
	microdollars := float64(t.Input)*p.Input + float64(t.Output)*p.Output +
		float64(t.CacheCreation-t.CacheCreation1h)*getCachePrice(p.CacheWrite, 1.25) +
		float64(t.CacheCreation1h)*getCachePrice(p.CacheWrite1h, 2) +
		float64(t.CacheRead)*getCachePrice(p.CacheRead, 0.1)
	return int64(math.Round(1000*microdollars*multiplier)) + t.WebSearches*webSearchNanodollars
}

func (r tableRow) computeNanodollars(rate Rate, tokens events.Tokens) int64 {
	if rate&USOnly != 0 {
		return r.selectPrice(rate).computeNanodollars(tokens, usOnlyMultiplier)
	}
	return r.selectPrice(rate).computeNanodollars(tokens, 1)
}

// EstimateCost returns the item's cost in nanodollars by the built-in table. For a model of an unknown family it is
// good only for comparing with other items of that model.
func (i Item) EstimateCost() int64 {
	row, match := findRow(ParseModel(i.Model))
	if match == matchNone {
		row.Standard = Price{Input: 1, Output: 5}
	}
	return row.computeNanodollars(i.Rate, i.Tokens)
}

// Prices are a user's prices by model. They add to the built-in ones, and win over them.
type Prices map[string]Price

// findPrice prefers the model's exact name to another spelling of it, and a short spelling to a long one.
func (p Prices) findPrice(model string, id ModelID) (Price, bool) {
	if price, found := p[model]; found {
		return price, true
	}
	best := ""
	for name := range p {
		isBetter := best == "" || len(name) < len(best) || len(name) == len(best) && name < best
		if isBetter && isPlainName(name) && ParseModel(name) == id {
			best = name
		}
	}
	price, found := p[best]
	return price, found
}

// Cost is what some usage cost.
type Cost struct {
	// Dollars leaves out the models in Unpriced. It is nil if no model has a price.
	Dollars  *float64 `json:"cost"`
	Unpriced []string `json:"unpriced_models,omitempty"`
	// Estimated lists the models that are in Dollars at another model's price.
	Estimated []string `json:"estimated_models,omitempty"`
}

// ComputeCost prices usage by model.
func (p Prices) ComputeCost(models Usage) Cost {
	var cost Cost
	var nanodollars int64
	hasPrice := len(models) == 0
	for model, usage := range models {
		id := ParseModel(model)
		row, match := findRow(id)
		userPrice, hasUserPrice := p.findPrice(model, id)
		for rate, amount := range usage.SplitByRate() {
			isEstimate := false
			switch {
			case hasUserPrice:
				nanodollars += userPrice.computeNanodollars(amount.Tokens, row.computeMultiplier(rate))
			case rate&Reported != 0:
				nanodollars += amount.Nanodollars
				isEstimate = rate&Guessed != 0
			case match == matchNone:
				cost.Unpriced = append(cost.Unpriced, model)
				continue
			default:
				nanodollars += row.computeNanodollars(rate, amount.Tokens)
				isEstimate = match == matchNearest
			}
			hasPrice = true
			if isEstimate {
				cost.Estimated = append(cost.Estimated, model)
			}
		}
	}
	cost.Unpriced = sortUnique(cost.Unpriced)
	cost.Estimated = sortUnique(cost.Estimated)
	if hasPrice {
		cost.Dollars = new(float64(nanodollars) / NanodollarsPerDollar)
	}
	return cost
}

func sortUnique(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// String is the cost as people read it. An estimate begins with a tilde.
func (c Cost) String() string {
	if c.Dollars == nil {
		return "no price"
	}
	text := fmt.Sprintf("$%.2f", *c.Dollars)
	if *c.Dollars > 0 && *c.Dollars < 0.005 {
		text = "<$0.01"
	}
	if len(c.Estimated) > 0 {
		text = "~" + text
	}
	if len(c.Unpriced) > 0 {
		text += " + no price"
	}
	return text
}
