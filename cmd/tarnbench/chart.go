package main

import (
	"fmt"
	"math"
	"os"
	"strings"
)

// writeChart draws a round's time at each size as SVG, on logarithmic scales.
func writeChart(path string, trials []*trial) error {
	const left, right, top, bottom = 70.0, 540.0, 50.0, 300.0
	x := func(i int) float64 { return left + 20 + (right-left-40)*float64(i)/float64(max(1, len(trials)-1)) }
	y := func(seconds float64) float64 { return bottom - (bottom-top)*(math.Log10(seconds)+1)/3 } // 0.1 to 100 s
	var svg strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	line(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 680 340" font-family="sans-serif" font-size="13" fill="#333">`)
	line(`<rect width="680" height="340" fill="#fff"/><text x="20" y="26" font-size="15">Time to apply 1,000 changed orders</text>`)
	for _, seconds := range []float64{0.1, 1, 10, 100} {
		line(`<path d="M%g %.1fH%g" stroke="#ddd"/><text x="%g" y="%.1f" text-anchor="end">%g s</text>`, left, y(seconds), right, left-8, y(seconds)+4, seconds)
	}
	for i, t := range trials {
		line(`<text x="%.1f" y="%g" text-anchor="middle">%gM orders</text>`, x(i), bottom+24, float64(t.size)/1e6)
	}
	colors := map[string]string{tarnName: "#0b6e78", "rebuild": "#b4432f", "by hand": "#a06a00", "indexed": "#7456a8"}
	for _, name := range []string{"rebuild", "by hand", "indexed", tarnName} {
		var points []string
		var lastX, last float64
		for i, t := range trials {
			if seconds, measured := t.roundSeconds[name]; measured {
				lastX, last = x(i), seconds
				points = append(points, fmt.Sprintf("%.1f,%.1f", lastX, y(last)))
				line(`<circle cx="%.1f" cy="%.1f" r="3.5" fill="%s"/>`, lastX, y(last), colors[name])
			}
		}
		if len(points) > 0 {
			line(`<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`, strings.Join(points, " "), colors[name])
			line(`<text x="%.1f" y="%.1f" fill="%s">%s, %.2g s</text>`, lastX+10, y(last)+4, colors[name], name, last)
		}
	}
	line(`</svg>`)
	return os.WriteFile(path, []byte(svg.String()), 0o644)
}
