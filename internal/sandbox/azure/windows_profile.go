package azure

import (
	"regexp"
	"slices"
	"strings"
)

const (
	mostWindowsUser             = 20
	leastPassword, mostPassword = 8, 123
)

var (
	windowsComputerName = regexp.MustCompile(`^[-a-zA-Z0-9]{1,15}$`)
	passwordClasses     = []*regexp.Regexp{regexp.MustCompile(`[a-z]`), regexp.MustCompile(`[A-Z]`), regexp.MustCompile(`\d`), regexp.MustCompile(`[\W_]`)}
	commonPasswords     = []string{"abc@123", "P@$$w0rd", "P@ssw0rd", "P@ssword123", "Pa$$word", "pass@word1", "Password!", "Password1", "Password22", "iloveyou!"}
)

type windowsConfiguration struct {
	Agent            *bool `json:"provisionVMAgent,omitempty"`
	AutomaticUpdates *bool `json:"enableAutomaticUpdates,omitempty"`
	Patching         struct {
		Mode string `json:"patchMode,omitempty"`
	} `json:"patchSettings"`
}

func (m *machine) takeWindowsProfile(profile *osProfile) *problem {
	password, options := profile.Password, profile.Windows
	lacking := slices.DeleteFunc(slices.Clone(passwordClasses), func(class *regexp.Regexp) bool { return class.MatchString(password) })
	switch {
	case m.Ordered.Storage.Disk.OSType == linux || profile.Linux != nil:
		return badParameter("A Windows profile does not suit this image, or one for Linux beside it.")
	case !windowsComputerName.MatchString(profile.ComputerName) || strings.Trim(profile.ComputerName, "0123456789") == "":
		return badParameter("A Windows computer name cannot be more than 15 characters long, be entirely numeric, or have special characters.")
	case len(profile.User) > mostWindowsUser:
		return badParameter("The admin's user name cannot be more than %d characters long.", mostWindowsUser)
	case len(password) < leastPassword || len(password) > mostPassword || len(lacking) > 1 || slices.Contains(commonPasswords, password):
		return badParameter("The password must have %d to %d characters of at least three classes, and not be a common one.", leastPassword, mostPassword)
	case options.Patching.Mode == "Manual" && (options.AutomaticUpdates == nil || *options.AutomaticUpdates):
		return badParameter("The patch mode Manual needs enableAutomaticUpdates to be false.")
	case options.Agent != nil && !*options.Agent:
		return badParameter("The sandbox has no machines without the agent.")
	}
	profile.Password = ""
	return nil
}
