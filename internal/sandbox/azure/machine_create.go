package azure

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

const largestBootDiskGB = 4095

type machineProperties struct {
	provisioning
	Hardware struct {
		Size string `json:"vmSize"`
	} `json:"hardwareProfile"`
	Storage struct {
		Image imageReference `json:"imageReference"`
		Disk  osDisk         `json:"osDisk"`
	} `json:"storageProfile"`
	OS      osProfile `json:"osProfile"`
	Network struct {
		Interfaces []document[attachment] `json:"networkInterfaces"`
	} `json:"networkProfile"`
	Diagnostics struct {
		Boot struct {
			Enabled bool `json:"enabled"`
		} `json:"bootDiagnostics"`
	} `json:"diagnosticsProfile"`
	View *instanceView `json:"instanceView,omitempty"`
}

type osDisk struct {
	Name         string `json:"name"`
	OSType       string `json:"osType,omitempty"`
	CreateOption string `json:"createOption"`
	DeleteOption string `json:"deleteOption,omitempty"`
	Caching      string `json:"caching,omitempty"`
	SizeGB       int    `json:"diskSizeGB,omitempty"`
	Managed      struct {
		Tier string `json:"storageAccountType"`
	} `json:"managedDisk"`
}

type attachment struct {
	Primary      bool   `json:"primary"`
	DeleteOption string `json:"deleteOption,omitempty"`
}

func badParameter(format string, args ...any) *problem {
	return invalid("InvalidParameter", format, args...)
}

// putMachine accepts an order for which there is no room. That fails later, and leaves the machine and its disk.
func putMachine(q *request, r *resource) (action, *problem) {
	if r.Machine != nil {
		return "", fail(http.StatusConflict, "PropertyChangeNotAllowed", "The sandbox changes only the tags of a virtual machine, and by PATCH.")
	}
	body, bad := read[machineProperties](q, r)
	if bad != nil {
		return "", bad
	}
	made := &machine{Ordered: body.Properties}
	attached, bad := q.interfaceFor(r, made.Ordered.Network.Interfaces)
	if bad != nil {
		return "", bad
	}
	boot := &made.Ordered.Storage.Disk
	boot.Name = cmp.Or(boot.Name, r.Name+"_OsDisk_1")
	diskID := q.sub.resourceID(r.Group, diskType, boot.Name)
	if bad := cmp.Or(made.checkHardware(r), made.takeOSProfile(), q.checkDiskName(diskID, boot.Name)); bad != nil {
		return "", bad
	}
	if bad := q.checkAllowed(r, made.Ordered.Hardware.Size); bad != nil {
		q.reserve(attached, r)
		return "", bad
	}
	switch {
	case q.project.Faults().IsSoldOut(made.Ordered.Hardware.Size, r.location()):
		made.Doom = &problem{Code: "AllocationFailed", Message: "Allocation failed. There is not enough capacity for the requested size here."}
		if len(r.Zones) > 0 {
			made.Doom.Code = "ZonalAllocationFailed"
		}
	case q.project.TakeFailedCreate():
		made.Doom = &problem{Code: "InternalExecutionError", Message: "An internal execution error occurred. Please retry later."}
	}
	// The disk gets the machine's tags once, and keeps them.
	stored := &resource{
		ID: diskID, Type: diskType, Group: r.Group, Name: boot.Name, Region: r.Region, Zones: r.Zones, Tags: maps.Clone(r.Tags), State: succeeded,
		Disk: &disk{boot.SizeGB, boot.Managed.Tier},
	}
	q.sub.Resources[stored.key()], attached.Interface.ReservedUntil = stored, time.Time{}
	made.ID, made.Interface, made.Disk = q.Site.MachineID(q.state.next()), attached.key(), stored.key()
	r.Machine = made
	return allocate, nil
}

func (q *request) interfaceFor(vm *resource, asked []document[attachment]) (*resource, *problem) {
	if len(asked) != 1 {
		return nil, badParameter("A virtual machine in the sandbox has one network interface.")
	}
	attached, bad := q.referenced(vm, asked[0].ID, interfaceType)
	switch {
	case bad != nil:
		return nil, bad
	case len(q.sub.usersOf(attached)) > 0:
		return nil, invalid("NicInUse", "%s is in use by another virtual machine.", attached.Name)
	case attached.Interface.reserved() && attached.Interface.ReservedFor != vm.key():
		return nil, reservedForAnother(attached)
	}
	if public := q.sub.Resources[attached.Interface.Address]; public != nil && len(public.Zones) == 1 && len(vm.Zones) > 0 && public.Zones[0] != vm.Zones[0] {
		return nil, invalid("ComputeResourceZoneConstraintDoesNotMatchPublicIPAddressZoneConstraint", "%s is in another zone.", public.Name)
	}
	return attached, nil
}

// checkHardware also fills in what the image says about the disk.
func (m *machine) checkHardware(r *resource) *problem {
	ordered, sized := findSize(m.Ordered.Hardware.Size)
	system, published := findImage(m.Ordered.Storage.Image)
	boot := &m.Ordered.Storage.Disk
	boot.SizeGB, boot.OSType = cmp.Or(boot.SizeGB, system.diskGB), system.osType
	switch {
	case !sized:
		return badParameter("The value '%s' for the size is not valid.", m.Ordered.Hardware.Size)
	case !published:
		return fail(http.StatusNotFound, "PlatformImageNotFound", "The platform image %v is not available.", m.Ordered.Storage.Image)
	case len(r.Zones) > 1:
		return badParameter("A virtual machine can be in only one zone.")
	case ordered.arch != system.arch || ordered.firstGeneration || ordered.confidential:
		return invalid("BadRequest", "The size %s cannot boot this image.", ordered.name)
	case boot.CreateOption != "FromImage" || !slices.Contains([]string{"Premium_LRS", "StandardSSD_LRS", "Standard_LRS"}, boot.Managed.Tier):
		return badParameter("The sandbox makes a managed, locally redundant disk from the image.")
	case boot.Managed.Tier == "Premium_LRS" && ordered.noPremium:
		return badParameter("The size %s does not support premium storage.", ordered.name)
	case boot.SizeGB < system.diskGB || boot.SizeGB > largestBootDiskGB:
		return badParameter("The disk's size must be between %d and %d GB.", system.diskGB, largestBootDiskGB)
	}
	return nil
}

func (q *request) checkDiskName(id, name string) *problem {
	switch {
	case !q.kinds[strings.ToLower(diskType)].validName.MatchString(name):
		return badParameter("The disk name '%s' is invalid.", name)
	case q.sub.find(id) != nil:
		return badParameter("The disk %s already exists, and so can only be attached.", name)
	}
	return nil
}

// checkAllowed has the refusals that come at once.
func (q *request) checkAllowed(r *resource, sizeName string) *problem {
	if ordered, _ := findSize(sizeName); !ordered.soldIn(r.Region) || slices.Contains(ordered.restricted, r.location()) || slices.Contains(ordered.restricted, r.Region) {
		return fail(http.StatusConflict, "SkuNotAvailable", "The size %s is not available in %s.", ordered.name, r.location())
	}
	if q.project.Faults().LacksQuota(sizeName, familyOf) {
		return fail(http.StatusConflict, "OperationNotAllowed",
			"Operation could not be completed as it results in exceeding approved %s Cores quota. Location: %s.", familyOf(sizeName), r.Region)
	}
	if most := q.project.Faults().MostMachines; most != nil && len(q.sub.where(func(r *resource) bool { return r.Machine != nil })) >= *most {
		return fail(http.StatusConflict, "OperationNotAllowed",
			"Operation could not be completed as it results in exceeding approved Total Regional Cores quota. Location: %s.", r.Region)
	}
	return nil
}

func (c *Cloud) reserve(attached, vm *resource) {
	attached.Interface.ReservedFor, attached.Interface.ReservedUntil = vm.key(), time.Now().Add(c.Real(reservation))
}

func endAllocation(c *Cloud, sub *subscription, r *resource) *problem {
	if r.Machine.Doom != nil {
		c.reserve(sub.Resources[r.Machine.Interface], r)
		return r.Machine.Doom
	}
	r.Machine.Power = running
	return nil
}
