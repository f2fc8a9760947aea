// Package version says which release the guard and the plugin are.
package version

import "runtime/debug"

// Release is also the chart's appVersion, and so the image's default tag.
const Release = "0.1.0"

// String returns the release, and the commit that it was built from if Go recorded one.
func String() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "(devel)" && build.Main.Version != "v"+Release {
		return Release + " (build " + build.Main.Version + ")"
	}
	return Release
}
