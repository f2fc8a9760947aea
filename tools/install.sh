#!/usr/bin/env bash
# Installs one pinned set of programs into the user's cache, once, and prints its folder.
# With micromamba on PATH they come from conda-forge; otherwise they are built from the Go
# modules beside this script, or, if they have none, taken from PATH.
# KUBE_BIN replaces the control plane with a folder of one's own.
set -euo pipefail
cd "$(dirname "$0")"

case "${1:-}" in
control-plane)
  programs=(etcd kube-apiserver kube-controller-manager kubectl)
  packages=(etcd=3.4.16 kubernetes-server=1.34.3 kubernetes-client=1.34.3)
  modules=(etcd kubernetes)
  duration="about 7 minutes"
  ;;
helm)
  programs=(helm) packages=(kubernetes-helm=4.2.0) modules=(helm) duration="about 2 minutes"
  ;;
golangci-lint)
  programs=(golangci-lint) packages=(golangci-lint=2.12.2) modules=(golangci-lint) duration="about 2 minutes"
  ;;
buildah)
  programs=(buildah runc netavark) packages=(buildah=1.43.0 runc=1.4.1 netavark=1.17.2) modules=()
  ;;
promtool)
  programs=(promtool) modules=()
  ;;
*)
  echo "usage: $0 control-plane|helm|golangci-lint|buildah|promtool" >&2
  exit 2
  ;;
esac

if [[ $1 == control-plane && -n ${KUBE_BIN:-} ]]; then
  cd "$OLDPWD"
  for program in "${programs[@]}"; do
    if [[ ! -x $KUBE_BIN/$program ]]; then
      echo "KUBE_BIN=$KUBE_BIN has no $program. It must hold ${programs[*]}; or unset it." >&2
      exit 1
    fi
  done
  cd "$KUBE_BIN" && pwd
  exit
fi

from_conda() {
  echo "Installing ${programs[*]} from conda-forge into $prefix (once, under a minute)." >&2
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" >&2
}

from_source() {
  echo "Building ${programs[*]} into $prefix (once, $duration on two cores)." >&2
  # kubectl and Helm refuse an API server that does not know its own version.
  local kubernetes module tool name
  kubernetes=$(go -C kubernetes list -m -f '{{.Version}}' k8s.io/kubernetes)
  for module in "${modules[@]}"; do
    for tool in $(go -C "$module" list tool); do
      name=${tool##*/}
      [[ $module == kubernetes ]] || name=$module
      CGO_ENABLED=0 go -C "$module" build -o "$prefix/bin/$name" \
        -ldflags "-s -w -X k8s.io/component-base/version.gitVersion=$kubernetes" "$tool" >&2
    done
  done
}

# conda-forge has no promtool. Debian's package is only unpacked, as installing it would start a server.
from_debian() (
  echo "Unpacking ${programs[*]} from Debian into $prefix (once)." >&2
  mkdir -p "$prefix/lists/partial" && cd "$prefix"
  apt=(apt-get -qq -o Dir::State::Lists="$prefix/lists" -o Dir::Cache="$prefix/lists" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update >&2
  "${apt[@]}" download prometheus >&2
  dpkg-deb --extract ./*.deb . && ln -s usr/bin bin
  rm -rf lists ./*.deb
)

if [[ $1 == promtool ]] && ! command -v promtool >/dev/null && command -v apt-get >/dev/null; then
  install=from_debian pins=debian
elif [[ $1 != promtool ]] && command -v micromamba >/dev/null; then
  install=from_conda pins=${packages[*]}
elif ((${#modules[@]} == 0)); then
  found=$(command -v "${programs[0]}") || { echo "Install ${programs[*]}, and put it on PATH." >&2 && exit 1; }
  dirname "$found"
  exit
else
  install=from_source pins=$(cat "${modules[@]/%//go.mod}")
fi
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/glowpod-guard/$1-$(cksum <<<"$pins" | cut -d' ' -f1)

if [[ ! -e $prefix/complete ]]; then
  rm -rf "$prefix"
  $install
  touch "$prefix/complete"
fi
echo "$prefix/bin"
