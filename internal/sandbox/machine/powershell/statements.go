package powershell

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

type statement func(*run) error

// parser turns text into functions. After its first failure it takes nothing more.
type parser struct {
	rest    string
	failure error
}

func token(pattern string) *regexp.Regexp { return regexp.MustCompile(`^[ \t]*(?i:` + pattern + `)`) }

var (
	blank       = token(`(?:\s|#.*)*`)
	lineEnd     = token(`(?:#.*)?(?:\r?\n|\z)`)
	paramStart  = token(`param\(`)
	declaration = token(`\[(?:string|int)\]\$(\w+),?`)
	keyword     = token(`(if|foreach|throw|exit|break)\b`)
	elseStart   = token(`else\b`)
	loopHead    = token(`\(\$(\w+) in `)
	assignment  = token(`\$(\w+) *=`)
)

// take returns a match and its groups, or nil.
func (p *parser) take(pattern *regexp.Regexp) []string {
	match := pattern.FindStringSubmatch(p.rest)
	if match == nil || p.failure != nil {
		return nil
	}
	p.rest = p.rest[len(match[0]):]
	return match
}

func (p *parser) sees(symbol string) bool {
	return p.failure == nil && strings.HasPrefix(strings.TrimLeft(p.rest, " \t"), symbol)
}

func (p *parser) skip(symbol string) bool {
	seen := p.sees(symbol)
	if seen {
		p.rest = strings.TrimLeft(p.rest, " \t")[len(symbol):]
	}
	return seen
}

func (p *parser) expect(symbol string) {
	if !p.skip(symbol) {
		p.fail()
	}
}

func (p *parser) fail() {
	if line, _, _ := strings.Cut(p.rest, "\n"); p.failure == nil {
		p.failure = fmt.Errorf("the syntax at %q %w", line, ErrNotSimulated)
	}
}

func parse(script string) (parameters []string, body statement, err error) {
	p := &parser{rest: script}
	if p.take(blank); p.take(paramStart) != nil {
		for match := p.take(declaration); match != nil; match = p.take(declaration) {
			parameters = append(parameters, match[1])
		}
		p.expect(")")
	}
	if body = p.statements(); p.rest != "" {
		p.fail()
	}
	return parameters, body, p.failure
}

func (p *parser) statements() statement {
	var all []statement
	for p.take(blank); p.failure == nil && p.rest != "" && !p.sees("}"); p.take(blank) {
		if all = append(all, p.statement()); !p.sees("}") && p.take(lineEnd) == nil {
			p.fail()
		}
	}
	return func(r *run) error {
		for _, do := range all {
			if err := do(r); err != nil {
				return err
			}
		}
		return nil
	}
}

func (p *parser) block() statement {
	p.expect("{")
	body := p.statements()
	p.expect("}")
	return body
}

// with is a statement that acts on a value.
func with(source expression, act func(*run, Value) error) statement {
	return func(r *run) error {
		value, err := source(r)
		if err != nil {
			return err
		}
		return act(r, value)
	}
}

func (p *parser) statement() statement {
	if match := p.take(keyword); match != nil {
		return p.control(strings.ToLower(match[1]))
	}
	if match := p.take(assignment); match != nil {
		return with(p.pipeline(), func(r *run, value Value) error {
			r.set(match[1], value)
			return nil
		})
	}
	return with(p.pipeline(), func(r *run, value Value) error {
		for _, item := range value {
			fmt.Fprintf(r.Stdout, "%s\r\n", item.Text)
		}
		return nil
	})
}

func (p *parser) control(word string) statement {
	switch word {
	case "if":
		return p.choice()
	case "foreach":
		return p.loop()
	case "throw":
		return with(p.pipeline(), func(_ *run, message Value) error { return errors.New(message.String()) })
	case "exit":
		return with(p.pipeline(), func(_ *run, value Value) error {
			status, err := strconv.Atoi(value.String())
			if err != nil {
				return err
			}
			return exit(status)
		})
	}
	return func(*run) error { return errBreak }
}

func (p *parser) choice() statement {
	p.expect("(")
	condition := p.pipeline()
	p.expect(")")
	then, otherwise := p.block(), statement(func(*run) error { return nil })
	if p.take(elseStart) != nil {
		otherwise = p.block()
	}
	return with(condition, func(r *run, value Value) error {
		if value.holds() {
			return then(r)
		}
		return otherwise(r)
	})
}

func (p *parser) loop() statement {
	head := p.take(loopHead)
	if head == nil {
		p.fail()
	}
	list := p.pipeline()
	p.expect(")")
	body := p.block()
	return with(list, func(r *run, items Value) error {
		for _, item := range items {
			r.set(head[1], Value{item})
			if err := body(r); errors.Is(err, errBreak) {
				break
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}
