# The install command of an Intune Win32 app, run as SYSTEM. Package it beside both programs. It is safe to repeat.
param([Parameter(Mandatory)] [string] $Gateway, [Parameter(Mandatory)] [string] $Token, [string] $User)
$ErrorActionPreference = 'Stop'
# Intune starts a 32-bit PowerShell, in which ProgramFiles is another folder.
$folder = Join-Path $env:ProgramW6432 'toolgate'
New-Item -ItemType Directory -Force $folder | Out-Null
# A running sync keeps its program from being replaced. The next call starts it again.
Get-CimInstance Win32_Process | Where-Object ExecutablePath -eq "$folder\toolgate.exe" | Invoke-CimMethod -MethodName Terminate | Out-Null
Copy-Item "$PSScriptRoot\toolgate.exe", "$PSScriptRoot\toolgate-hook.exe" $folder -Force

& "$folder\toolgate.exe" install --managed
if ($LASTEXITCODE) { exit $LASTEXITCODE }
$env:TOOLGATE_TOKEN = $Token
& "$folder\toolgate.exe" enroll $Gateway --managed "--user=$User"
exit $LASTEXITCODE
