package pricing

import (
	"bytes"
	"cmp"
	_ "embed" // for prices.toml
	"slices"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

// BuiltInPricesDate is when prices.toml was last compared with the prices that Claude Code uses.
const BuiltInPricesDate = "2027-01-08"

//go:embed prices.toml
var tableFile []byte

// tableRow is the built-in prices of some models.
type tableRow struct {
	Models              []string `toml:"models"`
	Standard            Price    `toml:"standard"`
	Fast                *Price   `toml:"fast"`
	LongPrompt          *Price   `toml:"long_prompt"`
	LongPromptThreshold int64    `toml:"long_prompt_threshold"`
}

type table struct {
	rows map[ModelID]tableRow
	ids  []ModelID // sorted by version
}

var loadTable = sync.OnceValue(func() table {
	var file struct {
		Rows []tableRow `toml:"price"`
	}
	if err := toml.NewDecoder(bytes.NewReader(tableFile)).DisallowUnknownFields().Decode(&file); err != nil {
		panic(err) // the file is part of the program
	}
	t := table{rows: map[ModelID]tableRow{}}
	for _, row := range file.Rows {
		for _, name := range row.Models {
			id := ParseModel(name)
			t.rows[id] = row
			t.ids = append(t.ids, id)
		}
	}
	slices.SortStableFunc(t.ids, func(a, b ModelID) int { return cmp.Compare(a.version, b.version) })
	return t
})

// priceMatch says how well a row fits a model.
type priceMatch int

const (
	matchNone priceMatch = iota
	matchNearest
	matchExact
)

func findRow(id ModelID) (tableRow, priceMatch) {
	t := loadTable()
	if row, listed := t.rows[id]; listed {
		return row, matchExact
	}
	if nearest, found := id.findNearest(t.ids); found {
		return t.rows[nearest], matchNearest
	}
	return tableRow{}, matchNone
}

func (r tableRow) selectPrice(rate Rate) Price {
	switch {
	case rate&Fast != 0 && r.Fast != nil:
		return *r.Fast
	case rate&LongPrompt != 0 && r.LongPrompt != nil:
		return *r.LongPrompt
	}
	return r.Standard
}

func isLongPrompt(model string, promptSize int64) bool {
	row, _ := findRow(ParseModel(model))
	return row.LongPrompt != nil && promptSize > row.LongPromptThreshold
}

// IsListed reports whether the built-in table has the model itself, and not only others of its family.
func IsListed(model string) bool {
	_, match := findRow(ParseModel(model))
	return match == matchExact
}

// computeMultiplier returns how many times the standard price a rate costs, which carries over to a user's price.
func (r tableRow) computeMultiplier(rate Rate) float64 {
	if r.Standard.Input == 0 {
		return 1
	}
	return r.selectPrice(rate).Input / r.Standard.Input
}
