package node

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/base64"
	"errors"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

var (
	//go:embed scripts/windows/containers.ps1
	windowsContainersScript string
	//go:embed scripts/windows/install.ps1
	windowsInstallScript string
	//go:embed scripts/windows/start.ps1
	windowsStartScript string
	//go:embed scripts/windows/check-up.ps1
	windowsCheckUpScript string
	//go:embed scripts/windows/log.ps1
	windowsLogScript string
)

const (
	// RestartNeeded is what EnableContainers prints until the machine has restarted.
	RestartNeeded = "restart-needed"

	workTimeout     = 15 * time.Minute
	questionTimeout = time.Minute
	// mostArgumentBytes leaves room for the rest of a command line, which holds 8191 characters.
	mostArgumentBytes = 7500
)

// ErrTooLargeForWindows says that a node's configuration does not fit on a command line.
var ErrTooLargeForWindows = errors.New("the settings and registries are too large to hand to a Windows machine")

// EnableContainers switches on what RKE2 needs of Windows.
func EnableContainers() cloud.Script {
	return cloud.Script{Name: "containers", Text: windowsContainersScript, Timeout: workTimeout}
}

// InstallOnWindows puts a release in place, from the folder that holds its files. If it replaces another, it leaves RKE2 stopped.
func InstallOnWindows(version cluster.Version, releaseURL string) cloud.Script {
	return cloud.Script{Name: "install", Text: windowsInstallScript, Timeout: workTimeout, Parameters: []cloud.Parameter{
		{Name: "Version", Value: string(version)}, {Name: "Source", Value: base64.StdEncoding.EncodeToString([]byte(releaseURL))},
	}}
}

// StartOnWindows gives RKE2 those of a node's Files that it reads itself, which have the same paths on drive C, and starts it afresh.
func StartOnWindows(files []File) (cloud.Script, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, file := range files {
		if file.Withdrawn || !strings.HasPrefix(file.Path, "/etc/rancher/") && path.Ext(file.Path) != ".crt" {
			continue
		}
		header := &tar.Header{Name: file.Path[1:], Mode: 0o600, Size: int64(len(file.Content)), ModTime: time.Unix(0, 0)}
		if err := archive.WriteHeader(header); err != nil {
			return cloud.Script{}, err
		}
		if _, err := archive.Write(file.Content); err != nil {
			return cloud.Script{}, err
		}
	}
	if err := errors.Join(archive.Close(), zipper.Close()); err != nil {
		return cloud.Script{}, err
	}
	argument := base64.StdEncoding.EncodeToString(packed.Bytes())
	if len(argument) > mostArgumentBytes {
		return cloud.Script{}, ErrTooLargeForWindows
	}
	return cloud.Script{Name: "start", Text: windowsStartScript, Timeout: workTimeout, Protected: []cloud.Parameter{{Name: "Files", Value: argument}}}, nil
}

// WindowsCheckUp prints what ParseCheckup reads.
func WindowsCheckUp() cloud.Script {
	return cloud.Script{Name: "check-up", Text: windowsCheckUpScript, Timeout: questionTimeout}
}

// WindowsLog prints that many lines of RKE2's log.
func WindowsLog(lines int) cloud.Script {
	return cloud.Script{Name: "log", Text: windowsLogScript, Timeout: questionTimeout, Parameters: []cloud.Parameter{{Name: "Lines", Value: strconv.Itoa(lines)}}}
}
