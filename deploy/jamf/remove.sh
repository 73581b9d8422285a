#!/bin/sh
# A Jamf policy script, run as root. The hooks go first: an agent whose hook is missing refuses MCP calls.
set -eu
PATH=$PATH:/usr/local/bin
HOME=$(echo ~root)
export HOME

toolgate uninstall --managed
toolgate unenroll
# $3 is the user who is logged in, if any. This sends their last calls.
[ -z "${3:-}" ] || sudo -H -u "$3" "$(command -v toolgate)" unenroll
rm -f /usr/local/bin/toolgate /usr/local/bin/toolgate-hook
