package pricing

import (
	"maps"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
)

// Rate is the set of conditions that change what a model's tokens cost. The zero value is the standard price.
type Rate uint8

// The conditions. Their values are stored in the projection.
const (
	Fast       Rate = 1 << iota
	LongPrompt      // the prompt is over the model's threshold
	USOnly          // inference was restricted to the United States
	Reported        // the coding agent stated the cost, and that differs from the table's
	Guessed         // with Reported: the coding agent had no price for the model either, or reported only a part of the usage
)

var rateNames = []string{"fast", "long_prompt", "us_only", "reported", "guessed"}

// MarshalText joins the names of the conditions with commas.
func (r Rate) MarshalText() ([]byte, error) {
	var names []string
	for bit, name := range rateNames {
		if r&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return []byte(strings.Join(names, ",")), nil
}

// UnmarshalText ignores the names that a later release may add.
func (r *Rate) UnmarshalText(text []byte) error {
	*r = 0
	for name := range strings.SplitSeq(string(text), ",") {
		if bit := slices.Index(rateNames, name); bit >= 0 {
			*r |= 1 << bit
		}
	}
	return nil
}

// Amount is some usage at one rate.
type Amount struct {
	events.Tokens
	// Nanodollars is the cost that the coding agent stated, if the rate is Reported.
	Nanodollars int64 `json:"nanodollars,omitempty"`
}

// AddScaled returns a with sign times b added.
func (a Amount) AddScaled(b Amount, sign int64) Amount {
	return Amount{Tokens: a.Tokens.AddScaled(b.Tokens, sign), Nanodollars: a.Nanodollars + sign*b.Nanodollars}
}

// ModelUsage is all usage of one model.
type ModelUsage struct {
	events.Tokens
	// Rates holds the parts of Tokens that do not have the standard price.
	Rates map[Rate]Amount `json:"rates,omitempty"`
}

// SplitByRate returns all parts of the usage, the standard one included unless it is empty.
func (u ModelUsage) SplitByRate() map[Rate]Amount {
	parts := map[Rate]Amount{}
	maps.Copy(parts, u.Rates)
	standard := u.Tokens
	for _, amount := range u.Rates {
		standard = standard.AddScaled(amount.Tokens, -1)
	}
	if standard != (events.Tokens{}) {
		parts[0] = Amount{Tokens: standard}
	}
	return parts
}

// Usage is usage by the model's name.
type Usage map[string]ModelUsage

// AddAmount adds sign times amount. It drops a model or a rate that becomes empty.
func (u *Usage) AddAmount(model string, rate Rate, amount Amount, sign int64) {
	if *u == nil {
		*u = Usage{}
	}
	sum := (*u)[model]
	sum.Tokens = sum.AddScaled(amount.Tokens, sign)
	if rate != 0 {
		if sum.Rates == nil {
			sum.Rates = map[Rate]Amount{}
		}
		sum.Rates[rate] = sum.Rates[rate].AddScaled(amount, sign)
		if sum.Rates[rate] == (Amount{}) {
			delete(sum.Rates, rate)
		}
	}
	(*u)[model] = sum
	if sum.Tokens == (events.Tokens{}) && len(sum.Rates) == 0 {
		delete(*u, model)
	}
}

// AddUsage adds all of other.
func (u *Usage) AddUsage(other Usage) {
	for model, usage := range other {
		for rate, amount := range usage.SplitByRate() {
			u.AddAmount(model, rate, amount, 1)
		}
	}
}

// Item is usage of one model at one rate.
type Item struct {
	Model string
	Rate  Rate
	events.Tokens
}

// ListItems splits a response by model and rate. The rate depends on the response's own counts, so it has to be
// chosen before tokens are summed.
func ListItems(response events.Response) []Item {
	var rate Rate
	if response.USOnly {
		rate = USOnly
	}
	var items []Item
	addItem := func(model string, rate Rate, tokens events.Tokens) {
		if isLongPrompt(model, tokens.PromptSize()) {
			rate |= LongPrompt
		}
		index := slices.IndexFunc(items, func(item Item) bool { return item.Model == model && item.Rate == rate })
		if index < 0 {
			index = len(items)
			items = append(items, Item{Model: model, Rate: rate})
		}
		items[index].Tokens = items[index].AddScaled(tokens, 1)
	}
	ownRate := rate
	if response.Fast {
		ownRate |= Fast
	}
	if len(response.Iterations) == 0 {
		addItem(response.Model, ownRate, response.Tokens)
	}
	for _, iteration := range response.Iterations {
		addItem(iteration.Model, ownRate, iteration.Tokens)
	}
	for _, extra := range response.Extras {
		addItem(extra.Model, rate, extra.Tokens)
	}
	return items
}
