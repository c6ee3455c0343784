package plan

import "time"

// Action is a kind of step.
type Action int

// The actions. Those that await do nothing, and end when they are no longer planned.
const (
	AwaitCloud Action = iota
	ReportMissing
	SeekExisting
	AddNodes
	CreateNetwork
	CreateFirewall
	SetRules
	CreateSSHKey
	CreatePlacementGroup
	CreateBalancer
	MendBalancer
	AwaitBalancer
	ReportRouteTaken
	DeleteRoute
	AddRoute
	CreateMachine
	Claim
	Attach
	AwaitMachine
	PowerOn
	ApplyFirewall
	ReplaceLost
	ConfirmLost
	Reset
	Secure
	EnableContainers
	Install
	InstallOverSSH
	PrepareNAT
	Provide
	RunBefore
	Safeguard
	ReportSeedLost
	AwaitSeed
	FetchSnapshot
	StopServer
	ResetEtcd
	Revive
	Start
	Join
	RunAfter
	AskConsent
	Drain
	RemoveMember
	Upgrade
	Reboot
	Restart
	AwaitHealth
	Cordon
	Uncordon
	SetSSHKeys
	AwaitKubernetes
	AwaitNode
	SetMetadata
	RemoveNode
	ApplyAddon
	AwaitAddon
	ReportAddonFailed
	RemoveAddon
	AwaitAddonGone
	AwaitIngress
	AwaitAutoscaler
	ReportRancherNameless
	SetUpRancher
	AwaitRancher
	Register
	AwaitRancherAgent
	CheckRegistration
	Deregister
	SetRoles
	OpenNamespace
	CloseNamespace
	GrantAccess
	RevokeAccess
	Leave
	DropNode
	Delete
	Release
	AwaitGone
	Recount
	Finish
	TakeSnapshot
	StoreSnapshot
	DeleteSnapshot
	CheckUp
	Adopt
	SeekPatch
)

// The rows of the timeline.
const (
	stageBase           = "Network, firewall"
	stageBalancer       = "API load balancer"
	stageNAT            = "NAT machine"
	stageMachines       = "Machines"
	stageInstall        = "Install k3s"
	stageControlPlane   = "Control plane"
	stageWorkers        = "Workers"
	stageAddons         = "Add-ons"
	stageIngress        = "Ingress load balancer"
	stageAutoscaled     = "Autoscaled workers"
	stageAttached       = "Load balancers, volumes"
	stageSnapshot       = "Snapshot"
	stageRestore        = "Restore"
	stageServerRestarts = "Update servers"
	stageWorkerRestarts = "Update workers"
	stageRemovals       = "Remove nodes"
	// stageByMark stands for the row of the node's departure or visit.
	stageByMark = "mark"
	// stageByRole stands for the row of the node's role.
	stageByRole = "role"
)

type traits struct {
	// title has a * where the subject goes.
	title    string
	stage    string
	deadline time.Duration
	inKube   bool
	// background steps hold nothing up, and their failures are warnings.
	background bool
}

const (
	brief   = 5 * time.Minute
	lengthy = 15 * time.Minute
)

var actions = map[Action]traits{
	AwaitCloud:           {title: "Reading the cloud project", deadline: brief},
	ReportMissing:        {title: "Looking for the *", deadline: brief},
	SeekExisting:         {title: "Looking for the *", stage: stageBase, deadline: brief},
	AddNodes:             {title: "Naming the nodes", deadline: brief},
	CreateNetwork:        {title: "Creating the network", stage: stageBase, deadline: brief},
	CreateFirewall:       {title: "Creating the firewall", stage: stageBase, deadline: brief},
	SetRules:             {title: "Setting the firewall's rules", stage: stageBase, deadline: brief},
	CreateSSHKey:         {title: "Adding the cluster's SSH key", stage: stageBase, deadline: brief},
	CreatePlacementGroup: {title: "Creating placement group *", stage: stageBase, deadline: brief},
	CreateBalancer:       {title: "Creating the *", stage: stageBalancer, deadline: brief},
	AwaitBalancer:        {title: "Waiting for the *", stage: stageBalancer, deadline: brief},
	CreateMachine:        {title: "Ordering *", stage: stageMachines, deadline: brief},
	Claim:                {title: "Checking *", stage: stageMachines, deadline: brief},
	InstallOverSSH:       {title: "Installing k3s on *", stage: stageInstall, deadline: 2 * lengthy},
	Release:              {title: "Releasing *", deadline: 2 * lengthy},
	AwaitMachine:         {title: "Waiting for * to start", stage: stageMachines, deadline: lengthy},
	PowerOn:              {title: "Powering on *", stage: stageMachines, deadline: brief},
	ReplaceLost:          {title: "Looking for *", stage: stageMachines, deadline: brief},
	Secure:               {title: "Connecting to *", stage: stageInstall, deadline: brief},
	EnableContainers:     {title: "Switching on the Containers feature of *", stage: stageInstall, deadline: lengthy},
	Install:              {title: "Installing k3s on *", stage: stageInstall, deadline: lengthy},
	Start:                {title: "Starting k3s on *", stage: stageByRole, deadline: brief},
	Join:                 {title: "Joining * to the control plane", stage: stageByRole, deadline: 2 * brief},
	Leave:                {title: "Draining the workers and removing their Nodes", stage: stageMachines, deadline: brief},
	SetSSHKeys:           {title: "Setting the SSH keys on *", deadline: brief},
	AwaitKubernetes:      {title: "Connecting to the Kubernetes API", deadline: brief},
	AwaitNode:            {title: "Waiting for * to be Ready", stage: stageByRole, deadline: lengthy, inKube: true},
	SetMetadata:          {title: "Labelling *", stage: stageByRole, deadline: brief, inKube: true},
	RemoveNode:           {title: "Removing * from Kubernetes", deadline: brief, inKube: true},
	ApplyFirewall:        {title: "Putting * behind the firewall", stage: stageMachines, deadline: brief},
	ApplyAddon:           {title: "Applying *", stage: stageAddons, deadline: brief, inKube: true},
	AwaitAddon:           {title: "Waiting for * to install", stage: stageAddons, deadline: 2 * brief, inKube: true},
	ReportAddonFailed:    {title: "Checking on *", stage: stageAddons, deadline: brief, inKube: true},
	RemoveAddon:          {title: "Uninstalling *", stage: stageAddons, deadline: brief, inKube: true},
	AwaitAddonGone:       {title: "Waiting for * to be uninstalled", stage: stageAddons, deadline: 2 * brief, inKube: true},
	SetRoles:             {title: "Setting the team's roles", deadline: brief, inKube: true},
	OpenNamespace:        {title: "Opening namespace * to members", deadline: brief, inKube: true},
	CloseNamespace:       {title: "Closing namespace * to members", deadline: brief, inKube: true},
	GrantAccess:          {title: "Granting access to *", deadline: brief, inKube: true},
	RevokeAccess:         {title: "Ending the access of *", deadline: brief, inKube: true},
	DropNode:             {title: "Forgetting *", deadline: brief},
	Delete:               {title: "Deleting *", deadline: brief},
	AwaitGone:            {title: "Waiting for * to go", deadline: 4 * time.Minute},
	Recount:              {title: "Looking for what the cluster made for itself", deadline: brief},
	MendBalancer:         {title: "Setting up the *", stage: stageBalancer, deadline: brief},
	ConfirmLost:          {title: "Checking whether * still exists", deadline: brief},
	Reset:                {title: "Rebooting *, which does not answer", deadline: brief},
	Safeguard:            {title: "Taking snapshot *", stage: stageSnapshot, deadline: brief, inKube: true},
	ReportSeedLost:       {title: "Looking for a server to restore on", stage: stageRestore, deadline: brief},
	AwaitSeed:            {title: "Waiting for a server to restore on", stage: stageRestore, deadline: 2 * lengthy},
	FetchSnapshot:        {title: "Putting the snapshot on *", stage: stageRestore, deadline: 2 * lengthy},
	StopServer:           {title: "Stopping k3s on *", stage: stageRestore, deadline: brief},
	ResetEtcd:            {title: "Resetting etcd on *", stage: stageRestore, deadline: lengthy},
	Revive:               {title: "Starting the control plane on *", stage: stageRestore, deadline: lengthy},
	AskConsent:           {title: "Checking the local volumes of *", stage: stageByMark, deadline: brief, inKube: true},
	Drain:                {title: "Draining *", stage: stageByMark, deadline: brief, inKube: true},
	RemoveMember:         {title: "Removing * from etcd", stage: stageByMark, deadline: brief, inKube: true},
	Upgrade:              {title: "Upgrading *", stage: stageByMark, deadline: lengthy},
	Reboot:               {title: "Rebooting *", stage: stageByMark, deadline: lengthy},
	Restart:              {title: "Restarting k3s on *", stage: stageByMark, deadline: lengthy},
	AwaitHealth:          {title: "Waiting for * to be healthy", stage: stageByMark, deadline: brief},
	Cordon:               {title: "Cordoning *", deadline: brief, inKube: true},
	Uncordon:             {title: "Uncordoning *", deadline: brief, inKube: true},
	TakeSnapshot:         {title: "Taking snapshot *", deadline: lengthy, inKube: true, background: true},
	StoreSnapshot:        {title: "Copying snapshot * to S3", deadline: 2 * lengthy, background: true},
	DeleteSnapshot:       {title: "Deleting snapshot *", deadline: brief, background: true},
	CheckUp:              {title: "Checking up on *", deadline: brief, background: true},
	SeekPatch:            {title: "Looking for a patch release", deadline: lengthy, background: true},
	ReportRouteTaken:     {title: "Checking the network's default route, through *", stage: stageNAT, deadline: brief},
	DeleteRoute:          {title: "Deleting the route for *", deadline: brief},
	AddRoute:             {title: "Routing the network through *", stage: stageNAT, deadline: brief},
	PrepareNAT:           {title: "Setting up NAT on *", stage: stageNAT, deadline: lengthy},
	Attach:               {title: "Attaching * to the network", stage: stageMachines, deadline: brief},
	Provide:              {title: "Installing packages on *", stage: stageInstall, deadline: lengthy},
	RunBefore:            {title: "Running the commands before k3s on *", stage: stageInstall, deadline: 2 * lengthy},
	RunAfter:             {title: "Running the commands after k3s on *", stage: stageByRole, deadline: 2 * lengthy},
	AwaitIngress:         {title: "Waiting for the ingress's load balancer in *", stage: stageIngress, deadline: 2 * brief},
	AwaitAutoscaler:      {title: "Waiting for the autoscaler to fill pool *", stage: stageAutoscaled, deadline: lengthy, inKube: true},
	Adopt:                {title: "Adopting *", deadline: lengthy, background: true},
	Finish:               {title: "Checking that nothing is left", deadline: brief},

	ReportRancherNameless: {title: "Naming Rancher", stage: stageRancher, deadline: brief},
	SetUpRancher:          {title: "Setting up Rancher at *", stage: stageRancher, deadline: lengthy, inKube: true},
	AwaitRancher:          {title: "Waiting for *", stage: stageRancher, deadline: 3 * lengthy, inKube: true},
	Register:              {title: "Registering in *", stage: stageRancher, deadline: brief, inKube: true},
	AwaitRancherAgent:     {title: "Waiting for the agent to reach *", stage: stageRancher, deadline: lengthy, inKube: true},
	CheckRegistration:     {title: "Checking on *", deadline: brief, background: true},
	Deregister:            {title: "Leaving *", stage: stageRancher, deadline: lengthy},
}
