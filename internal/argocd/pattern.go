package argocd

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/gobwas/glob"
	"github.com/gobwas/glob/match"
	"github.com/gobwas/glob/syntax"
	"github.com/gobwas/glob/syntax/ast"
	"k8s.io/utils/lru"
)

// The time that gobwas/glob takes to compile a pattern grows steeply with these.
const (
	maxPatternBytes = 16 << 10
	maxWildcards    = 64
)

// globSpecials end a glob's literal text. The library takes NUL for the end of the pattern.
const globSpecials = "*?[{\\\x00"

// ErrTooComplex marks a policy that Argo CD may well load, and that cannot be checked.
var ErrTooComplex = errors.New("the policy is too complex to check")

// pattern is a glob or a regular expression, with the quirks of the library that Argo CD gives it to.
type pattern struct {
	text    string
	regex   bool
	matcher glob.Glob
	// prefix is what every match starts with.
	prefix string
	// malformed is why there is no matcher.
	malformed error
	// fatal means that reaching the pattern fails the whole identity. Otherwise a malformed one just does not match.
	fatal   bool
	sampled []string
}

type regexMatcher struct{ *regexp.Regexp }

func (r regexMatcher) Match(text string) bool { return r.MatchString(text) }

// compile returns a pattern that stops matching once ctx has ended.
func compile(ctx context.Context, text string, regex bool) (p *pattern) {
	p = &pattern{text: text, regex: regex}
	defer func() {
		if recover() != nil {
			p.malformed, p.fatal = errors.New("it crashes the glob library"), true
		}
	}()
	switch {
	case len(text) > maxPatternBytes || !regex && tooWild(text):
		p.malformed = fmt.Errorf("%w: a pattern has more than %d wildcards or %d KiB", ErrTooComplex, maxWildcards, maxPatternBytes>>10)
	case regex:
		expression, err := regexp.Compile(text)
		p.matcher, p.malformed, p.fatal = regexMatcher{expression}, err, err != nil
	default:
		if p.matcher, p.malformed = glob.Compile(text); p.malformed == nil {
			p.matcher = interruptible(ctx, p.matcher.(match.Matcher))
			p.prefix = text[:strings.IndexAny(text+"*", globSpecials)]
		}
	}
	return p
}

// tooWild counts only the longest of a list of alternatives.
func tooWild(text string) bool {
	var count func(*ast.Node) int
	count = func(node *ast.Node) (wildcards int) {
		for _, child := range node.Children {
			if node.Kind == ast.KindAnyOf {
				wildcards = max(wildcards, count(child))
			} else {
				wildcards += count(child)
			}
		}
		if node.Kind != ast.KindPattern && node.Kind != ast.KindText {
			wildcards++
		}
		return wildcards
	}
	tree, err := syntax.Parse(text)
	return err == nil && count(tree) > maxWildcards
}

// try reports a failure where Argo CD's enforcer would end in an error.
func (p *pattern) try(text string) (matched, failed bool) {
	if p.malformed != nil {
		return false, p.fatal
	}
	defer func() {
		if recover() != nil { // some globs, such as "a{}", do this
			failed = true
		}
	}()
	return p.matcher.Match(text), false
}

func (p *pattern) matches(text string) bool {
	matched, _ := p.try(text)
	return matched
}

// interruptible guards each point at which a glob backtracks, as that can take exponential time.
func interruptible(ctx context.Context, matcher match.Matcher) match.Matcher {
	switch node := matcher.(type) {
	case match.BTree:
		node.Left, node.Right = interruptible(ctx, node.Left), interruptible(ctx, node.Right)
		return untilDone{node, ctx}
	case match.AnyOf:
		for i, alternative := range node.Matchers {
			node.Matchers[i] = interruptible(ctx, alternative)
		}
	}
	return matcher
}

type untilDone struct {
	match.Matcher
	ctx context.Context
}

func (u untilDone) Match(text string) bool { return u.ctx.Err() == nil && u.Matcher.Match(text) }

// compileGlob is for the patterns of an AppProject and of the chart, which platform admins write.
func compileGlob(text string) *pattern { return compile(context.Background(), text, false) }

// globs keeps them compiled, as each request's user is matched against the controllers.
var globs = lru.New(256)

func globMatches(glob, text string) bool {
	if !strings.ContainsAny(glob, globSpecials) {
		return glob == text
	}
	compiled, known := globs.Get(glob)
	if !known {
		compiled = compileGlob(glob)
		globs.Add(glob, compiled)
	}
	return glob == "*" || compiled.(*pattern).matches(text)
}

// excludes reports, cheaply, that no match can start with this text.
func (p *pattern) excludes(prefix string) bool {
	return !strings.HasPrefix(p.prefix, prefix) && !strings.HasPrefix(prefix, p.prefix)
}
