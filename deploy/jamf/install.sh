#!/bin/sh
# A Jamf policy script, run as root after the package with both programs. It is safe to repeat.
# Jamf passes three parameters of its own, then: 4 the gateway, 5 an enrolment token, 6 the owner's email (optional).
set -eu
PATH=$PATH:/usr/local/bin
HOME=~root
export HOME

toolgate install --managed
TOOLGATE_TOKEN=$5 toolgate enroll "$4" --managed --user "${6:-}"
