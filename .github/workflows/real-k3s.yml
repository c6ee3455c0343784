# Builds a cluster with real k3s on the runner itself, as an existing host.
name: real k3s

on:
  workflow_dispatch:
  schedule:
    - cron: "17 4 * * 1"

permissions:
  contents: read

jobs:
  host:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Let k3yard sign in to the runner
        run: |
          sudo apt-get -qq update
          sudo apt-get -qq install openssh-server
          sudo ssh-keygen -A
          sudo systemctl start ssh
          ssh-keygen -q -t ed25519 -N '' -f "$RUNNER_TEMP/key"
          sudo useradd --create-home --shell /bin/bash --password '*' k3yard
          sudo install -d -o k3yard -m 700 /home/k3yard/.ssh
          sudo install -o k3yard -m 600 "$RUNNER_TEMP/key.pub" /home/k3yard/.ssh/authorized_keys
          echo 'k3yard ALL=(ALL) NOPASSWD: ALL' | sudo tee /etc/sudoers.d/k3yard
          {
            echo "K3YARD_LIVE_HOST=$(hostname -I | cut -d' ' -f1)"
            echo "K3YARD_LIVE_USER=k3yard"
            echo "K3YARD_LIVE_KEY_FILE=$RUNNER_TEMP/key"
            echo "K3YARD_LIVE_HOST_KEY=$(cat /etc/ssh/ssh_host_ed25519_key.pub)"
          } >>"$GITHUB_ENV"
      - run: make live-host
      - name: Show k3s's log
        if: failure()
        run: sudo journalctl --unit k3s --no-pager --lines 300
