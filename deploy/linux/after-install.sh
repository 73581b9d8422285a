#!/bin/sh
# A gateway that is running goes on with the new version. None is started.
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload && systemctl try-restart toolgate-gateway.service
fi
exit 0
