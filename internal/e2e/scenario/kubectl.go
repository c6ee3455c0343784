package scenario

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Kubectl runs the real kubectl with one kubeconfig.
type Kubectl struct {
	place   Place
	program string
	dir     string
}

// NewKubectl saves the kubeconfig in dir, where kubectl also keeps its cache.
func NewKubectl(place Place, program, dir, kubeconfig string) (Kubectl, error) {
	err := os.WriteFile(filepath.Join(dir, "kubeconfig"), []byte(kubeconfig), 0o600)
	return Kubectl{place: place, program: program, dir: dir}, err
}

func (k Kubectl) command(ctx context.Context, args []string) *exec.Cmd {
	flags := []string{"--kubeconfig", filepath.Join(k.dir, "kubeconfig"), "--cache-dir", filepath.Join(k.dir, "cache")}
	return k.place.Command(ctx, k.program, append(flags, args...)...)
}

// Run returns what kubectl printed on standard output.
func (k Kubectl) Run(ctx context.Context, args ...string) (string, error) {
	cmd := k.command(ctx, args)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(stdout), err
}

// ReadyNodes names the nodes whose Ready condition is true.
func (k Kubectl) ReadyNodes(ctx context.Context) ([]string, error) {
	output, err := k.Run(ctx, "get", "nodes", "--output=json")
	if err != nil {
		return nil, err
	}
	var list struct {
		Items []struct {
			Metadata struct{ Name string }
			Status   struct {
				Conditions []struct{ Type, Status string }
			}
		}
	}
	if err := json.Unmarshal([]byte(output), &list); err != nil {
		return nil, fmt.Errorf("read the node list: %w", err)
	}
	var ready []string
	for _, node := range list.Items {
		for _, condition := range node.Status.Conditions {
			if condition.Type == "Ready" && condition.Status == "True" {
				ready = append(ready, node.Metadata.Name)
			}
		}
	}
	return ready, nil
}

// RunPod runs a command to its end in a new pod and returns the pod's log.
func (k Kubectl) RunPod(ctx context.Context, name, image string, command ...string) (string, error) {
	args := append([]string{"run", name, "--image=" + image, "--restart=Never", "--command", "--"}, command...)
	if _, err := k.Run(ctx, args...); err != nil {
		return "", err
	}
	err := Wait(ctx, time.Second, func() error {
		phase, err := k.Run(ctx, "get", "pod", name, "--output=jsonpath={.status.phase}")
		switch {
		case err != nil || phase == "Succeeded":
			return err
		case phase == "Failed":
			return Hopeless(fmt.Errorf("pod %s failed", name))
		default:
			return fmt.Errorf("pod %s is %s", name, phase)
		}
	})
	if err != nil {
		return "", err
	}
	return k.Run(ctx, "logs", name)
}
