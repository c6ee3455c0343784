#!/usr/bin/env bash
# Fills the folder $1 with a subfolder of Kubernetes programs for each version.
# The lab's release channels are made from the names of these subfolders.
set -euo pipefail

result=$1
# Upgrades go from the first to the second. The autoscaler needs the third.
versions=(1.32.3 1.33.4 1.34.3)

for version in "${versions[@]}"; do
	environment=$result/environment
	micromamba create --yes --quiet --prefix "$environment" --override-channels --channel conda-forge \
		"kubernetes-server=$version" "kubernetes-node=$version" "kubernetes-client=$version"
	mkdir "$result/v$version"
	cp "$environment"/bin/{kube-apiserver,kube-controller-manager,kube-scheduler,kubelet,kubectl,kubeadm} "$result/v$version"
	rm -rf "$environment"
done
