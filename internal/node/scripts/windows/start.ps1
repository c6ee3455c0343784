# Starts RKE2 afresh, and waits for its kubelet. Files is its configuration with the token, as a .tar.gz in base64.
param([string]$Files)
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$config = 'C:\etc\rancher'

# Only the system and administrators may read what is put here.
New-Item -ItemType Directory -Path $config -Force | Out-Null
icacls.exe $config /inheritance:r /grant:r '*S-1-5-18:(OI)(CI)F' '*S-1-5-32-544:(OI)(CI)F' | Out-Null
if ($LASTEXITCODE -ne 0) {
    throw "$config could not be closed to other users."
}

if (Get-Service -Name rke2 -ErrorAction SilentlyContinue) {
    Stop-Service -Name rke2
    Wait-Process -Name rke2 -Timeout 120 -ErrorAction SilentlyContinue
}
Remove-Item -Path "$config\rke2\registries.yaml" -ErrorAction SilentlyContinue
[IO.File]::WriteAllBytes("$config\files.tar.gz", [Convert]::FromBase64String($Files))
tar.exe -xzf "$config\files.tar.gz" -C 'C:\'
if ($LASTEXITCODE -ne 0) {
    throw 'The configuration could not be unpacked.'
}
Remove-Item -Path "$config\files.tar.gz"

$path = [Environment]::GetEnvironmentVariable('Path', 'Machine')
if (-not ($path -like '*\rancher\rke2\bin*')) {
    [Environment]::SetEnvironmentVariable('Path', "$path;C:\var\lib\rancher\rke2\bin;C:\usr\local\bin", 'Machine')
}
if (-not (Get-Service -Name rke2 -ErrorAction SilentlyContinue)) {
    & 'C:\usr\local\bin\rke2.exe' agent service --add
    if ($LASTEXITCODE -ne 0) {
        throw 'RKE2 could not be added as a service.'
    }
}
Start-Service -Name rke2

# The first start downloads the kubelet and containerd.
foreach ($try in 1..120) {
    curl.exe -fs --max-time 5 http://127.0.0.1:10248/healthz | Out-Null
    if ($LASTEXITCODE -eq 0) {
        Write-Output 'The kubelet answers.'
        exit 0
    }
    if ((Get-Service -Name rke2).Status -ne 'Running') {
        break
    }
    Start-Sleep -Seconds 5
}
Get-EventLog -LogName Application -Source rke2 -Newest 15 -ErrorAction SilentlyContinue | Sort-Object -Property Index | Select-Object -ExpandProperty ReplacementStrings
exit 1
