# The uninstall command of the Win32 app, run as SYSTEM. The hooks go first: an agent whose hook is missing refuses MCP calls.
$ErrorActionPreference = 'Stop'
$folder = Join-Path $env:ProgramW6432 'toolgate'
& "$folder\toolgate.exe" uninstall --managed
if ($LASTEXITCODE) { exit $LASTEXITCODE }
& "$folder\toolgate.exe" unenroll
if ($LASTEXITCODE) { exit $LASTEXITCODE }
Get-CimInstance Win32_Process | Where-Object ExecutablePath -like "$folder\*" | Invoke-CimMethod -MethodName Terminate | Out-Null
Remove-Item $folder -Recurse -Force
