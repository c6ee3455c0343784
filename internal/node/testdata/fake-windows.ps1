# Runs scripts one after another in real PowerShell, with a folder as drive C and fakes for what only Windows has.
# Reads runs.json in that folder, and prints how each run ended and what it asked of Windows.
param([string]$Root)
$ErrorActionPreference = 'Stop'
New-PSDrive -Name C -PSProvider FileSystem -Root "$Root/c" -Scope Global | Out-Null
[Environment]::CurrentDirectory = $Root
$global:machine = @{ Boot = 1; EnabledIn = 0; Running = $false; Broken = $false; Calls = @() }

function Note([string]$Call) { $machine.Calls += $Call }
function Resolve-OnDrive([string]$Path) { $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path) }

function Get-ItemPropertyValue($Path, $Name) { [uint32]$machine.Boot }
function Enable-WindowsOptionalFeature([switch]$Online, $FeatureName, [switch]$All, [switch]$NoRestart) { Note "enable $FeatureName"; $machine.EnabledIn = $machine.Boot }
function Get-WindowsFeature($Name) { [pscustomobject]@{ Installed = $machine.EnabledIn -gt 0 -and $machine.EnabledIn -lt $machine.Boot } }
function Remove-NetFirewallRule { [CmdletBinding()] param($Group) Write-Error 'No rule was found.' }
function New-NetFirewallRule($Group, $DisplayName, $Direction, $Action, $Protocol, $LocalPort) { Note "open $Protocol $LocalPort" }
function Get-Service {
    [CmdletBinding()] param($Name)
    if (-not (Test-Path "$Root/service")) { Write-Error 'Cannot find any service.'; return }
    [pscustomobject]@{ Status = if ($machine.Running) { 'Running' } else { 'Stopped' } }
}
function Start-Service($Name) { Note 'start'; $machine.Running = -not $machine.Broken }
function Stop-Service($Name) { Note 'stop'; $machine.Running = $false }
function Wait-Process { [CmdletBinding()] param($Name, $Timeout) Write-Error 'Cannot find a process.' }
function Get-EventLog {
    [CmdletBinding()] param($LogName, $Source, [int]$Newest)
    10..8 | Select-Object -First $Newest | ForEach-Object { [pscustomobject]@{ Index = $_; ReplacementStrings = @("event $_") } }
}
function icacls.exe { Note "restrict $($args[0])"; $global:LASTEXITCODE = 0 }
function tar.exe {
    $Mode, $File, $To, $Folder = $args
    # .NET knows no drive of PowerShell's, and has taken the whole path for a name.
    if ([IO.File]::Exists($File)) { [IO.File]::Move($File, (Resolve-OnDrive $File)) }
    tar $Mode (Resolve-OnDrive $File) $To (Resolve-OnDrive $Folder)
}
function curl.exe {
    $global:LASTEXITCODE = 22
    if ($args[-1] -like '*/healthz') {
        if ($machine.Running) { $global:LASTEXITCODE = 0 }
    } elseif (Test-Path ($served = $args[-1].Replace('https://mirror.invalid', "$Root/mirror"))) {
        Copy-Item $served $args[-2]
        $global:LASTEXITCODE = 0
    }
}

$results = foreach ($run in Get-Content -Raw "$Root/runs.json" | ConvertFrom-Json) {
    $machine.Boot, $machine.Broken, $machine.Calls = $run.Boot, $run.Broken, @()
    $problems = $null
    [Management.Automation.Language.Parser]::ParseFile($run.File, [ref]$null, [ref]$problems) | Out-Null
    if ($problems) { throw "$($run.File): $problems" }
    # The cloud's agent writes the arguments on a command line, without quotes.
    try {
        $output = Invoke-Expression "& '$($run.File)' $($run.Arguments)"
        $status = $LASTEXITCODE
    } catch {
        $output, $status = $_.Exception.Message, 1
    }
    @{ Status = $status; Output = $output -join "`n"; Calls = $machine.Calls -join ', ' }
}
ConvertTo-Json @($results)
