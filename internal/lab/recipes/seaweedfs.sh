#!/usr/bin/env bash
# Puts SeaweedFS's one program, weed, into the folder $1.
set -euo pipefail

result=$1
environment=$result/environment

micromamba create --yes --quiet --prefix "$environment" --override-channels --channel conda-forge seaweedfs=4.18
cp "$environment/bin/weed" "$result"
rm -rf "$environment"
