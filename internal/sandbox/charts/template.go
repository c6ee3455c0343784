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

// expansion runs the few template actions that packed charts use, and refuses any other. Go's own
// engine calls methods by name, and so makes the linker keep every method of the clouds' SDKs.
type expansion struct {
	strings.Builder
	files  files
	values Values
}

func (f files) expand(name string, values Values) (string, error) {
	trees, err := parse.Parse(name, f[name], "", "", template.FuncMap{"toJson": json.Marshal})
	if err != nil {
		return "", fmt.Errorf("parse error: %w", err)
	}
	e := &expansion{files: f, values: values}
	err = e.run(trees[name].Root, nil)
	return e.String(), err
}

// run has a dot only inside a range.
func (e *expansion) run(list *parse.ListNode, dot *any) error {
	for _, node := range list.Nodes {
		if err := e.runNode(node, dot); err != nil {
			return err
		}
	}
	return nil
}

func (e *expansion) runNode(node parse.Node, dot *any) error {
	switch node := node.(type) {
	case *parse.TextNode:
		e.Write(node.Text)
		return nil
	case *parse.RangeNode:
		if node.Pipe.String() == ".Values" && node.ElseList == nil && dot == nil {
			return e.runForEachValue(node.List)
		}
	case *parse.IfNode:
		if node.Pipe.String() == "." && node.ElseList == nil && dot != nil {
			if holds, _ := template.IsTrue(*dot); !holds {
				return nil
			}
			return e.run(node.List, dot)
		}
	case *parse.ActionNode:
		if node.Pipe.String() == "toJson ." && dot != nil {
			encoded, err := json.Marshal(*dot)
			e.Write(encoded)
			return err
		}
		arguments := node.Pipe.Cmds[0].Args
		if file, ok := arguments[len(arguments)-1].(*parse.StringNode); ok && node.Pipe.String() == ".Files.Get "+file.Quoted && dot == nil {
			e.WriteString(e.files[file.Text])
			return nil
		}
	}
	return fmt.Errorf("the sandbox's Helm does not run %s", node)
}

func (e *expansion) runForEachValue(body *parse.ListNode) error {
	for _, key := range slices.Sorted(maps.Keys(e.values)) {
		if err := e.run(body, new(e.values[key])); err != nil {
			return err
		}
	}
	return nil
}
