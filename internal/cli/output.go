package cli

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// outputFormat is the value of -o. A command may add formats of its own, and print those itself.
type outputFormat string

const (
	formatTable outputFormat = "table"
	formatJSON  outputFormat = "json"
	formatYAML  outputFormat = "yaml"
	formatName  outputFormat = "name"
	formatCSV   outputFormat = "csv"
)

// addOutput adds -o. The first format is the default; with none given, it takes all of the above.
func addOutput(command *cobra.Command, formats ...outputFormat) *outputFormat {
	if len(formats) == 0 {
		formats = []outputFormat{formatTable, formatJSON, formatYAML, formatName, formatCSV}
	}
	format := formats[0]
	addChoice(command, &format, "output", "o", "the format", formats...)
	return &format
}

// table holds cells as they are. Printing makes them safe.
type table struct {
	columns []string
	rows    [][]string
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

// withoutEmptyColumns is for people: a script needs the same columns every time.
func (t *table) withoutEmptyColumns() *table {
	narrow := &table{rows: make([][]string, len(t.rows))}
	for column, title := range t.columns {
		if slices.ContainsFunc(t.rows, func(row []string) bool { return row[column] != "" }) {
			narrow.columns = append(narrow.columns, title)
			for i, row := range t.rows {
				narrow.rows[i] = append(narrow.rows[i], row[column])
			}
		}
	}
	return narrow
}

// printResult prints data as JSON or YAML, and view in the other formats. -o name is its first column.
func printResult[T any](out io.Writer, format outputFormat, data T, view table) error {
	switch format {
	case formatJSON, formatYAML:
		return printData(out, format, data)
	case formatCSV:
		return view.printCSV(out)
	case formatName:
		return view.printNames(out)
	default:
		return view.print(out)
	}
}

// printData prints YAML if that is the format, and otherwise JSON.
func printData[T any](out io.Writer, format outputFormat, data T) error {
	text, err := json.MarshalIndent(data, "", "    ")
	if text = append(text, '\n'); err == nil && format == formatYAML {
		text, err = yaml.Marshal(data)
	}
	if err != nil {
		return err
	}
	_, err = out.Write(text)
	return err
}

func (t *table) print(out io.Writer) error {
	var text strings.Builder // a tabwriter writes each cell by itself
	aligned := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, row := range append([][]string{t.columns}, t.rows...) {
		cells := mapCells(row, func(cell string) string { return cmp.Or(terminalText(cell), "-") })
		_, _ = fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	_ = aligned.Flush() // into memory
	_, err := io.WriteString(out, text.String())
	return err
}

func (t *table) printCSV(out io.Writer) error {
	records := [][]string{mapCells(t.columns, strings.ToLower)}
	for _, row := range t.rows {
		records = append(records, mapCells(row, spreadsheetText))
	}
	return csv.NewWriter(out).WriteAll(records)
}

func (t *table) printNames(out io.Writer) error {
	var text strings.Builder
	printed := map[string]bool{}
	for _, row := range t.rows {
		if !printed[row[0]] {
			printed[row[0]] = true
			text.WriteString(terminalText(row[0]) + "\n")
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func mapCells(row []string, change func(string) string) []string {
	cells := make([]string, len(row))
	for i, cell := range row {
		cells[i] = change(cell)
	}
	return cells
}

// terminalText spells out, as Go would, each character that could move the cursor, start a line or hide text.
func terminalText(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

// spreadsheetText also keeps a cell from being run as a formula.
func spreadsheetText(text string) string {
	text = terminalText(text)
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@") == 0 {
		return "'" + text
	}
	return text
}
