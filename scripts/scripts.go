// Package scripts embeds the bundled Lua: the scripts, their libraries under lib, and the demo scenario.
package scripts

import "embed"

// FS holds the bundled files.
//
//go:embed *.lua lib scenarios
var FS embed.FS
