package windows

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	ps "github.com/k3yard/k3yard/internal/sandbox/machine/powershell"
)

const (
	bootKey    = `HKLM:\SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters`
	pendingKey = `HKLM:\SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing\RebootPending`
	// pendingFile is how the fleet asks any machine for a reboot.
	pendingFile = "/run/reboot-required"
)

type action = func(context.Context, ps.Arguments) (ps.Value, error)

func (s *System) cmdlets() map[string]ps.Cmdlet {
	return map[string]ps.Cmdlet{
		"Test-Path":    {Parameters: "Path=", Run: s.testPath},
		"New-Item":     {Parameters: "ItemType= Path= Force", Run: given("ItemType=Directory Force=True", atPath(s.newFolder))},
		"Get-Content":  {Parameters: "Path=", Run: atPath(s.getContent)},
		"Set-Content":  {Parameters: "Path= Value=", Run: atPath(s.setContent)},
		"Remove-Item":  {Parameters: "Path=", Run: atPath(s.removeItem)},
		"Get-FileHash": {Parameters: "Algorithm= Path=", Run: given("Algorithm=SHA256", atPath(s.hashFile))},
		"Start-Sleep":  {Parameters: "Seconds=", Run: s.sleep},

		"Get-ItemPropertyValue":         {Parameters: "Path= Name=", Run: given("Name=BootId", s.getBootID)},
		"Enable-WindowsOptionalFeature": {Parameters: "Online FeatureName= All NoRestart", Run: given("Online=True FeatureName=Containers NoRestart=True", s.enableContainers)},
		"Get-WindowsFeature":            {Parameters: "Name=", Run: given("Name=Containers", s.getContainers)},
		"New-NetFirewallRule":           {Parameters: "Group= DisplayName= Direction= Action= Protocol= LocalPort=", Run: given("Direction=Inbound Action=Allow", s.addRule)},
		"Remove-NetFirewallRule":        {Parameters: "Group=", Run: s.removeRules},

		"Get-Service":   {Parameters: "Name=", Run: s.onService(s.describeService)},
		"Start-Service": {Parameters: "Name=", Run: s.onService(func() ps.Value { s.startService(); return nil })},
		"Stop-Service":  {Parameters: "Name=", Run: s.onService(func() ps.Value { s.stopService(); return nil })},
		"Wait-Process":  {Parameters: "Name= Timeout=", Run: given("Name=rke2", s.awaitProcess)},
		"Get-EventLog":  {Parameters: "LogName= Source= Newest=", Run: given("LogName=Application Source=rke2", s.getEvents)},
	}
}

// given narrows a cmdlet to the arguments that are simulated, written as Name=value.
func given(required string, run action) action {
	return func(ctx context.Context, a ps.Arguments) (ps.Value, error) {
		for pair := range strings.FieldsSeq(required) {
			if name, value, _ := strings.Cut(pair, "="); !strings.EqualFold(a[name].String(), value) {
				return nil, fmt.Errorf("a call without %s %w", pair, ps.ErrNotSimulated)
			}
		}
		return run(ctx, a)
	}
}

func atPath(run func(name string, a ps.Arguments) (ps.Value, error)) action {
	return func(_ context.Context, a ps.Arguments) (ps.Value, error) {
		name, err := onDisk(a["Path"].String())
		if err != nil {
			return nil, err
		}
		return run(name, a)
	}
}

func (s *System) testPath(ctx context.Context, a ps.Arguments) (ps.Value, error) {
	if r := s.read(); strings.EqualFold(a["Path"].String(), pendingKey) {
		return ps.Bool(r.ContainersBoot == r.Boots || s.disk.Exists(pendingFile)), nil
	}
	return atPath(func(name string, _ ps.Arguments) (ps.Value, error) { return ps.Bool(s.disk.Exists(name)), nil })(ctx, a)
}

func (s *System) newFolder(name string, a ps.Arguments) (ps.Value, error) {
	return a["Path"], s.disk.MkdirAll(name, 0o755)
}

func (s *System) getContent(name string, _ ps.Arguments) (ps.Value, error) {
	content, err := s.disk.Read(name)
	return ps.Lines(string(content)), err
}

func (s *System) setContent(name string, a ps.Arguments) (ps.Value, error) {
	var content []byte
	for _, line := range a["Value"] {
		content = append(content, line.Text+"\r\n"...)
	}
	return nil, s.disk.Write(name, content, 0o644)
}

func (s *System) removeItem(name string, _ ps.Arguments) (ps.Value, error) {
	if _, err := s.disk.Read(name); err != nil {
		return nil, err
	}
	return nil, s.disk.RemoveAll(name)
}

func (s *System) hashFile(name string, _ ps.Arguments) (ps.Value, error) {
	content, err := s.disk.Read(name)
	return ps.Object("FileHash", map[string]ps.Value{"Hash": ps.Text(fmt.Sprintf("%X", sha256.Sum256(content)))}), err
}

func (s *System) sleep(ctx context.Context, a ps.Arguments) (ps.Value, error) {
	seconds, err := strconv.Atoi(a["Seconds"].String())
	if err != nil {
		return nil, err
	}
	return nil, s.System.Speed.Sleep(ctx, time.Duration(seconds)*time.Second)
}

func (s *System) getBootID(_ context.Context, a ps.Arguments) (ps.Value, error) {
	if key := a["Path"].String(); !strings.EqualFold(key, bootKey) {
		return nil, fmt.Errorf("the key %s %w", key, ps.ErrNotSimulated)
	}
	return ps.Text(s.BootID()), nil
}

func (s *System) enableContainers(ctx context.Context, _ ps.Arguments) (ps.Value, error) {
	if err := s.System.Speed.Sleep(ctx, featureTime); err != nil {
		return nil, err
	}
	err := s.change(func(r *registry) {
		if r.ContainersBoot == 0 {
			r.ContainersBoot = r.Boots
		}
	})
	return ps.Object("Image", map[string]ps.Value{"RestartNeeded": ps.Bool(!s.hasContainers())}), err
}

func (s *System) getContainers(context.Context, ps.Arguments) (ps.Value, error) {
	return ps.Object("Feature", map[string]ps.Value{"Installed": ps.Bool(s.hasContainers())}), nil
}

func (s *System) addRule(_ context.Context, a ps.Arguments) (ps.Value, error) {
	rule := firewallRule{Group: a["Group"].String(), Protocol: a["Protocol"].String(), Port: a["LocalPort"].String()}
	return a["DisplayName"], s.change(func(r *registry) { r.Rules = append(r.Rules, rule) })
}

func (s *System) removeRules(_ context.Context, a ps.Arguments) (ps.Value, error) {
	grouped := func(rule firewallRule) bool { return rule.Group == a["Group"].String() }
	if !slices.ContainsFunc(s.read().Rules, grouped) {
		return nil, fmt.Errorf("no rule has the group %s", a["Group"])
	}
	return nil, s.change(func(r *registry) { r.Rules = slices.DeleteFunc(slices.Clone(r.Rules), grouped) })
}

func (s *System) methods() map[string]func([]ps.Value) (ps.Value, error) {
	// Each has one overload, whose arguments are those of the pattern. A * stands for any.
	method := func(pattern string, call func([]ps.Value) (ps.Value, error)) func([]ps.Value) (ps.Value, error) {
		return func(a []ps.Value) (ps.Value, error) {
			if !slices.EqualFunc(strings.Fields(pattern), a, func(want string, got ps.Value) bool { return want == "*" || want == got.String() }) {
				return nil, fmt.Errorf("a call with other arguments than %s %w", pattern, ps.ErrNotSimulated)
			}
			return call(a)
		}
	}
	return map[string]func([]ps.Value) (ps.Value, error){
		"[Convert]::FromBase64String": method("*", func(a []ps.Value) (ps.Value, error) {
			decoded, err := base64.StdEncoding.DecodeString(a[0].String())
			return ps.Text(string(decoded)), err
		}),
		"[Text.Encoding]::UTF8.GetString": method("*", func(a []ps.Value) (ps.Value, error) { return a[0], nil }),
		"[IO.File]::WriteAllBytes": method("* *", func(a []ps.Value) (ps.Value, error) {
			name, err := onDisk(a[0].String())
			if err != nil {
				return nil, err
			}
			return nil, s.disk.Write(name, []byte(a[1].String()), 0o644)
		}),
		"[Environment]::GetEnvironmentVariable": method("Path Machine", func([]ps.Value) (ps.Value, error) { return ps.Text(s.read().Path), nil }),
		"[Environment]::SetEnvironmentVariable": method("Path * Machine", func(a []ps.Value) (ps.Value, error) {
			return nil, s.change(func(r *registry) { r.Path = a[1].String() })
		}),
	}
}
