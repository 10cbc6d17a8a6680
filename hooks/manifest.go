package hooks

import _ "embed"

// Manifest is hooks.json: the events that hookwake asks the client for, as a plugin registers them.
//
//go:embed hooks.json
var Manifest string
