package argocd

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// ExpectationsLabel marks a ConfigMap, in Argo CD's namespace, whose every key is an expectation table.
const ExpectationsLabel = "guard.glowpod.dev/argocd-expectations"

// Expectation is one row of a table.
type Expectation struct {
	Line    Line
	Caller  Caller
	Request Request
	Allowed bool
}

// Failure words what is wrong when the policy gives the other answer.
func (e Expectation) Failure() string {
	who := fmt.Sprintf("%q", e.Caller.Subject)
	if groups := e.Caller.Claims[GroupsClaim]; len(groups) > 0 {
		who += fmt.Sprintf(" in %q", groups)
	}
	if e.Allowed {
		return fmt.Sprintf("%s: %s cannot %q, and should", e.Line.Where(), who, e.Request)
	}
	return fmt.Sprintf("%s: %s can %q, and should not", e.Line.Where(), who, e.Request)
}

// Caveats lists the rows that expect a denial, and guard less than they seem to.
func Caveats(rows []Expectation) []Problem {
	var caveats []Problem
	for _, row := range rows {
		switch object := row.Request.Object; {
		case row.Allowed:
		case row.Request.isBare():
			caveats = append(caveats, row.Line.problem(bareObject, object))
		case object == "" || strings.Contains(object, "*"):
			caveats = append(caveats, row.Line.problem("the object %q is taken as one name, so the row can pass while a real one is allowed. Name the object", object))
		}
	}
	return caveats
}

// Meets reports whether the policy gives the expected answer.
func (p *Policy) Meets(e Expectation) bool { return p.Allows(e.Caller, e.Request) == e.Allowed }

// columns are in the order of a table without a header.
var (
	columns       = []string{"subject", "groups", "action", "resource", "object", "expect"}
	columnAliases = map[string]string{"group": "groups", "expected": "expect", "claim": "claims"}
	answers       = map[string]bool{
		"allow": true, "allowed": true, "yes": true, "y": true, "true": true, "1": true,
		"deny": false, "denied": false, "no": false, "n": false, "false": false, "0": false,
	}
)

// ParseTable reads an expectation table as a spreadsheet saves it, or ConfigMaps of tables. Keep the
// vocabulary strict, as a misspelt row that expects a denial could never fail.
func (v Vocabulary) ParseTable(source string, data []byte) ([]Expectation, error) {
	if looksLikeManifest.Match(asUTF8(data)) {
		return v.tablesInManifests(source, data)
	}
	return v.parseCSV(source, data)
}

func (v Vocabulary) parseCSV(source string, data []byte) ([]Expectation, error) {
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		return nil, fmt.Errorf("%s is a workbook. Save the sheet as CSV", source)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(asUTF8(data)))
	for _, delimiter := range ",;\t|" {
		if rows, found, err := v.parseRows(source, text, delimiter); found {
			return rows, err
		}
	}
	first, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "\n")
	missing := slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return strings.Contains(first, name) })
	if len(missing) == 0 {
		missing = columns
	}
	return nil, fmt.Errorf("%s has no header with the columns %s. Start it with the line %q", source, strings.Join(missing, ", "), strings.Join(columns, ","))
}

// parseRows reports whether, with this delimiter, the text has a header or starts with a row.
func (v Vocabulary) parseRows(source, text string, delimiter rune) (rows []Expectation, found bool, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.Comment, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, '#', -1, delimiter != '\t'
	var header []string
	var problems Problems
	for first := true; ; {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			if header != nil {
				problems = append(problems, Line{Source: source, Number: malformed.StartLine}.problem("a quote is out of place. Quote a whole cell, and double any quote in it"))
			}
			continue
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		if strings.Join(cells, "") == "" || strings.HasPrefix(cells[0], "#") {
			continue
		}
		if names := headerIn(cells); names != nil {
			header = names
			continue
		}
		if first && header == nil {
			if _, err := (Vocabulary{}).parseRow(columns, cells); err == nil {
				header = columns
			}
		}
		if first = false; header == nil {
			continue // a title
		}
		number, _ := reader.FieldPos(0)
		row, err := v.parseRow(header, cells)
		if row.Line = (Line{Source: source, Number: number}); err != nil {
			problems = append(problems, row.Line.problem("%v", err))
		}
		rows = append(rows, row)
	}
	if len(problems) > 0 {
		return nil, true, problems
	}
	if len(rows) == 0 {
		err = fmt.Errorf("%s has no rows under its header, and would pass whatever the policy", source)
	}
	return rows, header != nil, err
}

// headerIn returns the columns' names if the cells have all that are needed.
func headerIn(cells []string) []string {
	if !slices.ContainsFunc(cells, func(cell string) bool { return strings.EqualFold(cell, columns[0]) }) {
		return nil
	}
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = cmp.Or(columnAliases[strings.ToLower(cell)], strings.ToLower(cell))
	}
	for _, name := range columns {
		if !slices.Contains(names, name) {
			return nil
		}
	}
	return names
}

func (v Vocabulary) parseRow(header, cells []string) (row Expectation, err error) {
	cell := func(name string) string {
		if i := slices.Index(header, name); i >= 0 && i < len(cells) {
			return cells[i]
		}
		return ""
	}
	if len(cells) > len(header) && strings.Join(cells[len(header):], "") != "" {
		return row, fmt.Errorf("the row has %d cells, and the header %d. Quote a cell that holds the delimiter", len(cells), len(header))
	}
	if used := cell("subject") + cell("groups") + cell("claims") + cell("object"); !utf8.ValidString(used) {
		return row, errors.New("the row is not UTF-8. Save the table as CSV UTF-8")
	}
	var known bool
	if row.Allowed, known = answers[strings.ToLower(cell("expect"))]; !known {
		return row, fmt.Errorf("expect is %q. Write allow or deny", cell("expect"))
	}
	row.Caller = Caller{Subject: cell("subject"), Claims: map[string][]string{GroupsClaim: splitList(cell("groups"))}}
	if cell("subject")+cell("groups")+cell("claims") == "" {
		return row, errors.New("the row names nobody. Give it a subject or a group, also where cells were merged")
	}
	for _, claim := range splitList(cell("claims")) {
		if err := row.Caller.AddClaim(claim); err != nil {
			return row, err
		}
	}
	action, resource := cell("action"), cell("resource")
	if v.own == nil { // spreadsheets capitalise words, and Argo CD's own are all in lower case
		verb, _, _ := strings.Cut(action, "/")
		action, resource = strings.ToLower(verb)+action[len(verb):], strings.ToLower(resource)
	}
	row.Request, err = v.ParseRequest(action, resource, cell("object"))
	return row, err
}

// splitList leaves the commas of an LDAP name such as CN=Dev,OU=Eng alone.
func splitList(cell string) []string {
	var values []string
	for part := range strings.FieldsFuncSeq(cell, func(r rune) bool { return r == ';' || r == '|' || r == '\n' }) {
		items := []string{part}
		if !strings.Contains(part, "=") {
			items = strings.Split(part, ",")
		}
		for _, item := range items {
			if item = strings.TrimSpace(item); item != "" {
				values = append(values, item)
			}
		}
	}
	return values
}
