package powershell

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type expression func(*run) (Value, error)

var (
	commandName = token(`[a-z][\w.-]*`)
	bareWord    = token("([^\\s|(){}'\"$@`;,&<>#]+)")
	operator    = token(`(-eq|-ne|-like) `)
	variable    = token(`\$(\w+)`)
	literal     = token(`'([^']*)'`)
	expandable  = token("\"([^\"`]*)\"")
	numbers     = token(`(\d{1,4})\.\.(\d{1,4})\b`)
	number      = token(`(\d+)\b`)
	method      = token(`(\[[\w.]+\]::[\w.]+)\(`)
	member      = regexp.MustCompile(`^\.(\w+)`)
	embedded    = regexp.MustCompile(`\$\w+`)
	// beyondVariables matches a subexpression, and a variable with a scope or a drive.
	beyondVariables = regexp.MustCompile(`\$[({]|\$\w+:`)
)

func constant(value Value) expression { return func(*run) (Value, error) { return value, nil } }

// applied evaluates its operands in order, and then the function.
func applied(apply func(*run, []Value) (Value, error), operands ...expression) expression {
	return func(r *run) (Value, error) {
		values := make([]Value, len(operands))
		for i, operand := range operands {
			var err error
			if values[i], err = operand(r); err != nil {
				return nil, err
			}
		}
		return apply(r, values)
	}
}

func (p *parser) pipeline() expression {
	var source expression
	if p.sees("&") || commandName.MatchString(p.rest) {
		source = p.command(constant(nil))
	} else {
		source = p.comparison()
	}
	for p.skip("|") {
		source = p.command(source)
	}
	return source
}

func (p *parser) command(input expression) expression {
	operands := []expression{input, nil}
	if p.skip("&") {
		operands[1] = p.operand()
	} else if name := p.take(commandName); name != nil {
		operands[1] = constant(Text(strings.TrimSpace(name[0])))
	} else {
		p.fail()
	}
	var bare []bool
	for p.failure == nil && !lineEnd.MatchString(p.rest) && !slices.ContainsFunc([]string{"|", ")", "}"}, p.sees) {
		if !strings.HasPrefix(p.rest, " ") {
			p.fail() // PowerShell would join the two parts.
		}
		match := p.take(bareWord)
		if bare = append(bare, match != nil); match != nil {
			operands = append(operands, constant(Text(match[1])))
		} else {
			operands = append(operands, p.operand())
		}
	}
	return applied(func(r *run, values []Value) (Value, error) {
		words := make([]word, len(bare))
		for i := range words {
			words[i] = word{value: values[i+2], bare: bare[i]}
		}
		return r.invoke(values[1].String(), words, values[0])
	}, operands...)
}

func (p *parser) comparison() expression {
	left := p.operand()
	match := p.take(operator)
	if match == nil {
		return left
	}
	return applied(func(_ *run, v []Value) (Value, error) {
		return compare(strings.ToLower(match[1]), v[0], v[1].String()), nil
	}, left, p.operand())
}

func (p *parser) operand() expression {
	if p.skip("-not ") {
		return applied(func(_ *run, v []Value) (Value, error) { return Bool(!v[0].holds()), nil }, p.operand())
	}
	operand := p.primary()
	for match := p.take(member); match != nil; match = p.take(member) {
		name := match[1]
		operand = applied(func(_ *run, v []Value) (Value, error) { return v[0].property(name) }, operand)
	}
	return operand
}

func (p *parser) primary() expression {
	if p.skip("(") {
		defer p.expect(")")
		return p.pipeline()
	}
	if p.skip("@(") {
		return applied(func(_ *run, v []Value) (Value, error) { return slices.Concat(v...), nil }, p.list()...)
	}
	if match := p.take(method); match != nil {
		return applied(func(r *run, arguments []Value) (Value, error) {
			if call, known := lookUp(r.Methods, match[1]); known {
				return call(arguments)
			}
			return nil, fmt.Errorf("the method %s %w", match[1], ErrNotSimulated)
		}, p.list()...)
	}
	if match := p.take(variable); match != nil {
		return func(r *run) (Value, error) { return r.get(match[1]) }
	}
	if match := p.take(numbers); match != nil {
		return constant(sequence(match[1], match[2]))
	}
	for _, plain := range []*regexp.Regexp{literal, number} {
		if match := p.take(plain); match != nil {
			return constant(Text(match[1]))
		}
	}
	if match := expandable.FindStringSubmatch(p.rest); match != nil && !beyondVariables.MatchString(match[1]) {
		p.take(expandable)
		return expansion(match[1])
	}
	p.fail()
	return constant(nil)
}

// list reads up to and including its closing parenthesis.
func (p *parser) list() []expression {
	items := []expression{p.operand()}
	for p.skip(",") {
		items = append(items, p.operand())
	}
	p.expect(")")
	return items
}

func sequence(first, last string) Value {
	from, _ := strconv.Atoi(first) // Both are a few digits.
	to, _ := strconv.Atoi(last)
	var all Value
	for n := from; n <= to; n++ {
		all = append(all, Item{Text: strconv.Itoa(n)})
	}
	return all
}

func expansion(text string) expression {
	return func(r *run) (Value, error) {
		var failure error
		expanded := embedded.ReplaceAllStringFunc(text, func(name string) string {
			value, err := r.get(name[1:])
			failure = cmp.Or(failure, err)
			return value.String()
		})
		return Text(expanded), failure
	}
}
