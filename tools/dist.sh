#!/usr/bin/env bash
# Builds a release into dist/: an archive of both binaries for each OS/ARCH given, the chart, and their checksums.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(sed -n 's/^appVersion: //p' charts/glowpod-guard/Chart.yaml)
mkdir -p dist
rm -f dist/*.tar.gz dist/*.tgz
for platform in "$@"; do
  folder=dist/${platform/\//_}
  build=(env CGO_ENABLED=0 GOOS="${platform%/*}" GOARCH="${platform#*/}" go build -trimpath -ldflags='-s -w')
  suffix=$(GOOS=${platform%/*} go env GOEXE)
  "${build[@]}" -o "$folder/glowpod-guard$suffix" ./cmd/webhook
  "${build[@]}" -o "$folder/kubectl-glowpod$suffix" ./cmd/kubectl-glowpod
  cp LICENSE "$folder"
  tar -czf "dist/glowpod-guard_${version}_${folder#dist/}.tar.gz" -C "$folder" LICENSE {glowpod-guard,kubectl-glowpod}"$suffix"
done
KUBECONFIG=/dev/null "$(tools/install.sh helm)/helm" package charts/glowpod-guard --destination dist >/dev/null
cd dist
shasum -a 256 -- *.tar.gz *.tgz | tee SHA256SUMS
