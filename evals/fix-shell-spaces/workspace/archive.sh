#!/usr/bin/env bash
# Usage: archive.sh SOURCE DEST
#
# Copies the *.log files directly inside SOURCE to DEST, which is created if need be. Empty logs
# are skipped, and SOURCE is left as it is. Rewrites DEST/MANIFEST with one "BYTES NAME" line for
# each file copied, and prints "archived COUNT", even when the count is 0.
set -eu

source_dir=$1
dest_dir=$2
count=0

mkdir -p $dest_dir
: > $dest_dir/MANIFEST

for path in $(ls $source_dir/*.log 2>/dev/null); do
    [ -s $path ] || continue
    name=$(basename $path)
    cp $path $dest_dir/$name
    echo $(wc -c < $path) $name >> $dest_dir/MANIFEST
    count=$((count + 1))
done

echo "archived $count"
