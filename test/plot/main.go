// Command plot draws the first table of docs/performance.md, from standard input, as an SVG.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"html"
	"io"
	"os"
	"strconv"
	"strings"
)

const (
	width, labelWidth, barsWidth = 760, 270, 440
	top, rowHeight, barHeight    = 44, 54, 14
)

var (
	contenders = [3]string{"Floor", "Guard", "Accurate"}
	colours    = [3]string{"#8c959f", "#0969da", "#d4761e"}
)

// row holds each contender's time as a multiple of the floor's.
type row struct {
	work  string
	times [3]float64
}

func main() {
	rows, err := read(os.Stdin)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Print(draw(rows))
}

// read takes the rows that have a time for all three, which must share a unit.
func read(page io.Reader) (rows []row, _ error) {
	lines, inTable := bufio.NewScanner(page), false
	for lines.Scan() {
		cells := strings.Split(lines.Text(), "|")
		inTable = len(cells) > 5 && (inTable || strings.HasPrefix(lines.Text(), "| Work | "+strings.Join(contenders[:], " | ")))
		if !inTable {
			continue
		}
		var times [3]float64
		for i := range times {
			number, _, _ := strings.Cut(strings.TrimSpace(cells[2+i]), " ")
			times[i], _ = strconv.ParseFloat(number, 64) // zero for a heading or an empty cell
		}
		if floor := times[0]; floor > 0 {
			rows = append(rows, row{strings.TrimSpace(cells[1]), [3]float64{1, times[1] / floor, times[2] / floor}})
		}
	}
	if len(rows) == 0 {
		return nil, errors.Join(lines.Err(), errors.New("found no table with the columns Work, "+strings.Join(contenders[:], ", ")))
	}
	return rows, lines.Err()
}

func draw(rows []row) string {
	var longest float64
	for _, r := range rows {
		longest = max(longest, r.times[0], r.times[1], r.times[2])
	}
	var svg strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	add(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">`, width, top+len(rows)*rowHeight)
	add("<!-- `make generate` draws this from docs/performance.md. -->")
	add(`<rect width="100%%" height="100%%" fill="white"/>`)
	add(`<text x="%d" y="24" text-anchor="end" font-weight="bold">Time, as a multiple of the floor's</text>`, labelWidth-10)
	for i, name := range contenders {
		add(`<rect x="%d" y="13" width="12" height="12" fill="%s"/><text x="%d" y="24">%s</text>`, labelWidth+80*i, colours[i], labelWidth+80*i+17, name)
	}
	for n, r := range rows {
		y := top + n*rowHeight
		add(`<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-10, y+2*barHeight-3, html.EscapeString(r.work))
		for i, multiple := range r.times {
			length := int(multiple / longest * barsWidth)
			add(`<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/><text x="%d" y="%d" font-size="11">%.1f</text>`,
				labelWidth, y+i*barHeight, length, barHeight-1, colours[i], labelWidth+length+5, y+(i+1)*barHeight-4, multiple)
		}
	}
	add("</svg>")
	return svg.String()
}
