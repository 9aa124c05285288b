#!/usr/bin/env bash
# Packs the project, installs the tarball in the given empty folder, and runs the demo from there.
set -euo pipefail
folder=$1
mkdir -p "$folder/app" "$folder/home"
echo "== The packed tarball on Node $(node --version)"
npm pack --silent --pack-destination "$folder" >/dev/null

cd "$folder/app"
echo '{ "private": true, "type": "module" }' >package.json
npm install --silent --engine-strict --prefer-offline "$folder"/*.tgz
env -i HOME="$folder/home" PATH="$(dirname "$(command -v node)"):/usr/bin:/bin" node_modules/.bin/roundhouse demo 2>&1 | tee "$folder/demo.txt"
grep -qi scripted "$folder/demo.txt"
