# The install command of an Intune Win32 app, run as SYSTEM. Package it beside both programs. It is safe to repeat.
param([Parameter(Mandatory)] [string] $Gateway, [Parameter(Mandatory)] [string] $Token, [string] $User)
$ErrorActionPreference = 'Stop'
# Intune starts a 32-bit PowerShell, in which ProgramFiles is another folder.
$folder = Join-Path $env:ProgramW6432 'toolgate'
New-Item -ItemType Directory -Force $folder | Out-Null
# A program that is running can be renamed, but not overwritten or deleted. A later upgrade deletes what is left.
foreach ($name in 'toolgate.exe', 'toolgate-hook.exe') {
    Copy-Item "$PSScriptRoot\$name" "$folder\$name.new" -Force
    if (Test-Path "$folder\$name") { Rename-Item "$folder\$name" "$name.$(New-Guid).old" }
    Rename-Item "$folder\$name.new" $name
}
Remove-Item "$folder\*.old" -ErrorAction SilentlyContinue

& "$folder\toolgate.exe" install --managed
if ($LASTEXITCODE) { exit $LASTEXITCODE }
$env:TOOLGATE_TOKEN = $Token
& "$folder\toolgate.exe" enroll $Gateway --managed "--user=$User"
exit $LASTEXITCODE
