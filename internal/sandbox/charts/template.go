package charts

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
)

// expansion runs the few template actions that the charts here use, and refuses any other. Go's own
// engine calls methods by name, and so makes the linker keep every method of the clouds' SDKs.
type expansion struct {
	strings.Builder
	files  files
	values Values
	// element is the dot inside a range, and nil outside one.
	element *any
}

func (f files) expand(name string, values Values) (string, error) {
	trees, err := parse.Parse(name, f[name], "", "", template.FuncMap{"toJson": true, "ne": true})
	if err != nil {
		return "", fmt.Errorf("parse error: %w", err)
	}
	e := &expansion{files: f, values: values}
	err = e.run(trees[name].Root)
	return e.String(), err
}

func unsupported(node parse.Node) error {
	return fmt.Errorf("the sandbox's Helm does not run %s", node)
}

func (e *expansion) run(list *parse.ListNode) error {
	for _, node := range list.Nodes {
		if err := e.runNode(node); err != nil {
			return err
		}
	}
	return nil
}

func (e *expansion) runNode(node parse.Node) error {
	switch node := node.(type) {
	case *parse.TextNode:
		e.Write(node.Text)
		return nil
	case *parse.ActionNode:
		value, err := e.evaluate(node.Pipe)
		if value == nil {
			value = "<no value>"
		}
		fmt.Fprint(e, value)
		return err
	case *parse.IfNode:
		if node.ElseList == nil {
			value, err := e.evaluate(node.Pipe)
			if holds, _ := template.IsTrue(value); err != nil || !holds {
				return err
			}
			return e.run(node.List)
		}
	case *parse.RangeNode:
		if node.Pipe.String() == ".Values" && node.ElseList == nil && e.element == nil {
			return e.runForEachValue(node.List)
		}
	}
	return unsupported(node)
}

func (e *expansion) runForEachValue(body *parse.ListNode) error {
	defer func() { e.element = nil }()
	for _, key := range slices.Sorted(maps.Keys(e.values)) {
		e.element = new(e.values[key])
		if err := e.run(body); err != nil {
			return err
		}
	}
	return nil
}

func (e *expansion) evaluate(pipe *parse.PipeNode) (any, error) {
	if len(pipe.Decl) > 0 || len(pipe.Cmds) > 1 {
		return nil, unsupported(pipe)
	}
	words := pipe.Cmds[0].Args
	literal, endsInText := words[len(words)-1].(*parse.StringNode)
	switch function := words[0].String(); {
	case len(words) == 1:
		return e.lookUp(words[0])
	case len(words) == 2 && function == ".Files.Get" && endsInText && e.element == nil:
		return e.files[literal.Text], nil
	case len(words) == 2 && function == "toJson":
		value, err := e.lookUp(words[1])
		if err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(value)
		return string(encoded), err
	case len(words) == 3 && function == "ne" && endsInText:
		value, err := e.lookUp(words[1])
		if _, isText := value.(string); err == nil && value != nil && !isText {
			return nil, fmt.Errorf("%s: incompatible types for comparison", pipe)
		}
		return err == nil && value != literal.Text, err
	}
	return nil, unsupported(pipe)
}

// lookUp takes the dot of a range, or a path below .Values.
func (e *expansion) lookUp(node parse.Node) (any, error) {
	if _, isDot := node.(*parse.DotNode); isDot && e.element != nil {
		return *e.element, nil
	}
	path, isPath := node.(*parse.FieldNode)
	if !isPath || path.Ident[0] != "Values" || e.element != nil {
		return nil, unsupported(node)
	}
	var value any = e.values
	for _, key := range path.Ident[1:] {
		switch tree := value.(type) {
		case Values:
			value = tree[key]
		case map[string]any:
			value = tree[key]
		default:
			return nil, fmt.Errorf("%s: can't evaluate field %s", path, key)
		}
	}
	return value, nil
}
