package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	name  string
	value *T
	words []string
}

// addChoice adds such a flag, with its completion. What value holds now is the default.
func addChoice[T ~string](command *cobra.Command, value *T, name, shorthand, usage string, words ...T) {
	c := &choice[T]{name: name, value: value}
	for _, word := range words {
		c.words = append(c.words, string(word))
	}
	command.Flags().VarP(c, name, shorthand, usage+": "+c.alternatives())
	cobra.CheckErr(command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.words, cobra.ShellCompDirectiveNoFileComp)))
}

func (c *choice[T]) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("--%s must be %s", c.name, c.alternatives())
	}
	*c.value = T(word)
	return nil
}

func (c *choice[T]) String() string { return string(*c.value) }
func (c *choice[T]) Type() string   { return "string" }

func (c *choice[T]) alternatives() string {
	last := len(c.words) - 1
	return strings.TrimPrefix(strings.Join(c.words[:last], ", ")+" or "+c.words[last], " or ")
}
