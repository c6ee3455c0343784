# Prints the boot's number as the kubelet reports it, whether an update waits for a restart, and the kubelet's certificates.
$ErrorActionPreference = 'Stop'
Get-ItemPropertyValue -Path 'HKLM:\SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters' -Name BootId
if (Test-Path -Path 'HKLM:\SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing\RebootPending') {
    Write-Output 'reboot-required'
}
foreach ($name in @('client-kubelet', 'serving-kubelet')) {
    Get-Content -Path "C:\var\lib\rancher\rke2\agent\$name.crt" -ErrorAction SilentlyContinue
}
exit 0
