#!/bin/sh
# A Jamf extension attribute. It checks as the person at the console, whose agents and spool count.
toolgate() { sudo -H -u "$(stat -f %Su /dev/console)" /usr/local/bin/toolgate "$@"; }

result=ok
if [ ! -x /usr/local/bin/toolgate ]; then
  result=missing
else
  toolgate sync >/dev/null 2>&1 || result="cannot sync"
  report=$(toolgate doctor --json 2>&1) || result="broken: $(printf %s "$report" | tr -d '<>&')"
fi
echo "<result>$result</result>"
