package argocd

// No list holds every request, so the warnings, the diff and the gaps try samples that are made from
// a policy's own patterns. Each is put to the real matchers, so what it shows is true.

import (
	"iter"
	regexsyntax "regexp/syntax"
	"slices"
	"strings"
	"unicode"

	globsyntax "github.com/gobwas/glob/syntax"
	"github.com/gobwas/glob/syntax/ast"
)

// In a sample these stand for text that no pattern names, and that only a wildcard matches.
const (
	anyText = "\x01\x01\x01"
	anyChar = "\x02"
)

const (
	maxSamples      = 1024
	maxClassSamples = 10
)

// shown spells a sample as a glob.
var shown = strings.NewReplacer(anyText, "*", anyChar, "?").Replace

func (p *pattern) samples() []string {
	if p.sampled != nil || p.malformed != nil {
		return p.sampled
	}
	var candidates []string
	if p.regex {
		tree, _ := regexsyntax.Parse(p.text, regexsyntax.Perl) // it has compiled
		ends := []string{"", anyText}                          // it is not anchored
		candidates = product(product(ends, regexSamples(tree.Simplify())), ends)
	} else {
		tree, _ := globsyntax.Parse(p.text) // it has compiled
		candidates = globSamples(tree)
	}
	p.sampled = slices.DeleteFunc(append([]string{}, distinct(candidates)...), func(sample string) bool { return !p.matches(sample) })
	return p.sampled
}

func globSamples(node *ast.Node) []string {
	samples := []string{""}
	switch value := node.Value.(type) {
	case ast.Text:
		return []string{value.Text}
	case ast.List:
		if samples = []string{anyChar}; !value.Not {
			samples = strings.Split(value.Chars, "")
		}
	case ast.Range:
		if samples = []string{anyChar}; !value.Not {
			samples = between(value.Lo, value.Hi)
		}
	}
	switch node.Kind {
	case ast.KindAny, ast.KindSuper:
		return []string{anyText}
	case ast.KindSingle:
		return []string{anyChar}
	case ast.KindPattern:
		for _, child := range node.Children {
			samples = product(samples, globSamples(child))
		}
	case ast.KindAnyOf:
		samples = nil
		for _, child := range node.Children {
			samples = append(samples, globSamples(child)...)
		}
	}
	return samples
}

func regexSamples(node *regexsyntax.Regexp) []string {
	var samples []string
	switch node.Op {
	case regexsyntax.OpLiteral:
		if node.Flags&regexsyntax.FoldCase != 0 {
			return []string{strings.ToLower(string(node.Rune))}
		}
		return []string{string(node.Rune)}
	case regexsyntax.OpAnyChar, regexsyntax.OpAnyCharNotNL:
		return []string{anyChar}
	case regexsyntax.OpCharClass:
		for bounds := range slices.Chunk(node.Rune, 2) {
			if unicode.IsControl(bounds[0]) {
				return []string{anyChar}
			}
			samples = append(samples, between(bounds[0], bounds[1])...)
		}
		return samples
	case regexsyntax.OpStar, regexsyntax.OpPlus, regexsyntax.OpQuest:
		if samples = regexSamples(node.Sub[0]); node.Op != regexsyntax.OpQuest && slices.Equal(samples, []string{anyChar}) {
			return []string{anyText}
		}
		if node.Op != regexsyntax.OpPlus {
			samples = append(samples, "")
		}
		return samples
	case regexsyntax.OpAlternate:
		for _, alternative := range node.Sub {
			samples = append(samples, regexSamples(alternative)...)
		}
		return samples
	}
	samples = []string{""}
	for _, part := range node.Sub {
		samples = product(samples, regexSamples(part))
	}
	return samples
}

func between(first, last rune) []string {
	if last-first >= maxClassSamples {
		return []string{string(first), string(last)}
	}
	var chars []string
	for char := first; char <= last; char++ {
		chars = append(chars, string(char))
	}
	return chars
}

func product(heads, tails []string) []string {
	var joined []string
	for _, head := range heads {
		for _, tail := range tails[:min(len(tails), maxSamples-len(joined))] {
			if strings.HasSuffix(head, anyText) {
				tail = strings.TrimPrefix(tail, anyText)
			}
			joined = append(joined, head+tail)
		}
	}
	return joined
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// meet guesses at a text that is an instance of both samples: prod/* and */web give prod/web.
func meet(a, b string) string {
	headA, tailA, splitA := strings.Cut(a, "/")
	headB, tailB, splitB := strings.Cut(b, "/")
	if splitA && splitB {
		return meet(headA, headB) + "/" + meet(tailA, tailB)
	}
	headA, tailA, wildA := strings.Cut(a, anyText)
	headB, tailB, wildB := strings.Cut(b, anyText)
	switch {
	case !wildA:
		return a
	case !wildB:
		return b
	}
	longer := func(x, y string) string {
		if len(x) < len(y) {
			return y
		}
		return x
	}
	return longer(headA, headB) + anyText + longer(tailA, tailB)
}

// common returns the samples that both patterns match, with those of the given texts that they do.
func common(p, q *pattern, given ...string) []string {
	var found []string
	consider := func(texts ...string) {
		for _, text := range texts {
			if p.matches(text) && q.matches(text) {
				found = append(found, text)
			}
		}
	}
	consider(given...)
	consider(p.samples()...)
	if p != q {
		consider(q.samples()...)
		for _, a := range p.samples() {
			for _, b := range q.samples()[:min(len(q.samples()), maxSamples/len(p.samples()))] {
				consider(meet(a, b))
			}
		}
	}
	return distinct(found)
}

// actionsIn returns the actions of a resource that both patterns match.
func (r resource) actionsIn(p, q *pattern) []string {
	known := r.actions()
	for i, action := range known {
		known[i] = strings.Replace(action, "*", anyText, 1)
	}
	// A pattern such as */Pod/* leaves the verb open.
	for _, sample := range slices.Concat(p.samples(), q.samples()) {
		if rest, open := strings.CutPrefix(sample, anyText); open && rest != "" && r.name == applications && !p.regex {
			known = append(known, product([]string{"update/", "delete/", "action/"}, []string{sample})...)
		}
	}
	return slices.DeleteFunc(common(p, q, known...), func(action string) bool { return !r.has(action) })
}

// overlap yields sample requests that both rules match, of the kinds that Argo CD makes.
func overlap(a, b *rule) iter.Seq[Request] {
	return func(yield func(Request) bool) {
		if a.object.excludes(b.object.prefix) {
			return
		}
		var objects []string
		for _, r := range resources {
			if !a.resource.matches(r.name) || !b.resource.matches(r.name) {
				continue
			}
			if objects == nil {
				if objects = common(a.object, b.object); objects == nil {
					return
				}
			}
			for _, action := range r.actionsIn(a.action, b.action) {
				for _, object := range objects {
					if r.inProject && !strings.Contains(object, "/") {
						object = strings.Replace(object, anyText, anyText+"/"+anyText, 1)
					}
					if (!r.inProject || strings.Contains(object, "/")) && !yield(Request{action, r.name, object}) {
						return
					}
				}
			}
		}
	}
}
