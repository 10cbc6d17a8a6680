package home

import "github.com/hookwake/hookwake/events/exchange"

// Exchange holds the remote requests and prompts that are in progress.
func (d Dir) Exchange() exchange.Dir { return exchange.Dir(d.Path("remote")) }
