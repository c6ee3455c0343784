# Prints the end of RKE2's log. The service registers no message texts, so an event's words are its replacement strings.
param([int]$Lines)
$ErrorActionPreference = 'Stop'
Get-EventLog -LogName Application -Source rke2 -Newest $Lines -ErrorAction SilentlyContinue | Sort-Object -Property Index | Select-Object -ExpandProperty ReplacementStrings
exit 0
