#!/usr/bin/env bash
# Usage: timed-driver.sh COMMAND...
# Run Automake's test driver, and add the suite's time to the line that it prints.
TIMEFORMAT='(%0R s; CPU %0U s user, %0S s system)'
report=$({ time "$@"; } 2>&1)
status=$?
printf '%s\n' "${report//$'\n'/ }"
exit $status
