#!/bin/sh
# A Jamf policy script, run as root. The hooks go first: an agent whose hook is missing refuses MCP calls.
set -eu
PATH=$PATH:/usr/local/bin
HOME=~root
export HOME

toolgate uninstall --managed
toolgate unenroll
# $3 is the user who is logged in, if any. This sends their last calls.
[ -z "${3:-}" ] || sudo -H -u "$3" "$(command -v toolgate)" unenroll
# A user's own entries are removed as that user, because root must not follow links in a home.
cd /
dscl . -list /Users UniqueID | awk '$2 > 500 { print $1 }' | while read -r user; do
  { sudo -H -u "$user" /usr/local/bin/toolgate uninstall --this-copy &&
    sudo -H -u "$user" /usr/local/bin/toolgate mcp unwrap --all --this-copy; } </dev/null || echo "$user may still have entries that run toolgate" >&2
done
rm -f /usr/local/bin/toolgate /usr/local/bin/toolgate-hook
