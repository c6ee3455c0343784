package powershell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// word is an argument. Only one without quotes can name a parameter.
type word struct {
	value Value
	bare  bool
}

func (r *run) invoke(name string, words []word, input Value) (Value, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	if strings.HasSuffix(strings.ToLower(name), ".exe") {
		return r.launch(name, words)
	}
	cmdlet, known := lookUp(filters(input), name)
	if !known {
		cmdlet, known = lookUp(r.Cmdlets, name)
	}
	if !known {
		return nil, fmt.Errorf("the command %s %w", name, ErrNotSimulated)
	}
	if strings.EqualFold(name, "Write-Output") && len(words) == 1 {
		return words[0].value, nil
	}
	arguments, err := bind(cmdlet.Parameters+" ErrorAction=", words)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	output, err := cmdlet.Run(r.ctx, arguments)
	if err == nil {
		return output, nil
	}
	err = fmt.Errorf("%s: %w", name, err)
	switch action := cmp.Or(arguments["ErrorAction"].String(), r.variables["erroractionpreference"].String()); {
	case errors.Is(err, ErrNotSimulated) || strings.EqualFold(action, "Stop"):
		return nil, err
	case !strings.EqualFold(action, "SilentlyContinue"):
		fmt.Fprintf(r.Stderr, "%v\r\n", err)
	}
	return nil, nil
}

// launch goes on after a program has failed, whatever $ErrorActionPreference is.
func (r *run) launch(name string, words []word) (Value, error) {
	arguments := []string{name}
	for _, w := range words {
		arguments = append(arguments, w.value.String())
	}
	var output strings.Builder
	status, err := r.Program(r.ctx, arguments, &output, r.Stderr)
	r.set("LASTEXITCODE", Text(strconv.Itoa(status)))
	return Lines(output.String()), err
}

// bind takes arguments by their full names only.
func bind(parameters string, words []word) (Arguments, error) {
	arguments := Arguments{}
	declared := strings.Fields(parameters)
	for ; len(words) > 0; words = words[1:] {
		at := slices.IndexFunc(declared, func(name string) bool {
			return words[0].bare && strings.EqualFold("-"+strings.TrimSuffix(name, "="), words[0].value.String())
		})
		if at < 0 {
			return nil, fmt.Errorf("the argument %s %w", words[0].value, ErrNotSimulated)
		}
		switch name, valued := strings.CutSuffix(declared[at], "="); {
		case !valued:
			arguments[name] = Bool(true)
		case len(words) == 1:
			return nil, fmt.Errorf("the parameter %s lacks its argument", name)
		default:
			words = words[1:]
			arguments[name] = words[0].value
		}
	}
	return arguments, nil
}

// filters are the cmdlets that read the pipeline, and not the system.
func filters(input Value) map[string]Cmdlet {
	return map[string]Cmdlet{
		"Out-Null":     {Run: func(context.Context, Arguments) (Value, error) { return nil, nil }},
		"Write-Output": {Run: func(context.Context, Arguments) (Value, error) { return input, nil }},
		"Select-Object": {Parameters: "ExpandProperty=", Run: func(_ context.Context, a Arguments) (Value, error) {
			return input.property(a["ExpandProperty"].String())
		}},
		"Sort-Object": {Parameters: "Property=", Run: func(_ context.Context, a Arguments) (Value, error) {
			var failure error
			number := func(item Item) int {
				key, missing := Value{item}.property(a["Property"].String())
				n, err := strconv.Atoi(key.String())
				failure = cmp.Or(failure, missing, err)
				return n
			}
			sorted := slices.SortedStableFunc(slices.Values(input), func(x, y Item) int { return number(x) - number(y) })
			return sorted, failure
		}},
	}
}

func (v Value) property(name string) (Value, error) {
	var all Value
	for _, item := range v {
		value, has := lookUp(item.Properties, name)
		if !has {
			return nil, fmt.Errorf("the property %s of %s %w", name, item.Text, ErrNotSimulated)
		}
		all = append(all, value...)
	}
	return all, nil
}
