# The detection script of an Intune remediation. Run it with the logged-on user's credentials.
$toolgate = Join-Path $env:ProgramW6432 'toolgate\toolgate.exe'
if (-not (Test-Path $toolgate)) { 'missing'; exit 1 }
$report = & $toolgate doctor --json
$broken = $LASTEXITCODE
& $toolgate sync | Out-Null
if ($broken) { "broken: $report"; exit 1 }
if ($LASTEXITCODE) { 'cannot sync'; exit 1 }
'ok'
