# Puts a release of RKE2 where its own installer would. Source is the release's URL, in base64.
param([string]$Version, [string]$Source)
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$state = 'C:\var\lib\k3yard'
$prefix = 'C:\usr\local'
$archive = 'rke2.windows-amd64.tar.gz'

if (-not (Get-WindowsFeature -Name Containers).Installed) {
    throw 'The Containers feature is not in force.'
}
if ((Get-Content -Path "$state\version" -ErrorAction SilentlyContinue) -eq $Version) {
    Write-Output "RKE2 $Version is installed already."
    exit 0
}

$release = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($Source))
foreach ($file in @('sha256sum-amd64.txt', $archive)) {
    curl.exe -fsSL --retry 3 --connect-timeout 30 --speed-limit 1000 --speed-time 60 -o "$state\$file" "$release/$file"
    if ($LASTEXITCODE -ne 0) {
        throw "$file could not be downloaded."
    }
}
$hash = (Get-FileHash -Algorithm SHA256 -Path "$state\$archive").Hash
if (-not ((Get-Content -Path "$state\sha256sum-amd64.txt") -like "$hash *$archive")) {
    throw "$archive does not have the published SHA-256."
}

# Windows does not let a running program be replaced, and this one outlives its service for a while.
Remove-Item -Path "$state\version" -ErrorAction SilentlyContinue
if (Get-Service -Name rke2 -ErrorAction SilentlyContinue) {
    Stop-Service -Name rke2
    Wait-Process -Name rke2 -Timeout 120 -ErrorAction SilentlyContinue
}
New-Item -ItemType Directory -Path $prefix -Force | Out-Null
tar.exe -xzf "$state\$archive" -C $prefix
if ($LASTEXITCODE -ne 0) {
    throw "$archive could not be unpacked."
}
$found = & "$prefix\bin\rke2.exe" --version
if (-not ($found -like "* version $Version *")) {
    throw "The download is not $Version, and says: $found"
}
Set-Content -Path "$state\version" -Value $Version
Remove-Item -Path "$state\$archive"
Write-Output "RKE2 $Version is installed."
exit 0
