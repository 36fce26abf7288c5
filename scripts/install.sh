# shellcheck shell=bash
# Installing what ./dev needs: Debian packages, and from conda-forge what Debian 12 lacks.

CACHE=${XDG_CACHE_HOME:-~/.cache}/tranche
KUBERNETES_VERSION=1.34.3
NVML_VERSION=13.2.51
# Releases of NVIDIA's driver, oldest first, each with a release of CUDA that runs on it.
CUDA_RELEASES=(575.57.08/12.9.79 595.45.04/13.2.51)

die() {
  echo "$*" >&2
  exit 2
}

packages_of() { # group...
  awk -v groups=" $* " 'NF && index(groups, " " $1 " ") { for (i = 2; i <= NF; i++) print $i }' \
    "$ROOT/packages.txt"
}

# Installs nothing on a system without apt. There, CMake names the libraries that are missing.
need_packages() { # group...
  local release wanted missing sudo=()
  command -v apt-get >/dev/null || return 0
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  mapfile -t wanted < <(packages_of "$@" "${@/%/-$release}")
  mapfile -t missing < <(comm -23 <(printf '%s\n' "${wanted[@]}" | sort -u) \
    <(dpkg-query -Wf '${db:Status-Status} ${Package}\n' "${wanted[@]}" 2>/dev/null |
      sed -n 's/^installed //p' | sort -u))
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "Packages are missing, and there is no sudo. As root, run:
  apt-get update && apt-get install --no-install-recommends ${missing[*]}"
    sudo=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${sudo[@]}" apt-get update -qq </dev/null
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null
}

# Puts conda-forge packages in $CACHE/NAME unless PROGRAM or FILE is there. Fails without micromamba.
from_conda() { # name program-or-file package...
  [[ -x $CACHE/$1/bin/$2 || -f $CACHE/$1/$2 ]] && return
  command -v micromamba >/dev/null || return
  micromamba create -y -q -p "$CACHE/$1" -c conda-forge --override-channels "${@:3}" >&2
}

need_program() { # program conda-package
  command -v "$1" >/dev/null && return
  from_conda "$1" "$1" "$2" || die "$1 is missing. Install it, or micromamba, which can fetch it."
  PATH=$PATH:$CACHE/$1/bin
}

# Sets K8S_BIN if Kubernetes' programs can be had. Tests that need them skip without it.
offer_kubernetes() {
  [[ -n ${K8S_BIN:-} ]] && return
  if from_conda k8s kube-apiserver kubernetes-{server,node,client}="$KUBERNETES_VERSION" \
    kubernetes-helm etcd; then
    export K8S_BIN=$CACHE/k8s/bin
  fi
}

# Sets NVML_HEADER if NVIDIA's nvml.h can be had. Only a test reads it.
offer_nvml_header() {
  local machine header
  [[ -n ${NVML_HEADER:-} ]] && return
  machine=$(uname -m)
  header=targets/${machine/aarch64/sbsa}-linux/include/nvml.h
  if from_conda nvml "$header" --no-deps cuda-nvml-dev="$NVML_VERSION"; then
    export NVML_HEADER=$CACHE/nvml/$header
  fi
}

# Sets CUDA_FOLDERS and OLD_GLIBC if these can be had. Only the limiter's tests read them.
offer_cuda() {
  local release folders=() sysroot=x86_64-conda-linux-gnu/sysroot
  [[ $(uname -m) == x86_64 ]] || return 0
  if [[ -z ${CUDA_FOLDERS:-} ]]; then
    for release in "${CUDA_RELEASES[@]}"; do
      from_conda "cuda-${release%/*}" cuda-compat/libcuda.so.1 --no-deps \
        cuda-compat-impl="${release%/*}" cuda-cudart{,-dev,-static}_linux-64="${release#*/}" || break
      folders+=("$CACHE/cuda-${release%/*}")
    done
    ((${#folders[@]} < ${#CUDA_RELEASES[@]})) || CUDA_FOLDERS=$(IFS=: && echo "${folders[*]}")
    export CUDA_FOLDERS
  fi
  if [[ -z ${OLD_GLIBC:-} ]] &&
    from_conda glibc-2.17 $sysroot/lib64/libc.so.6 --no-deps sysroot_linux-64=2.17; then
    export OLD_GLIBC=$CACHE/glibc-2.17/$sysroot
  fi
}

# Sets PROMETHEUS and PROMTOOL if they can be had. Only tests run them. conda-forge lacks promtool,
# and Debian's package would start a server if it were installed, so it is unpacked.
offer_prometheus() {
  local folder=$CACHE/prometheus
  [[ -n ${PROMETHEUS:-} && -n ${PROMTOOL:-} ]] && return
  if [[ ! -x $folder/promtool ]] && command -v apt-get >/dev/null; then
    mkdir -p "$folder"
    # Debian 13 has promtool in a package of its own.
    (cd "$folder" && apt-get download -qq -o APT::Sandbox::User=root '~n^prometheus$|~n^promtool$' &&
      find . -name '*.deb' -exec dpkg -x {} unpacked \; &&
      mv unpacked/usr/bin/{prometheus,promtool} .) ||
      echo "Going on without Prometheus." >&2
    rm -rf "$folder"/{unpacked,*.deb}
  fi
  [[ ! -x $folder/promtool ]] ||
    export PROMETHEUS=${PROMETHEUS:-$folder/prometheus} PROMTOOL=${PROMTOOL:-$folder/promtool}
}
