# Switches the Containers feature on, and says whether the machine has yet to restart for it.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$state = 'C:\var\lib\k3yard'
$boot = Get-ItemPropertyValue -Path 'HKLM:\SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters' -Name BootId

if (-not (Test-Path -Path "$state\containers-boot")) {
    Enable-WindowsOptionalFeature -Online -FeatureName Containers -All -NoRestart | Out-Null

    # The cloud's firewall decides who gets this far.
    Remove-NetFirewallRule -Group k3yard -ErrorAction SilentlyContinue
    New-NetFirewallRule -Group k3yard -DisplayName kubelet -Direction Inbound -Action Allow -Protocol TCP -LocalPort 10250 | Out-Null
    New-NetFirewallRule -Group k3yard -DisplayName VXLAN -Direction Inbound -Action Allow -Protocol UDP -LocalPort 4789 | Out-Null

    New-Item -ItemType Directory -Path $state -Force | Out-Null
    Set-Content -Path "$state\containers-boot" -Value $boot
}

if ((Get-Content -Path "$state\containers-boot") -eq $boot) {
    Write-Output 'restart-needed'
}
exit 0
