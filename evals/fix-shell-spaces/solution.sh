#!/usr/bin/env bash
set -euo pipefail

sed -i '/^mkdir/,$d' archive.sh
cat >> archive.sh <<'SH'
mkdir -p -- "$dest_dir"
: > "$dest_dir/MANIFEST"

for path in "$source_dir"/*.log; do
    [ -s "$path" ] || continue
    name=${path##*/}
    cp -- "$path" "$dest_dir/$name"
    printf '%d %s\n' "$(wc -c < "$path")" "$name" >> "$dest_dir/MANIFEST"
    count=$((count + 1))
done

echo "archived $count"
SH
