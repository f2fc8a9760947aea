package argocd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const (
	header     = "subject,groups,action,resource,object,expect\n"
	cleanTable = header + "zoë,\"a;Site Ops\",sync,applications,pay/api,allow\nci,,get,logs,*/*,deny\n"
)

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(cleanTable, ",", "\t"))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":      cleanTable,
		"BOM, CRLF":  "\ufeff" + strings.ReplaceAll(cleanTable, "\n", "\r\n"),
		"CR":         strings.ReplaceAll(cleanTable, "\n", "\r"),
		"semicolons": "sep=;\n" + strings.ReplaceAll(cleanTable, ",", ";"),
		"UTF-16":     utf16,
		"no header":  strings.TrimPrefix(cleanTable, header),
		"title":      "Who may, in 12\" type\n,,,,,\n# note\n" + cleanTable + ",,,,,\n\n",
		"rearranged": ",Expect ,Note,OBJECT,Resource,Action,Group,Subject\n,TRUE,why,pay/api,App,Sync,\"a, Site Ops\", zoë\u00a0\n,No,,,log,get,,ci,,",
	} {
		rows, err := Vocabulary{}.ParseTable("t.csv", []byte(text))
		require.NoError(t, err, name)
		for i := range rows {
			rows[i].Line = Line{}
		}
		assert.Equal(t, []Expectation{
			{Caller: Caller{"zoë", map[string][]string{GroupsClaim: {"a", "Site Ops"}}}, Request: Request{"sync", applications, "pay/api"}, Allowed: true},
			{Caller: Caller{"ci", map[string][]string{GroupsClaim: nil}}, Request: Request{"get", "logs", "*/*"}},
		}, rows, name)
	}
}

func TestGroupsAndClaims(t *testing.T) {
	rows, err := Vocabulary{}.ParseTable("t.csv", []byte("subject,groups,claims,action,resource,object,expect\nx,\"CN=Dev,OU=Eng;ops\",email=a@example.com,get,app,p/a,yes"))
	require.NoError(t, err)
	require.Equal(t, map[string][]string{GroupsClaim: {"CN=Dev,OU=Eng", "ops"}, "email": {"a@example.com"}}, rows[0].Caller.Claims)
}

func TestBadTables(t *testing.T) {
	for text, want := range map[string]string{
		"": `t.csv has no header with the columns subject, groups, action, resource, object, expect. Start it with the line "subject,groups,action,resource,object,expect"`,
		"subject,teams,action,resource,object,expect": "t.csv has no header with the columns groups.",
		header:                                   "t.csv has no rows under its header",
		"PK\x03\x04":                             "t.csv is a workbook. Save the sheet as CSV",
		header + "\na,,get,app,p/a,maybe":        `t.csv:3: expect is "maybe". Write allow or deny`,
		header + "a,,synk,app,p/a,deny":          `t.csv:2: "synk" is not a valid action for applications`,
		header + "a,,get,pods,p/a,deny":          `t.csv:2: "pods" is not a valid resource name`,
		header + "a,x,y,get,app,p/a,deny":        "t.csv:2: the row has 7 cells, and the header 6",
		header + ",,get,app,p/a,deny":            "t.csv:2: the row names nobody",
		header + "zo\xeb,,get,app,p/a,deny":      "t.csv:2: the row is not UTF-8",
		header + "a,\"x,get,app,p/a,deny\nb,,,,": "t.csv:2: a quote is out of place",
	} {
		_, err := Vocabulary{}.ParseTable("t.csv", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzTable(f *testing.F) {
	f.Add([]byte(cleanTable))
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := Vocabulary{}.ParseTable("t.csv", data)
		require.NotEqual(t, err != nil, len(rows) > 0)
	})
}

// largePolicy has 1,000 lines, for 100 teams or for one.
func largePolicy(teams int, verb string) Source {
	var text strings.Builder
	for i := range 100 {
		fmt.Fprintf(&text, "g, org:team%d, role:team%d\np, role:team%[2]d, applications, delete, p%[1]d/*-prod, deny\n", i, i%teams)
		for app := range 8 {
			fmt.Fprintf(&text, "p, role:team%d, applications, %s, p%d/app%d-*, allow\n", i%teams, verb, i, app)
		}
	}
	return source(text.String(), defaultKey, readonlyRole)
}

func BenchmarkPolicyOf1000Lines(b *testing.B) {
	var table strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&table, "user%d,org:team%d;other,sync,applications,p%[2]d/app%d-dev,allow\n", i, i%100, i%8)
	}
	for _, teams := range []int{100, 1} {
		s := largePolicy(teams, "*")
		b.Run(fmt.Sprintf("roles=%d/test 10000 rows", teams), func(b *testing.B) {
			for b.Loop() {
				policy := load(b, s)
				rows, err := Vocabulary{}.ParseTable("t.csv", []byte(table.String()))
				require.NoError(b, err)
				for _, row := range rows {
					require.True(b, policy.Meets(row))
				}
			}
		})
		b.Run(fmt.Sprintf("roles=%d/validate", teams), func(b *testing.B) {
			for b.Loop() {
				require.Empty(b, load(b, s).Warnings(true))
			}
		})
		b.Run(fmt.Sprintf("roles=%d/diff", teams), func(b *testing.B) {
			for b.Loop() {
				require.NotEmpty(b, Diff(load(b, s), load(b, largePolicy(teams, "sync"))))
			}
		})
	}
}
