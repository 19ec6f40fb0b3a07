#!/bin/sh
# Add to FILE each secret that it lacks. What it already has is never changed.
set -eu
file=${1:?"usage: make-secrets.sh FILE"}

umask 077
touch "$file"
chmod 600 "$file"
[ -z "$(tail -c 1 "$file")" ] || echo >> "$file"

for name in RAREFIT_ADMIN_KEY RAREFIT_SERVICE_KEY POSTGRES_PASSWORD RAREFIT_DB_PASSWORD \
    PREFECT_DB_PASSWORD PREFECT_API_PASSWORD; do
    if ! grep -q "^$name=." "$file"; then
        echo "$name=$(od -An -N32 -tx1 -v /dev/urandom | tr -d ' \n')" >> "$file"
    fi
done
echo "The secrets are in $file. Sign in with its RAREFIT_ADMIN_KEY."
