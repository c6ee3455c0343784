package azure

import (
	"crypto/rsa"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

const (
	mostCustomData = 65535
	leastRSABits   = 2048
)

var (
	linuxComputerName = regexp.MustCompile(`^[a-zA-Z0-9]([-a-zA-Z0-9.]{0,62}[a-zA-Z0-9])?$`)
	reservedUsers     = []string{"", "admin", "admin1", "administrator", "guest", "owner", "root", "server", "support", "sys", "test", "user", "user1"}
)

type osProfile struct {
	ComputerName string                `json:"computerName"`
	User         string                `json:"adminUsername"`
	CustomData   string                `json:"customData,omitempty"`
	Linux        *linuxConfiguration   `json:"linuxConfiguration,omitempty"`
	Password     string                `json:"adminPassword,omitempty"`
	Windows      *windowsConfiguration `json:"windowsConfiguration,omitempty"`
}

type linuxConfiguration struct {
	NoPassword bool `json:"disablePasswordAuthentication"`
	SSH        struct {
		Keys []struct {
			Path string `json:"path"`
			Data string `json:"keyData"`
		} `json:"publicKeys"`
	} `json:"ssh"`
}

// takeOSProfile checks the profile, and moves out of it what is never shown again.
func (m *machine) takeOSProfile() *problem {
	profile := &m.Ordered.OS
	data, err := base64.StdEncoding.DecodeString(profile.CustomData)
	switch {
	case err != nil || len(data) > mostCustomData:
		return badParameter("Custom data must be in Base64, and decode to at most %d bytes.", mostCustomData)
	case slices.Contains(reservedUsers, strings.ToLower(profile.User)):
		return badParameter("The admin's user name '%s' is not allowed.", profile.User)
	}
	m.UserData, profile.CustomData = string(data), ""
	if profile.Windows != nil {
		return m.takeWindowsProfile(profile)
	}
	return m.takeLinuxProfile(profile)
}

func (m *machine) takeLinuxProfile(profile *osProfile) *problem {
	switch {
	case m.Ordered.Storage.Disk.OSType != linux:
		return badParameter("A Linux profile does not suit this image.")
	case !linuxComputerName.MatchString(profile.ComputerName):
		return badParameter("The host name '%s' is too long, or has a character that it may not.", profile.ComputerName)
	case profile.Linux == nil || profile.Password != "" || !profile.Linux.NoPassword || len(profile.Linux.SSH.Keys) == 0:
		return badParameter("A Linux machine without a password needs an SSH key, and password authentication disabled.")
	}
	for _, key := range profile.Linux.SSH.Keys {
		if path := "/home/" + profile.User + "/.ssh/authorized_keys"; key.Path != path {
			return badParameter("The path of an SSH key must be %s.", path)
		}
		if !acceptedKey(key.Data) {
			return badParameter("An SSH key must be Ed25519, or RSA of at least %d bits.", leastRSABits)
		}
		m.Keys = append(m.Keys, key.Data)
	}
	return nil
}

func acceptedKey(line string) bool {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return false
	}
	if plain, ok := key.(ssh.CryptoPublicKey); ok {
		if public, ok := plain.CryptoPublicKey().(*rsa.PublicKey); ok {
			return public.N.BitLen() >= leastRSABits
		}
	}
	return key.Type() == ssh.KeyAlgoED25519
}
