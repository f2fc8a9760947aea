#!/usr/bin/env bash
# Writes every generated file under ROOT, which is the checkout or a copy of it.
set -euo pipefail
root=$(cd "${1:?usage: $0 ROOT}" && pwd)
chart=$root/charts/glowpod-guard
cd "$(dirname "$0")"

controller_gen=$(go -C controller-gen tool -n controller-gen)
(cd "$root" && "$controller_gen" object crd paths=./api/... output:crd:dir="$chart/templates")

go -C helm-schema tool helm-values-schema-json --values "$chart/values.yaml" --output "$chart/values.schema.json" \
  --draft 7 --indent 2 --use-helm-docs --no-additional-properties --schema-root.additional-properties=false
go -C helm-docs tool helm-docs --chart-search-root "$chart" --sort-values-order file --log-level warning

go run ../test/plot <"$root/docs/performance.md" >"$root/docs/performance.svg"

rendered=$(mktemp -d)
trap 'rm -rf "$rendered"' EXIT
KUBECONFIG=/dev/null "$(./install.sh helm)/helm" template glowpod-guard "$chart" --namespace glowpod-system --output-dir "$rendered" >/dev/null

cd "$root"
rm -rf manifests certs
mkdir -p manifests/crd certs
header='# `make generate` renders this file from charts/glowpod-guard.'
for file in "$rendered"/glowpod-guard/templates/*; do
  case ${file##*/} in
  guard.glowpod.dev_*) folder=manifests/crd ;;
  certificates.yaml) folder=certs ;;
  *) folder=manifests ;;
  esac
  { echo "$header" && sed -e '/^# Source: /d' -e '/^$/d' -e 's|\(app.kubernetes.io/managed-by:\) Helm$|\1 kustomize|' "$file"; } >"$folder/${file##*/}"
done
cat >manifests/namespace.yaml <<END
$header
apiVersion: v1
kind: Namespace
metadata:
  name: glowpod-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
END

# kustomize FOLDER [OTHER...] lists the folder's files, and the other folders.
kustomize() (
  cd "$1" && shift
  export LC_ALL=C
  resources=(*.yaml "$@")
  printf '%s\n' "$header" 'apiVersion: kustomize.config.k8s.io/v1beta1' 'kind: Kustomization' resources: "${resources[@]/#/  - }" >kustomization.yaml
)
kustomize certs
kustomize manifests/crd
kustomize manifests ../certs
