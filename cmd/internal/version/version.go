// Package version reports the version of this build.
package version

import "runtime/debug"

// release is set by the linker for release archives.
var release string

// String returns the release, or the module version that `go install` recorded.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
