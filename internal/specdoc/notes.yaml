# What the JSON Schema and docs/spec.md say of each key of the spec. Run `make generate` after a change.
#
# A key is a path, or Type.key for every path at which that Go type stands. Editors show a
# rule alone and without its links, so it has to make sense without its neighbours.

- table: cluster
  keys:
    - key: apiVersion
      default: '`k3yard/v1`'
      rule: The spec's format
    - key: name
      default: required
      rule: 'The cluster''s name: up to 40 lower-case letters, digits and hyphens, and not `new`'
    - key: account
      default: required
      rule: A cloud account that is granted to the team
    - key: provider
      default: The account's
      rule: The server fills it in, and leaves it out for Hetzner. Offline, a spec is checked as `hosts` if it says so or names a host
    - key: team
      default: Your only team in which you may build, otherwise `default`
      rule: A team in which you are a member or an owner
    - key: template
      default: none, which acts as `single-node`
      rule: A built-in template (`single-node`, `development`, `production`) or a [stored one](templates.md)
      examples: [single-node, development, production]
    - key: protect
      default: '`true` with the template `production`, otherwise `false`'
      rule: While `true`, the cluster cannot be deleted
    - key: expiresAfter
      default: none
      rule: A lifetime such as `8h` or `7d`, after which the cluster is deleted. `never` sets a template's aside
      examples: [8h, 7d, never]
    - key: expiryVolumes
      default: '`keep`'
      rule: What becomes of the volumes at expiry
    - key: namespaces
      default: none
      rule: Where the team's members may work, besides `default`
    - key: sshKeys
      default: none
      rule: Public keys for root, one per item, without options. They must fit into 32 KiB of user data
    - key: kubernetes
      rule: '[What runs on the machines](#kubernetes)'
    - key: controlPlane
      rule: '[The servers](#machines), which run the Kubernetes API and etcd'
    - key: pools
      default: The template's
      rule: Up to 50 [sets of like workers](#machines). A list replaces the template's pool, and `[]` means no workers
    - key: setup
      default: none
      rule: '[Packages and commands](#packages-and-commands) for every node'
    - key: managedFields
      default: '`[labels, taints, annotations]`'
      rule: The kinds that k3yard [keeps on the nodes](#keeping-labels-taints-and-annotations) as the spec says. `[]` means none
    - key: network
      rule: '[The address ranges, and who may reach the nodes](#network)'
    - key: ingress
      rule: '[The way in](#ingress) for HTTP'
    - key: registries
      rule: '[Where nodes get their images](#registries)'
    - key: addons
      rule: '[What is installed in the cluster](#add-ons)'
    - key: rancher
      default: none
      rule: 'The Rancher that the cluster is [registered in](rancher.md#registering-a-cluster): `cluster`, or `url`, `tokenSecret` and `ca`'
    - key: drain
      rule: How pods are [moved off a node](#upkeep)
    - key: repair
      rule: When a broken node is [repaired](#upkeep)
    - key: upgrades
      rule: How and when nodes are [upgraded and restarted](#upkeep)
    - key: backups
      rule: The [schedule of etcd's snapshots](#upkeep), and where they go

- table: kubernetes
  keys:
    - key: kubernetes.distribution
      default: '`k3s`'
      rule: k3s or [RKE2](rke2.md), or for [workers only](workers-only.md) kubeadm. It cannot be changed
    - key: kubernetes.version
      default: The channel of the newest minor that the add-ons support
      rule: A channel (`stable`, `latest`, `testing`, `v1.36`) or a release (`v1.36.5+k3s1`, `v1.36.5+rke2r1`). A channel is resolved once. Outside 1.33 to 1.36 you get a warning, and below 1.30 a refusal
      examples: [stable, latest, testing]
    - key: kubernetes.settings
      default: none
      rule: '[Keys of k3s or RKE2](#k3s-settings) for every node. One for servers reaches only them'
    - key: kubernetes.workerSettings
      default: none
      rule: '[Keys of k3s or RKE2](#k3s-settings) for every worker'
    - key: kubernetes.components
      rule: With `kubeadm`, the versions of what is installed beside it. A change applies to new machines
    - key: kubernetes.components.containerd
      default: '[Pinned](workers-only.md)'
      rule: The version of containerd
    - key: kubernetes.components.runc
      default: '[Pinned](workers-only.md)'
      rule: The version of runc
    - key: kubernetes.components.crictl
      default: That of the cluster's minor
      rule: The version of crictl
    - key: kubernetes.components.cniPlugins
      default: '[Pinned](workers-only.md)'
      rule: The version of the CNI plugins

- table: groups
  keys:
    - key: controlPlane.count
      default: The template's
      rule: '1, 3, 5 or 7 servers. On Hetzner, with more than one, the API gets a [load balancer](#the-apis-load-balancers) by default'
    - key: controlPlane.dedicated
      default: '`true`'
      rule: Taints the servers `CriticalAddonsOnly=true:NoExecute`, provided that some pool with a count has a worker with no `NoSchedule` or `NoExecute` taint
    - key: controlPlane.external
      default: none
      rule: '[Someone else''s control plane](workers-only.md), in place of every other key of `controlPlane`'
    - key: controlPlane.external.endpoint
      default: required
      rule: Its Kubernetes API. A bare host takes port 6443, and a URL without a port 443
    - key: controlPlane.external.ca
      default: required
      rule: The CA that signed the API's certificate, as PEM or base64
    - key: controlPlane.external.tokenSecret
      default: required
      rule: The team's secret that holds the token with which workers join
    - key: controlPlane.external.kubeconfigSecret
      default: none
      rule: The team's secret that holds a kubeconfig. With it, k3yard watches, labels, drains and removes its Nodes
    - key: pools[].name
      default: required
      rule: A name, unique, other than `control`, and than `nat` beside a NAT machine. With the cluster's name it may have 51 characters, or 39 if it autoscales
    - key: pools[].count
      default: The template's for `workers`, otherwise 1
      rule: '0 to 99 nodes, or to 250 on existing hosts'

- table: machines
  keys:
    - key: Machines.serverTypes
      default: The cheapest x86 type with 2 cores and 4 GB (for workers, the template's memory), then the cheapest of another family. Azure's Dsv5 and Dasv5 and Google's E2, N2D and N2 standard types come before all others
      rule: Up to 20 sizes of machine, in order of preference. Each must be offered in one of the locations. A server needs 2 GB
    - key: Machines.locations
      default: 'Servers: the zone''s locations that offer their types, or one of those for a single server. Pools: the servers'' locations that offer the pool''s types'
      rule: Up to 20, all in one network zone, over which the nodes are spread. Each must offer one of the types
    - key: Machines.image
      default: 'Servers: the newest Ubuntu that has been out for a year. Pools: the servers'''
      rule: An Ubuntu or Debian image, built for each of the types
    - key: Machines.diskGB
      default: '40, or 128 for Windows'
      rule: The size of the system's disk. Only on Azure, from 30, and Google, from 20, up to 2048. Another size replaces the nodes; leaving it out keeps them
    - key: Machines.placementGroup
      default: Groups that k3yard makes
      rule: The name or id of a placement group of yours, which k3yard never deletes. It holds 10 servers, and a replacement needs room beside its node. A change applies to new machines, and `none` sets a template's aside. One made just now shows in previews after up to 3 minutes
    - key: Machines.labels
      default: none
      rule: The Nodes' labels, in Kubernetes' syntax. No key under `k3yard/`, and none that Kubernetes sets, such as `kubernetes.io/hostname`
    - key: Machines.annotations
      default: none
      rule: The Nodes' annotations. Up to 128 KiB. No key under `k3yard/`
    - key: Machines.taints
      default: none
      rule: The Nodes' taints. Up to 20, as `key=value:Effect` or `key:Effect`, with `NoSchedule`, `PreferNoSchedule` or `NoExecute`. No key under `node.kubernetes.io/` or `node.cloudprovider.kubernetes.io/`
    - key: Machines.settings
      default: none
      rule: '[Keys of k3s](#k3s-settings) for these nodes'
    - key: Machines.setup
      default: none
      rule: '[Packages and commands](#packages-and-commands), after the cluster''s'
    - key: Machines.repair
      default: '`true`, and `false` on existing hosts'
      rule: Whether a broken node is [rebooted and replaced](repair.md)
    - key: Machines.hosts
      default: none
      rule: On [existing hosts](#existing-hosts), those to use, in place of a count. Only owners may name hosts
    - key: Machines.os
      default: '`linux`'
      rule: 'Only in a pool: `windows` for [Windows workers](windows.md), which have defaults and rules of their own'
    - key: Machines.autoscale
      default: none
      rule: 'Only in a pool: `min` and `max`, [in place of a count](#autoscaled-pools)'

- table: autoscale
  keys:
    - key: Autoscale.min
      default: '0'
      rule: 'The fewest nodes: 0 to `max`'
    - key: Autoscale.max
      default: required
      rule: 'The most nodes: 1 to 99. The network, the ranges and the team''s budget need room for every pool at its largest'

- table: setup
  keys:
    - key: Preparation.packages
      default: none
      rule: Up to 100 in each place, as `name`, `name:architecture` or `name=version`
    - key: Preparation.before
      default: none
      rule: Scripts for `sh` that run as root before k3s's first start. Up to 50 in each place, of 64 KiB together
    - key: Preparation.after
      default: none
      rule: Scripts for `sh` that run as root once k3s is up. Up to 50 in each place, of 64 KiB together

- table: host
  keys:
    - key: Host.name
      default: required
      rule: A host of the account that no other cluster holds or names, once in the spec. A host that sets nothing else is written as its name
    - key: Host.nodeName
      default: The machine's host name
      rule: The Node's name. Unique in the cluster, and fixed once the cluster has taken the host
    - key: Host.labels
      default: none
      rule: This host's labels, on top of the group's
    - key: Host.annotations
      default: none
      rule: This host's annotations, on top of the group's
    - key: Host.taints
      default: none
      rule: This host's taints, on top of the group's
    - key: Host.settings
      default: none
      rule: This host's settings, on top of the group's

- table: upkeep
  keys:
    - key: drain.timeout
      default: '`10m`'
      rule: '5s to 24h. A drain that takes longer asks for a person'
    - key: repair.after
      default: '`5m`'
      rule: '10s to 24h. How long a node may be NotReady before it is rebooted, and again before it is replaced'
    - key: upgrades.concurrency
      default: '1'
      rule: '1 to 50 workers at a time, in an [upgrade](upgrades.md) or a restart'
    - key: upgrades.patches
      default: '`false`'
      rule: Applies patch releases in the window, which it needs
    - key: upgrades.reboots
      default: '`false`'
      rule: Reboots a node whose system asks for it in the window, which it needs
    - key: upgrades.window
      default: none
      rule: The maintenance window, in which patches and reboots happen
    - key: upgrades.window.start
      default: none
      rule: A time of day such as `02:00`. Without it there is no window. `never` sets a template's aside
    - key: upgrades.window.days
      default: Every day
      rule: The days on which the window opens
    - key: upgrades.window.duration
      default: '`4h`'
      rule: 'How long the window stays open: 30m to 24h'
    - key: upgrades.window.timeZone
      default: '`UTC`'
      rule: The window's time zone. A name such as `Europe/Berlin`
    - key: backups.every
      default: '`6h`'
      rule: '1m to 30d between [snapshots](backups.md), or `never`'
      examples: [6h, 1d, never]
    - key: backups.keep
      default: '8'
      rule: '1 to 100 scheduled snapshots'
    - key: backups.storage
      default: none
      rule: An S3 storage that is granted to the team, and gets a copy of each snapshot. `none` sets a template's aside

- table: network
  keys:
    - key: network.existing
      default: none
      rule: The name or id of a network of yours, which k3yard never deletes, and to which it adds only the routes of a NAT machine and of native routing. It needs a cloud subnet in the locations' zone, from which Hetzner gives the addresses, and `network.range` must be its range. It cannot be changed later. `none` sets a template's aside. Whatever else is in it reaches every port of the nodes
    - key: network.subnetwork
      default: none
      rule: 'On Google, with `network.existing` and only then: the name of its subnetwork in the locations'' region. `network.range` must be the subnetwork''s range'
    - key: network.range
      default: '`10.0.0.0/16`'
      rule: 'The private network''s range: /8 to /24, inside 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16. Without `subnets`, nodes use its first /24, or the first half of a /24'
    - key: network.pods
      default: '`10.42.0.0/16`, unless routes are native'
      rule: 'The pods'' range: /8 to /24, with a /24 for each node. Inside the same ranges as `network.range`, 100.64.0.0/10 or 198.18.0.0/15'
    - key: network.services
      default: '`10.43.0.0/16`'
      rule: 'The Services'' range: /12 to /27, inside the same ranges as `pods`'
    - key: network.domain
      default: '`cluster.local`'
      rule: The DNS domain of Services
    - key: network.apiAddress
      default: none
      rule: Your own name or load balancer for the API. Without a port, it takes that of the [balancers](#the-apis-load-balancers), or else 6443. The servers' certificates and direct kubeconfigs name it. You point it at the servers
    - key: network.subnets
      default: none
      rule: '[A range for each role](#a-range-for-each-role): all three, or none'
    - key: network.apiBalancers
      rule: '[The load balancers](#the-apis-load-balancers) in front of the Kubernetes API'
    - key: network.nat
      rule: The machine behind which [private nodes](#private-nodes) stand
    - key: network.cni
      rule: '[The pods'' network](#the-pods-network)'
    - key: network.allow
      rule: The ranges that the firewall lets in
    - key: network.allow.ssh
      default: '`[0.0.0.0/0, "::/0"]`'
      rule: 'Who may reach SSH. Up to 100 ranges or addresses, at least one of them IPv4. k3yard''s own address must be among them: an edit that drops the address from which it reaches a Ready server is refused'
    - key: network.allow.api
      default: '`[0.0.0.0/0, "::/0"]`, but `[]` with `apiBalancers.public: false`, or behind a NAT machine without a balancer'
      rule: Who may reach the Kubernetes API. Up to 100, at least one IPv4. `[]` leaves only [k3yard's gateway](kubeconfigs.md), and takes a balancer or one of those two cases
    - key: network.allow.nodePorts
      default: none
      rule: Up to 100 ranges that may reach Services' node ports, by TCP and UDP. It follows the setting `service-node-port-range`. Load balancers do not need it. Refused behind a NAT machine
    - key: network.allow.peers
      default: none
      rule: Up to 20 ranges of an [external control plane and its other nodes](workers-only.md#network-and-firewall)
    - key: network.rules
      default: none
      rule: Up to 40 further inbound rules for every node, or else for the NAT machine

- table: rule
  keys:
    - key: FirewallRule.protocol
      default: '`tcp`'
      rule: What the rule lets in. Azure does not carry `gre`
    - key: FirewallRule.port
      rule: One port, or a range such as `8000-8100`. `tcp` and `udp` need it, and the others have none
    - key: FirewallRule.from
      default: required
      rule: The ranges or addresses that are let in
    - key: FirewallRule.description
      default: none
      rule: What the rule is for, in one line of up to 100 characters

- table: subnets
  keys:
    - key: network.subnets.controlPlane
      default: none
      rule: A range with an address for each server, and one replacement
    - key: network.subnets.workers
      default: none
      rule: A range with an address for each worker, with every pool at its largest, and one replacement
    - key: network.subnets.balancers
      default: none
      rule: A range with an address for each load balancer of the API and the ingress, and the NAT machine

- table: api-balancers
  keys:
    - key: network.apiBalancers.enabled
      default: '`true` with several servers or with `locations`'
      rule: Whether the API has load balancers. With `false`, `locations`, `public` and `port` are refused. `public` and `port` alone give a single server no balancer
    - key: network.apiBalancers.locations
      default: One balancer, beside the control plane
      rule: One balancer in each, all in the cluster's zone
    - key: network.apiBalancers.public
      default: '`true` while `allow.api` holds `0.0.0.0/0`'
      rule: Whether they answer the internet. `true` is refused while `allow.api` does not hold `0.0.0.0/0`
    - key: network.apiBalancers.port
      default: '6443'
      rule: 'Where they listen: 1 to 65535'

- table: nat
  keys:
    - key: network.nat.enabled
      default: '`false`'
      rule: The nodes get no public address. One more machine, with the servers' image, leads them out and k3yard in
    - key: network.nat.serverTypes
      default: The cheapest in stock, then one of another family
      rule: The NAT machine's sizes, as a pool's
    - key: network.nat.locations
      default: The servers'
      rule: Where the NAT machine stands, in order of preference

- table: cni
  keys:
    - key: network.cni.plugin
      default: '`flannel`'
      rule: '[`cilium`](catalogue.md#cilium) is IPv4 only, and `none` leaves room for one of your own. Only [RKE2](rke2.md#pod-network) has `calico`, and `canal`, which is its default'
    - key: network.cni.routing
      default: '`tunnel`'
      rule: How pods' traffic gets between nodes. `native` needs Cilium and Hetzner's cloud controller
    - key: network.cni.wireguard
      default: '`false`'
      rule: Encrypts pods' traffic between nodes, with Flannel or Cilium on k3s, and Canal or Cilium on RKE2

- table: ingress
  keys:
    - key: ingress.controller
      default: '`none`'
      rule: 'Installs [Traefik](catalogue.md#traefik). Without Hetzner''s cloud controller it needs ServiceLB, and nodes with public addresses'
    - key: ingress.locations
      default: One balancer, beside the first server
      rule: One load balancer in each, all in the cluster's zone. It needs the cloud controller

- table: registries
  keys:
    - key: registries.embedded
      default: '`false`'
      rule: Nodes share the images that they have
    - key: registries.mirrors
      default: none
      rule: Mirrors, users and certificates, by registry
    - key: registries.mirrors[].registry
      default: required
      rule: As in an image's name, with or without a port, or `"*"` for all. Each once, and up to 20
    - key: registries.mirrors[].endpoints
      default: none
      rule: Up to 10 addresses that are tried before the registry, with no user or query. Without a scheme, one is `https`
    - key: registries.mirrors[].username
      default: none
      rule: With `passwordSecret` or not at all. Both go to the endpoints, or to the registry if there are none
    - key: registries.mirrors[].passwordSecret
      default: none
      rule: The team's secret that holds the password of `username`
    - key: registries.mirrors[].ca
      default: none
      rule: PEM certificates to trust there, up to 16 KiB

- table: addons
  keys:
    - key: addons.hcloud-ccm
      default: On, on Hetzner
      rule: Hetzner's cloud controller, in place of k3s's own and ServiceLB
    - key: addons.hcloud-csi
      default: On, on Hetzner
      rule: Hetzner's CSI driver, in place of k3s's local storage
    - key: addons.metrics-server
      default: On, unless `disable` names it
      rule: k3s's own [metrics-server](catalogue.md#metrics-server). Switching it restarts k3s on the servers
    - key: addons.cert-manager
      default: 'Off'
      rule: cert-manager, which issues and renews certificates
    - key: addons.cert-manager.version
      default: '[The catalogue''s](catalogue.md)'
      rule: An exact release of cert-manager
    - key: addons.lets-encrypt
      default: 'Off'
      rule: '[An issuer](addons.md#lets-encrypt) for cert-manager'
    - key: addons.lets-encrypt.enabled
      default: '`false`'
      rule: Whether the issuer is installed
    - key: addons.lets-encrypt.email
      default: none
      rule: The address of the account at Let's Encrypt
    - key: addons.lets-encrypt.staging
      default: '`false`'
      rule: Uses the service for tests, whose certificates no browser trusts
    - key: addons.reloader
      default: 'Off'
      rule: '[Reloader](catalogue.md#reloader), which restarts workloads when their configuration changes'
    - key: addons.headlamp
      default: 'Off'
      rule: '[Headlamp](catalogue.md#headlamp), a Kubernetes dashboard with no rights of its own'
    - key: addons.system-upgrade-controller
      default: 'Off'
      rule: '[The controller](addons.md#system-upgrade-controller), for Plans of your own'
    - key: addons.rancher
      default: 'Off'
      rule: '[Rancher](rancher.md#the-add-on), which needs cert-manager and the ingress'
    - key: addons.rancher.hostname
      default: '`rancher.ADDRESS.sslip.io`'
      rule: A DNS name of up to 64 characters, which you point at the ingress
    - key: addons.rancher.version
      default: '[The catalogue''s](rancher.md#the-add-on)'
      rule: An exact release of Rancher. It cannot go below the one that is installed
    - key: addons.longhorn
      default: 'Off'
      rule: '[Longhorn](catalogue.md#longhorn), with its packages on the nodes'
    - key: addons.ceph-client
      default: 'Off'
      rule: '[Ceph''s packages and modules](addons.md#ceph-client) on the nodes'
    - key: addons.ceph-csi-rbd
      default: 'Off'
      rule: '[ceph-csi](catalogue.md#ceph-csi) for block devices'
    - key: addons.ceph-csi-cephfs
      default: 'Off'
      rule: '[ceph-csi](catalogue.md#ceph-csi) for shared file systems'
    - key: addons.cilium
      rule: Values for Cilium. It has no `enabled`, and follows `network.cni`
    - key: addons.traefik
      rule: Values for Traefik. It has no `enabled`, and follows `ingress`
    - key: addons.cluster-autoscaler
      rule: Values for the autoscaler. It has no `enabled`, and follows the pools
    - key: addons.charts
      default: none
      rule: '[Helm charts of your own](addons.md#your-own-charts-and-manifests). With the manifests, up to 50'
    - key: addons.manifests
      default: none
      rule: '[Kubernetes objects of your own](addons.md#your-own-charts-and-manifests). With the charts, up to 50'

- table: addon
  keys:
    - key: Addon.enabled
      default: The add-on's
      rule: Whether the add-on is installed
    - key: Overrides.values
      default: none
      rule: '[The chart''s values](addons.md#values), up to 64 KiB. A text keeps its comments. Not for `metrics-server` and `ceph-client`, which are no charts'
    - key: Overrides.valuesSecret
      default: none
      rule: A secret of the team with more values, which come last. Not for `metrics-server` and `ceph-client`

- table: own-addons
  keys:
    - key: addons.charts[].name
      default: required
      rule: A name, unique, and none of the catalogue's
    - key: addons.charts[].repo
      default: none
      rule: A repository's address. Left out for an `oci://` chart
    - key: addons.charts[].chart
      default: required
      rule: The chart's name in `repo`, or an `oci://` address alone
    - key: addons.charts[].version
      default: required
      rule: One exact version
    - key: addons.charts[].namespace
      default: Its name
      rule: The release's namespace. None in which members may work
    - key: addons.charts[].needs
      default: none
      rule: The add-ons that are installed first. Each must be on
    - key: addons.manifests[].name
      default: required
      rule: A name, unique, and none of the catalogue's
    - key: addons.manifests[].content
      default: required
      rule: A text with 1 to 500 objects, of up to 512 KiB
    - key: addons.manifests[].namespace
      default: '`default`'
      rule: For the objects that name none
    - key: addons.manifests[].needs
      default: none
      rule: The add-ons that are installed first. Each must be on

- table: rancher
  keys:
    - key: rancher.cluster
      default: none
      rule: A cluster of the same team that has the Rancher add-on
    - key: rancher.url
      default: none
      rule: An existing Rancher, in place of `cluster`
    - key: rancher.tokenSecret
      default: none
      rule: 'With `url`: the team''s secret that holds an API token of that Rancher'
    - key: rancher.ca
      default: The system's
      rule: 'With `url`: the authority of that Rancher''s certificate, as PEM'
