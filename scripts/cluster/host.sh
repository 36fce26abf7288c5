# shellcheck shell=bash
# What the test cluster needs of its host: privileges, programs and cgroups.

cannot_run() {
  die "The test cluster cannot run here: $1.
Use kind instead, with simulated GPUs: see docs/install.md#simulated-gpus."
}

has_cgroup_v2() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

enable_controllers() {
  sed 's/[a-z]\+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
}

cluster_check() {
  ((EUID == 0)) || cannot_run "it needs root"
  # Only the true root of version 2 may have both processes and controllers for its children.
  ! has_cgroup_v2 || [[ ! -e /sys/fs/cgroup/cgroup.type ]] ||
    cannot_run "it needs the root of the cgroup tree, which this container hides"
  command -v apt-get >/dev/null || cannot_run "it takes containerd and etcd from Debian's packages"
  need_packages cluster >&2
  unshare --net --mount --pid --cgroup --fork true 2>/dev/null ||
    cannot_run "this host does not allow new namespaces"
  offer_kubernetes
  [[ -x ${K8S_BIN:-}/kubelet ]] ||
    cannot_run "it needs micromamba, or K8S_BIN set to a folder with Kubernetes' programs and helm"
  [[ ! $DIR =~ ^/(run|var/lib|var/log)/ ]] || die "$DIR is hidden from the node; set TRANCHE_CLUSTER."
}

# Unpacks packages of a Debian release into a folder, leaving the system's apt as it is.
unpack_packages() { # folder suite
  local apt=$1/apt-$2 mirror packages
  mapfile -t packages < <(packages_of "runtime-$2")
  mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --no-release-info --format "\$(RELEASE) \$(REPO_URI)" |
    sed -En 's/^(bookworm|trixie) //p' | head -1)}
  mkdir -p "$apt"/{lists/partial,cache/archives/partial,empty,debs}
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >"$apt/list"
  local options=(-qq -o "Dir::Etc::sourcelist=$apt/list" -o "Dir::Etc::sourceparts=$apt/empty"
    -o "Dir::State::lists=$apt/lists" -o "Dir::Cache=$apt/cache" -o Dir::State::status=/dev/null
    -o APT::Sandbox::User=root)
  apt-get "${options[@]}" update
  (cd "$apt/debs" && apt-get "${options[@]}" download "${packages[@]}")
  find "$apt/debs" -name '*.deb' -exec dpkg -x {} "$1" \;
  rm -rf "$apt"
}

need_runtime() {
  mkdir -p "$CACHE"
  (
    flock 9
    [[ ! -d $RUNTIME ]] || exit 0
    echo "Unpacking containerd, runc and etcd into $RUNTIME" >&2
    unpack_packages "$RUNTIME.partial" trixie
    unpack_packages "$RUNTIME.partial" bookworm
    mv "$RUNTIME.partial" "$RUNTIME"
  ) 9>"$RUNTIME.lock"
}

# Version 1 gets one child per controller, below the caller's, so that pods stay within the caller's
# limits. In version 2 a cgroup with processes, like the caller's, can give its children no
# controllers, so there it is a child of the root.
make_cgroups() {
  local controller path cgroup file name
  name=tranche-$(cksum <<<"$DIR" | cut -d' ' -f1)
  if has_cgroup_v2; then
    enable_controllers
    mkdir -p "/sys/fs/cgroup/$name/init.scope"
    echo "unified /sys/fs/cgroup/$name" >"$DIR/cgroups"
    return
  fi
  while IFS=: read -r _ controller path; do
    [[ $controller ]] || continue
    cgroup=/sys/fs/cgroup/${controller#name=}${path%/}/$name
    mkdir -p "$cgroup"
    echo "$controller $cgroup"
    [[ $controller == cpuset ]] || continue
    for file in cpuset.{cpus,mems}; do cat "$cgroup/../$file" >"$cgroup/$file"; done
  done </proc/self/cgroup >"$DIR/cgroups"
}

# The files to which a process writes its ID in order to join the cluster's cgroups: at their top,
# or where the node's own processes are.
cgroup_procs() { # top|node
  local controller cgroup
  while read -r controller cgroup; do
    [[ $controller != unified || $1 == top ]] || cgroup+=/init.scope
    echo "$cgroup/cgroup.procs"
  done <"$DIR/cgroups"
}

join_cgroups() { # top|node
  local file
  # No process substitution: its process could outlive this, and pass for a child of the launcher.
  while read -r file; do echo $BASHPID >"$file"; done <<<"$(cgroup_procs "$1")"
}

remove_cgroups() {
  local cgroup
  [[ -e $DIR/cgroups ]] || return 0
  while read -r _ cgroup; do
    for _ in {1..50}; do
      [[ -d $cgroup ]] || break
      find "$cgroup" -depth -type d -exec rmdir {} + 2>/dev/null || sleep 0.1
    done
  done <"$DIR/cgroups"
  rm "$DIR/cgroups"
}
