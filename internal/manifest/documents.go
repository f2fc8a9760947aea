package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Position is where an object begins.
type Position struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Template is the one that `helm template` names above the object.
	Template string `json:"template,omitempty"`
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Object is one document, or one item of a List.
type Object struct {
	Position
	metav1.TypeMeta
	JSON json.RawMessage
}

// document is the text of one YAML document or JSON value. Its Line is that of the text's start.
type document struct {
	Position
	text []byte
	// found documents may be something else than objects, such as a chart's values.
	found bool
}

func parse(file, text string, found bool) (objects []Object, err error) {
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for line := 1; ; {
		raw, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s, after line %d: %w; put --- on a line of its own", file, line, err)
		}
		read, err := document{Position{File: file, Line: line}, raw, found}.objects()
		if err != nil {
			return nil, err
		}
		objects = append(objects, read...)
		line += lines(raw) + 1 // and the separator
	}
}

var (
	// preamble is what may come before a document's content.
	preamble   = regexp.MustCompile(`\A(?:(?:---|%YAML .*)?[ \t]*(?:#.*)?\n)*`)
	helmSource = regexp.MustCompile(`(?m)^# Source: (.+)$`)
	validKind  = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)
	errorLine  = regexp.MustCompile(`^yaml: line (\d+): `)
)

func (d document) objects() ([]Object, error) {
	head := preamble.Find(d.text)
	if source := helmSource.FindSubmatch(head); source != nil {
		d.Template = string(source[1])
	}
	if d = d.from(len(head)); len(d.text) == 0 {
		return nil, nil
	}
	var value json.RawMessage
	if values := json.NewDecoder(bytes.NewReader(d.text)); values.Decode(&value) == nil && (value[0] == '{' || value[0] == '[') {
		return d.jsonObjects()
	}
	value, err := yaml.YAMLToJSON(d.text)
	if err != nil {
		return nil, d.syntaxError(err)
	}
	// The conversion stops at the end of the first document without a word.
	var root, next yamlnode.Node
	nodes := yamlnode.NewDecoder(bytes.NewReader(d.text))
	if err := nodes.Decode(&root); err != nil && !errors.Is(err, io.EOF) {
		return nil, d.syntaxError(err)
	}
	if err := nodes.Decode(&next); err != nil && !errors.Is(err, io.EOF) {
		return nil, d.syntaxError(err)
	}
	return d.flatten(value, metav1.TypeMeta{}, d.Line, child(&root, 0))
}

// jsonObjects reads values that follow each other with no separator, as jq prints them.
func (d document) jsonObjects() (objects []Object, err error) {
	for {
		if d = d.from(len(preamble.Find(d.text))); len(d.text) == 0 {
			return objects, nil
		}
		var value json.RawMessage
		values := json.NewDecoder(bytes.NewReader(d.text))
		if err := values.Decode(&value); err != nil {
			return nil, fmt.Errorf("%s: not valid JSON: %w", d.Position, err)
		}
		var root yamlnode.Node
		_ = yamlnode.Unmarshal(value, &root) // if a rare escape stops this, items get their List's line
		read, err := d.flatten(value, metav1.TypeMeta{}, d.Line, child(&root, 0))
		if err != nil {
			return nil, err
		}
		objects, d = append(objects, read...), d.from(int(values.InputOffset()))
	}
}

func (d document) from(offset int) document {
	d.Line, d.text = d.Line+lines(d.text[:offset]), d.text[offset:]
	return d
}

// usualCauses explain what the parser's messages do not. They quote no line, as it may hold a secret.
var usualCauses = []struct {
	sign *regexp.Regexp
	fix  string
}{
	{regexp.MustCompile(`\{\{`), "if this is a template, pipe `helm template` into -f -"},
	{regexp.MustCompile("(?m)^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`(?m)^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`\x{a0}`), "replace each no-break space with a plain one"},
}

func (d document) syntaxError(err error) error {
	cause, at := strings.TrimPrefix(err.Error(), "yaml: "), d.Position
	if match := errorLine.FindStringSubmatch(err.Error()); match != nil {
		line, _ := strconv.Atoi(match[1])
		cause, at.Line = strings.TrimPrefix(err.Error(), match[0]), d.Line+line-1
	}
	for _, usual := range usualCauses {
		if usual.sign.Match(d.text) {
			return fmt.Errorf("%s: not valid YAML: %.80s; %s", at, cause, usual.fix)
		}
	}
	return fmt.Errorf("%s: not valid YAML: %s", at, cause)
}

// flatten returns the value's object, or the items of a List. node, if there is one, has their lines.
func (d document) flatten(value json.RawMessage, implied metav1.TypeMeta, line int, node *yamlnode.Node) (objects []Object, err error) {
	at := d.Position
	at.Line = line
	var fields struct {
		metav1.TypeMeta
		Metadata json.RawMessage `json:"metadata"`
		Items    json.RawMessage `json:"items"`
	}
	_ = utiljson.Unmarshal(value, &fields) // what is no object is left with no kind
	kind := metav1.TypeMeta{APIVersion: cmp.Or(fields.APIVersion, implied.APIVersion), Kind: cmp.Or(fields.Kind, implied.Kind)}
	switch {
	case string(value) == "null":
		return nil, nil
	case kind.APIVersion == "" || kind.Kind == "":
		if d.found && fields.Metadata == nil && !strings.HasSuffix(kind.Kind, "List") {
			return nil, nil
		}
		return nil, fmt.Errorf("%s: not a Kubernetes object, which has an apiVersion and a kind", at)
	case !validKind.MatchString(kind.Kind):
		return nil, fmt.Errorf("%s: %q is no kind, which is one word such as RoleBinding", at, kind.Kind)
	case fields.Items == nil:
		return []Object{{at, kind, value}}, nil
	}

	var items []json.RawMessage
	if err := json.Unmarshal(fields.Items, &items); err != nil {
		return []Object{{at, kind, value}}, nil //nolint:nilerr // some other kind's field of that name
	}
	// The API leaves the kind out of the items of a RoleBindingList.
	if implied = (metav1.TypeMeta{}); kind.Kind != "List" {
		implied = metav1.TypeMeta{APIVersion: kind.APIVersion, Kind: strings.TrimSuffix(kind.Kind, "List")}
	}
	d.found = false
	for i, item := range items {
		itemNode := child(field(node, "items"), i)
		if itemNode != nil {
			line = d.Line + itemNode.Line - 1
		}
		read, err := d.flatten(item, implied, line, itemNode)
		if err != nil {
			return nil, err
		}
		objects = append(objects, read...)
	}
	return objects, nil
}

func child(node *yamlnode.Node, i int) *yamlnode.Node {
	if node == nil || i >= len(node.Content) {
		return nil
	}
	return node.Content[i]
}

func field(node *yamlnode.Node, name string) *yamlnode.Node {
	for i := 0; child(node, i) != nil; i += 2 {
		if node.Content[i].Value == name {
			return child(node, i+1)
		}
	}
	return nil
}

func lines(text []byte) int { return bytes.Count(text, []byte("\n")) }
