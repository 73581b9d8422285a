#!/bin/sh
# Agents fail closed when their hook is gone, so the entries that run this package's programs go first.
# Records, policies and enrolments stay. Nothing here keeps the package from being removed.

# dpkg says "remove", and rpm how many versions will be left. An upgrade leaves all as it is.
case $1 in remove | 0) ;; *) exit 0 ;; esac

if [ -d /run/systemd/system ]; then
  systemctl disable --quiet --now toolgate-gateway.service
  systemctl disable --quiet --global toolgate-sync.service
fi

# as runs toolgate as an account. A home is its owner's to fill with links and pipes, so root never
# opens a file there: the command has that account's rights, no terminal, none of root's variables
# and a deadline.
as() {
  account=$1 group=$2 folder=$3
  shift 3
  setsid --wait timeout --kill-after 5 30 setpriv --reuid "$account" --regid "$group" --clear-groups --no-new-privs \
    env -i "HOME=$folder" PATH=/usr/bin /usr/bin/toolgate "$@" --this-copy </dev/null >/dev/null 2>&1
}

cd / || exit 0
as 0 0 "$(getent passwd 0 | cut -d: -f6)" uninstall --managed ||
  echo "toolgate: not every managed hook could be removed: delete the entries that name toolgate-hook under /etc" >&2

# A directory service need not list its accounts, so the owners of homes are looked up too.
{
  getent passwd
  stat -c %u /home/* /home/*/* 2>/dev/null | sort -u | xargs -r getent passwd
} | sort -u | while IFS=: read -r name _ uid gid _ home _; do
  [ "$(stat -L -c %u "$home" 2>/dev/null)" = "$uid" ] || continue
  as "$uid" "$gid" "$home" uninstall ||
    echo "toolgate: $name may still have a hook, which blocks MCP calls: delete the entries that name toolgate-hook from their agents' settings" >&2
  as "$uid" "$gid" "$home" mcp unwrap --all ||
    echo "toolgate: $name may still have a server behind 'toolgate proxy', which cannot start: see their MCP settings" >&2
done
exit 0
