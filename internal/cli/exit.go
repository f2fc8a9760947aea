package cli

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// exitError ends the plugin with this code. Without err nothing is printed: the output has said it all.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return "exit status " + strconv.Itoa(e.code)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

const answersByExitCode = "answers-by-exit-code"

// reserveExitOne is for a command whose exit code 1 is an answer. Its errors, a bad flag included, exit 2.
func reserveExitOne(command *cobra.Command) {
	if command.Annotations == nil {
		command.Annotations = map[string]string{}
	}
	command.Annotations[answersByExitCode] = "true"
}

func reportExit(out io.Writer, command *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	code := 1
	if exit, ok := errors.AsType[*exitError](err); ok {
		if code = exit.code; exit.err == nil {
			return code
		}
	} else if command.Annotations[answersByExitCode] != "" {
		code = 2
	}
	prefix := "Error: "
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
		_, _ = fmt.Fprintln(out, strings.TrimRight(prefix+terminalText(strings.TrimLeft(line, "\t")), " "))
		prefix = "  "
	}
	return code
}
