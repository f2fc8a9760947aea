package cli

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestUsersTextStaysText(t *testing.T) {
	view := table{columns: []string{"NAME", "NOTE"}}
	view.add("a\x1b[2J\tb\nc\u202e", "")
	view.add(`=SUM(A1),"x"`, " @josé")
	for format, want := range map[outputFormat]string{
		formatTable: "NAME                   NOTE\n" + `a\x1b[2J\tb\nc\u202e   -` + "\n" + `=SUM(A1),"x"            @josé` + "\n",
		formatCSV:   "name,note\n" + `a\x1b[2J\tb\nc\u202e,` + "\n" + `"'=SUM(A1),""x""",' @josé` + "\n",
		formatName:  `a\x1b[2J\tb\nc\u202e` + "\n" + `=SUM(A1),"x"` + "\n",
	} {
		var out strings.Builder
		require.NoError(t, printResult(&out, format, view.rows, view))
		require.Equal(t, want, out.String(), format)
	}
}

func TestExitCodes(t *testing.T) {
	plain, answering := &cobra.Command{}, &cobra.Command{}
	reserveExitOne(answering)
	for _, c := range []struct {
		command *cobra.Command
		err     error
		want    string
	}{
		{plain, nil, "0 "},
		{plain, errors.New("no\x1b\nway"), "1 Error: no\\x1b\n  way\n"},
		{answering, errors.New("bad flag"), "2 Error: bad flag\n"},
		{answering, &exitError{code: 1}, "1 "},
	} {
		var out strings.Builder
		code := reportExit(&out, c.command, c.err)
		require.Equal(t, c.want, fmt.Sprint(code, " ", out.String()))
	}
}

func TestProgressShowsOnlyLongWorkOnATerminal(t *testing.T) {
	for _, c := range []struct {
		terminal bool
		each     time.Duration
		want     string
	}{
		{true, 400 * time.Millisecond, "Working: 0/2, 0s\r\x1b[Ka done\nWorking: 1/2, 0s\r\x1b[Kb done\n"},
		{true, 100 * time.Millisecond, "a done\nb done\n"},
		{false, 400 * time.Millisecond, "a done\nb done\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			p := newPlugin(genericiooptions.IOStreams{Out: &out, ErrOut: &out}, &pflag.FlagSet{})
			p.screen.terminal = c.terminal
			require.NoError(t, inTurn(p, "Working", []string{"a", "b"}, func(name string) error {
				<-time.After(c.each)
				p.changed(name, "done")
				return nil
			}))
			require.Equal(t, c.want, out.String())
		})
	}
}
