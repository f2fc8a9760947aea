// Package charts carries the chart into the plugin, so that its defaults have one source.
package charts

import "embed"

// Name is the chart's folder in Files.
const Name = "glowpod-guard"

// Files holds the chart.
//
//go:embed all:glowpod-guard
var Files embed.FS
