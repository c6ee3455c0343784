// Package powershell interprets a small part of Windows PowerShell: param, variables, strings, if, foreach, pipelines,
// -eq, -ne, -like, -not, throw and exit. A script that has anything else fails, as does an unknown cmdlet or parameter.
package powershell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// ErrNotSimulated ends a script whatever its ErrorAction.
var ErrNotSimulated = errors.New("is not simulated")

// Arguments are a cmdlet's, by name. A switch that is given is $true.
type Arguments map[string]Value

// Cmdlet is a command of the system's.
type Cmdlet struct {
	// Parameters has their names, each with = after it unless it is a switch.
	Parameters string
	Run        func(ctx context.Context, arguments Arguments) (Value, error)
}

// Session is the system that scripts run on.
type Session struct {
	Cmdlets map[string]Cmdlet
	// Methods are static ones of .NET, by names such as [Convert]::FromBase64String.
	Methods map[string]func(arguments []Value) (Value, error)
	// Program runs an .exe and returns its status, or else why it cannot.
	Program        func(ctx context.Context, arguments []string, stdout, stderr io.Writer) (int, error)
	Stdout, Stderr io.Writer
}

// run is one run of a script.
type run struct {
	Session
	ctx       context.Context
	variables map[string]Value
}

type exit int

func (e exit) Error() string { return "exit " + strconv.Itoa(int(e)) }

var errBreak = errors.New("break")

// Run returns a script's exit status. One that does not parse does nothing.
func (s Session) Run(ctx context.Context, script string, parameters map[string]string) int {
	err := s.execute(ctx, script, parameters)
	if status, exited := errors.AsType[exit](err); exited || err == nil {
		return int(status)
	}
	fmt.Fprintf(s.Stderr, "%v\r\n", err)
	return 1
}

func (s Session) execute(ctx context.Context, script string, parameters map[string]string) error {
	declared, body, err := parse(script)
	if err != nil {
		return err
	}
	r := &run{Session: s, ctx: ctx, variables: map[string]Value{"null": nil, "true": Bool(true), "false": Bool(false)}}
	for _, name := range declared {
		r.set(name, Text(""))
	}
	for name, value := range parameters {
		if !slices.ContainsFunc(declared, func(known string) bool { return strings.EqualFold(known, name) }) {
			return fmt.Errorf("the script has no parameter %s", name)
		}
		r.set(name, Text(value))
	}
	return body(r)
}

func (r *run) set(name string, value Value) { r.variables[strings.ToLower(name)] = value }

// get is as strict as Set-StrictMode.
func (r *run) get(name string) (Value, error) {
	value, set := r.variables[strings.ToLower(name)]
	if !set {
		return nil, fmt.Errorf("the variable $%s has not been set", name)
	}
	return value, nil
}

// lookUp ignores case, as PowerShell does for every name.
func lookUp[T any](table map[string]T, name string) (found T, ok bool) {
	for key := range table {
		if strings.EqualFold(key, name) {
			return table[key], true
		}
	}
	return found, false
}
