#!/bin/sh
# examples/train starts near chance, and ends with at least 93% of unseen images right.
set -eu

report=$("${top_builddir:?}/examples/train")
echo "$report"
echo "$report" | awk '
    /^step/ { if (!steps++) first = $NF; last = $NF }
    END { exit !(steps > 1 && first < 0.5 && last >= 0.93) }'
