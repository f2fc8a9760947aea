#!/usr/bin/env bash
# Prints the plugin's krew manifest for the archives of `make dist`, once they are published under a URL.
set -euo pipefail
url=${1:?usage: tools/krew.sh URL [DIST_FOLDER]}
sums=${2:-$(dirname "$0")/../dist}/SHA256SUMS

platforms=
while read -r sum archive; do
  [[ $archive =~ ^glowpod-guard_v?(.+)_([a-z]+)_([a-z0-9]+)\.tar\.gz$ ]] || continue
  version=${BASH_REMATCH[1]} os=${BASH_REMATCH[2]} arch=${BASH_REMATCH[3]} program=kubectl-glowpod
  [[ $os != windows ]] || program+=.exe
  platforms+="
    - selector:
        matchLabels: {os: $os, arch: \"$arch\"}
      uri: ${url%/}/$archive
      sha256: \"$sum\"
      bin: $program
      files:
        - {from: $program, to: .}
        - {from: LICENSE, to: .}"
done <"$sums"
: "${platforms:?$sums lists no archive: run make dist}"

cat <<MANIFEST
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: glowpod
spec:
  version: v$version
  shortDescription: Manage projects, their members and networks
  description: |
    Works with the projects of Glowpod Guard: groups of namespaces that share
    their members and are closed to other projects. It acts as you, with
    kubectl's own flags.
  caveats: |
    Most commands need Glowpod Guard in the cluster. For shell completion:
      ln -s kubectl-glowpod "\${KREW_ROOT:-\$HOME/.krew}/bin/kubectl_complete-glowpod"
  platforms:$platforms
MANIFEST
