package hooks

import _ "embed"

// Mod is register.js: the module that the client runs to submit remote prompts.
//
//go:embed register.js
var Mod string
