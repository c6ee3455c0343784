package azure

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/k3yard/k3yard/internal/cloud"
)

var _ cloud.Scripter = (*Provider)(nil)

// plainArgument needs no quotes. The agent writes parameters on a command line, and its quoting is not documented.
var plainArgument = regexp.MustCompile(`^[A-Za-z0-9+/][A-Za-z0-9+/=._-]*$`)

// RunScript implements cloud.Scripter with a managed Run Command. Each script has one, since a machine holds only 25.
func (p *Provider) RunScript(ctx context.Context, machine cloud.Resource, script cloud.Script) (string, error) {
	command, err := runCommandBody(machine, script)
	if err != nil {
		return "", err
	}
	at, name := placeOf(machine), "k3yard-"+script.Name
	earlier, err := p.awaitRun(ctx, at, name, func(armcompute.VirtualMachineRunCommandInstanceView) bool { return true })
	if err != nil && !absent(err) {
		return "", explain(err)
	}
	err = carryOut(ctx, func(ctx context.Context) (operation, error) {
		return begun(p.api.commands.BeginCreateOrUpdate(ctx, at.group, at.name, name, command, nil))
	})
	if err != nil {
		return "", explain(err)
	}
	// The agent reports by itself, so the view may still be that of the earlier run.
	run, err := p.awaitRun(ctx, at, name, func(view armcompute.VirtualMachineRunCommandInstanceView) bool {
		return ended(value(view.ExecutionState)) && (view.StartTime == nil || !view.StartTime.Equal(value(earlier.StartTime)))
	})
	if err != nil {
		return "", explain(err)
	}
	state := value(run.ExecutionState)
	if state == armcompute.ExecutionStateSucceeded && value(run.ExitCode) == 0 {
		return value(run.Output), nil
	}
	output := strings.TrimSpace(value(run.Output) + "\n" + value(run.Error))
	if output == "" {
		output = value(run.ExecutionMessage)
	}
	return "", &cloud.ScriptError{Name: script.Name, ExitCode: int(value(run.ExitCode)), TimedOut: state == armcompute.ExecutionStateTimedOut, Output: output}
}

func ended(state armcompute.ExecutionState) bool {
	return state != "" && state != armcompute.ExecutionStatePending && state != armcompute.ExecutionStateRunning && state != armcompute.ExecutionStateUnknown
}

// awaitRun waits until Azure does nothing to a command, and its view is a wanted one.
func (p *Provider) awaitRun(ctx context.Context, at place, name string, wanted func(armcompute.VirtualMachineRunCommandInstanceView) bool) (view armcompute.VirtualMachineRunCommandInstanceView, err error) {
	options := &armcompute.VirtualMachineRunCommandsClientGetByVirtualMachineOptions{Expand: new("instanceView")}
	err = until(ctx, func() (bool, time.Duration, error) {
		reply, err := p.api.commands.GetByVirtualMachine(ctx, at.group, at.name, name, options)
		command := value(reply.Properties)
		view = value(command.InstanceView)
		return stateOf(value(command.ProvisioningState)) == cloud.Available && wanted(view), 0, err
	})
	return view, err
}

func runCommandBody(machine cloud.Resource, script cloud.Script) (armcompute.VirtualMachineRunCommand, error) {
	var refusal error
	convert := func(parameters []cloud.Parameter) (converted []*armcompute.RunCommandInputParameter) {
		for _, parameter := range parameters {
			if !plainArgument.MatchString(parameter.Value) {
				refusal = fmt.Errorf("%w: the value of %s is not safe on a command line", cloud.ErrRefused, parameter.Name)
			}
			converted = append(converted, &armcompute.RunCommandInputParameter{Name: &parameter.Name, Value: &parameter.Value})
		}
		return converted
	}
	plain, protected := convert(script.Parameters), convert(script.Protected)
	region, _ := zonesOf(machine.Location)
	return armcompute.VirtualMachineRunCommand{Location: &region, Properties: &armcompute.VirtualMachineRunCommandProperties{
		// A command that has not changed is not run again.
		Source:     &armcompute.VirtualMachineRunCommandScriptSource{Script: new(script.Text + "\n# Run " + rand.Text() + "\n")},
		Parameters: plain, ProtectedParameters: protected, TimeoutInSeconds: new(int32(script.Timeout.Seconds())),
		// The view tells a script's failure, with its output. An operation that fails is then always the cloud's doing.
		AsyncExecution: new(false), TreatFailureAsDeploymentFailure: new(false),
	}}, refusal
}

// Restart implements cloud.Scripter.
func (p *Provider) Restart(ctx context.Context, machine cloud.Resource) error {
	at := placeOf(machine)
	return explain(carryOut(ctx, func(ctx context.Context) (operation, error) {
		return begun(p.api.machines.BeginRestart(ctx, at.group, at.name, nil))
	}))
}

// windowsProfile leaves updates off, since Windows would restart for them without a drain.
func windowsProfile(setup *cloud.WindowsSetup) *armcompute.OSProfile {
	return &armcompute.OSProfile{
		ComputerName: &setup.ComputerName, AdminUsername: &setup.User, AdminPassword: &setup.Password,
		WindowsConfiguration: &armcompute.WindowsConfiguration{
			ProvisionVMAgent: new(true), EnableAutomaticUpdates: new(false),
			PatchSettings: &armcompute.PatchSettings{PatchMode: new(armcompute.WindowsVMGuestPatchModeManual)},
		},
	}
}
