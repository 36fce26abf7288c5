#!/bin/bash
# A QEMU guest with Debian's kernel and cgroup v2. It sees this machine's files, and its changes to
# them go to a scratch disk.
#
#   guest.sh prepare              install what the others need
#   guest.sh run COMMAND...       run it as root, with no network device. If it reboots the guest, it
#                                 runs again, and finds what it wrote
#   guest.sh node DIR COMMAND...  the same for the node of the cluster in DIR. This guest is on the
#                                 network device tap0, and shares DIR and /tmp with this machine
set -euo pipefail

HERE=$(dirname "$(readlink -f "$0")")
ROOT=$(readlink -f "$HERE/../..")
# shellcheck source=scripts/install.sh
source "$ROOT/scripts/install.sh"
# shellcheck source=scripts/cluster/host.sh
source "$HERE/host.sh"

RUNTIME=$CACHE/runtime
KERNEL=$CACHE/kernel
MODULES=(virtio_pci virtio_blk virtio_net 9pnet_virtio 9p crc32c_generic ext4 overlay bridge veth)
VIRTFS=security_model=none,multidevs=remap
# Some virtual machines have /dev/kvm without the processor's support, and then no guest boots.
# Under emulation an old processor is the quicker one, since programs then avoid AVX and `rep movsb`.
ACCELERATOR=tcg CPU=Nehalem PATIENCE=10
if [[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
  ACCELERATOR=kvm CPU=host PATIENCE=1
fi
# QEMU translates a program again whenever it is loaded at another address.
KERNEL_FLAGS="console=ttyS0 loglevel=3 norandmaps mitigations=off init_on_alloc=0"

need_kernel() {
  local package
  [[ ! -d $KERNEL ]] || return 0
  package=$(apt-cache depends linux-image-amd64 | sed -n 's/^ *Depends: //p')
  echo "Unpacking $package into $KERNEL" >&2
  rm -rf "$KERNEL.partial"
  mkdir -p "$KERNEL.partial"
  (cd "$KERNEL.partial" && apt-get download -qq -o APT::Sandbox::User=root "$package" &&
    dpkg -x ./*.deb . && rm ./*.deb)
  depmod -b "$KERNEL.partial" "${package#linux-image-}"
  mv "$KERNEL.partial" "$KERNEL"
}

# The command's files are put back in their place, in case that is below the guest's own /tmp.
write_init() {
  local number
  cat <<END
#!/busybox sh
set -e
trap "/busybox poweroff -f" EXIT
/busybox mkdir -p /bin /dev /host /disk /guest
/busybox --install -s /bin
mount -t devtmpfs dev /dev
for module in /modules/*; do insmod "\$module"; done
mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
mount /dev/vda /disk -t ext4
mkdir -p /disk/changes /disk/work /disk/tmp
chmod 1777 /disk/tmp
mount -t overlay -o lowerdir=/host,upperdir=/disk/changes,workdir=/disk/work guest /guest
mkdir /checkout
mount --bind /guest${ROOT@Q} /checkout
mount --bind /disk/tmp /guest/tmp
END
  for number in "${!SHARED[@]}"; do
    echo "mount -t 9p -o trans=virtio,msize=512000 shared$number /guest${SHARED[number]@Q}"
  done
  cat <<END
mkdir -p /guest${ROOT@Q}
mount --bind /checkout /guest${ROOT@Q}
mount -t proc proc /guest/proc
mount -t sysfs sys /guest/sys
mount -t cgroup2 -o nsdelegate cgroup /guest/sys/fs/cgroup
mount -t tmpfs run /guest/run
mkdir /guest/run/disk
mount --bind /disk /guest/run/disk
mount --move /dev /guest/dev
mkdir /guest/dev/pts /guest/dev/shm
mount -t devpts pts /guest/dev/pts
ln -s /proc/self/fd /guest/dev/fd
ln -s fd/0 /guest/dev/stdin && ln -s fd/1 /guest/dev/stdout && ln -s fd/2 /guest/dev/stderr
cp /busybox /command /guest/run/
exec switch_root /guest /bin/bash /run/command
END
}

# The second serial port carries the exit status.
write_command() { # command...
  local name
  for name in PATH HOME CI K8S_BIN PROMETHEUS PROMTOOL PYTHONPATH TRANCHE_BIN XDG_CACHE_HOME; do
    [[ ! -v $name ]] || echo "export $name=${!name@Q}"
  done
  cat <<END
export TRANCHE_GUEST=true TRANCHE_PATIENCE=$PATIENCE TRANCHE_CLUSTER=/tmp/cluster
ulimit -n 1048576
/run/busybox stty -onlcr
/run/busybox ip link set lo up
cd ${ROOT@Q} && ${*@Q} </dev/null
echo \$? >/dev/ttyS1
/run/busybox poweroff -f
END
}

write_initrd() { # folder command...
  local tree=$1/initrd version module number=100
  version=$(ls "$KERNEL/lib/modules")
  install -D "$RUNTIME/bin/busybox" "$tree/busybox"
  while read -r module; do
    install -D "$module" "$tree/modules/$((number++)).ko"
  done < <(modprobe -d "$KERNEL" -S "$version" -a --show-depends "${MODULES[@]}" |
    awk '$1 == "insmod" && !seen[$2]++ && !/crc32c-intel/ { print $2 }')
  install <(write_init) "$tree/init"
  write_command "${@:2}" >"$tree/command"
  (cd "$tree" && find . | "$RUNTIME/bin/busybox" cpio -o -H newc)
}

boot() { # folder command...
  local work=$1 status
  write_initrd "$@" >"$work/initrd.cpio"
  [[ -e $work/disk ]] || { truncate -s 20G "$work/disk" && mkfs.ext4 -q "$work/disk"; }
  qemu-system-x86_64 -nodefaults -display none -accel $ACCELERATOR -cpu $CPU \
    -smp "$(nproc)" -m 6G -kernel "$KERNEL"/boot/vmlinuz-* -initrd "$work/initrd.cpio" \
    -append "$KERNEL_FLAGS" -serial stdio -serial "file:$work/status" \
    -drive "file=$work/disk,format=raw,if=virtio,cache=unsafe" \
    -virtfs "local,path=/,mount_tag=host,$VIRTFS,readonly=on" "${DEVICES[@]}" </dev/null
  status=$(tr -dc 0-9 <"$work/status")
  [[ $status ]] || die "The guest ended before the command did."
  return "$status"
}

guest_prepare() {
  ((EUID == 0)) || die "The guest needs root, to see this machine's files as its owner does."
  [[ $(uname -m) == x86_64 ]] || die "The guest needs an x86-64 machine."
  need_packages cluster guest >&2
  offer_kubernetes
  need_runtime
  need_kernel
}

guest_run() { # command...
  (($#)) || die "usage: ./dev guest COMMAND..."
  guest_prepare
  WORK=$(mktemp -d)
  trap 'rm -rf "$WORK"' EXIT
  SHARED=() DEVICES=(-nic none)
  boot "$WORK" "$@"
}

guest_node() { # folder command...
  local number
  SHARED=(/tmp "$1")
  DEVICES=(-nic "tap,model=virtio-net-pci,ifname=tap0,script=no,downscript=no")
  for number in "${!SHARED[@]}"; do
    DEVICES+=(-virtfs "local,path=${SHARED[number]//,/,,},mount_tag=shared$number,$VIRTFS")
  done
  boot "$1/guest" "${@:2}"
}

"guest_$1" "${@:2}"
