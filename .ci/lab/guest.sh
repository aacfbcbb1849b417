# What with-rxe and with-hca share: Debian's kernel, unpacked and never installed, and a QEMU guest that runs one command.
#
# A rig sources this file, calls make_root, adds its own files to $root, and ends with boot.
# KERNEL names another Debian kernel package. Kernels are cached in ~/.cache/ibtally-guest.
# LIMIT is how many seconds the guest may run (600).

work=$(mktemp -d)
root=$work/root
trap 'rm -rf "$work"' EXIT

# The status of a rig that could not run its command.
broken=125

fail() {
  echo "${0##*/}: $*" >&2
  exit "$broken"
}

require_packages() {
  local package missing=()
  for package; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -eq 0 ] || fail "run: apt-get install ${missing[*]}"
}

# dependencies PACKAGE prints what it depends on, one on each line.
dependencies() {
  apt-cache depends "$1" | awk '$1 == "Depends:" { print $2 }'
}

# unpack PACKAGE... puts their files into the cache, and runs none of their scripts.
unpack() {
  local deb
  (cd "$work" && apt-get download -qq -o APT::Sandbox::User=root "$@")
  for deb in "$work"/*.deb; do
    dpkg -x "$deb" "$cache"
    rm "$deb"
  done
}

# once NAME COMMAND... runs a command that fills the cache, unless it has succeeded before under that name.
# Rigs run side by side, and one of them does the work for all.
once() {
  local lock stamp=$cache/$1.done
  exec {lock}>"$stamp.lock"
  flock "$lock"
  if [ ! -e "$stamp" ]; then
    "${@:2}" >&2
    touch "$stamp"
  fi
  exec {lock}>&-
}

fetch_kernel() {
  unpack "$kernel" busybox-static
  depmod -b "$cache" "$(ls "$cache/lib/modules")"
}

# add_module FILE has the guest load a module, after those that were added before.
add_module() {
  local name
  name=$(basename "$1" .xz)
  xz -dcf "$1" >"$root/modules/$name"
  echo "$name" >>"$root/modules/order"
}

# make_root MODULE... starts the guest's files, with busybox and some of the kernel's modules. It sets cache and version.
make_root() {
  local module
  require_packages qemu-system-x86 cpio kmod xz-utils
  kernel=${KERNEL:-$(dependencies linux-image-amd64 || true)}
  [ -n "$kernel" ] || fail 'apt knows no linux-image-amd64: run apt-get update'
  cache=${XDG_CACHE_HOME:-$HOME/.cache}/ibtally-guest/$kernel
  mkdir -p "$cache"
  once kernel fetch_kernel
  version=$(ls "$cache/lib/modules")

  mkdir -p "$root"/{bin,usr/bin,etc,dev,proc,sys,tmp,run,lab,modules}
  chmod 755 "$root"
  cp "$cache/bin/busybox" "$root/bin/"
  printf '%s\n' root:x:0:0::/:/bin/sh user:x:1000:1000::/:/bin/sh >"$root/etc/passwd"
  printf '%s\n' root:x:0: user:x:1000: >"$root/etc/group"
  modprobe -d "$cache" -S "$version" --show-depends -a virtio_pci 9pnet_virtio 9p "$@" |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do add_module "$module"; done
}

# If a step before the command fails, init ends, the kernel panics, and QEMU exits.
write_init() {
  cat >"$root/init" <<'INIT'
#!/bin/busybox sh
set -e
/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
for module in $(cat /modules/order); do insmod "/modules/$module"; done
mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000 lab /lab
. /setup

# The first serial line is the kernel's log, and the second the rig's standard input and output.
exec 3<>/dev/ttyS1
/bin/stty raw -echo <&3
cd /lab
status=0
/bin/sh /command <&3 >&3 2>&3 || status=$?
/bin/stty raw <&3 # waits until the output has left
echo "@end $status"
/bin/sync
/bin/poweroff -f
INIT
  chmod +x "$root/init"
}

# boot FOLDER 'COMMAND' QEMU... runs $root/setup and then the command in the guest, and exits with the command's status.
# QEMU... is the start of QEMU's command line, with the rig's own devices.
boot() {
  local status folder
  folder=$(realpath "$1")
  printf '%s\n' "$2" >"$root/command"
  write_init
  (cd "$root" && find . | cpio -o -H newc --quiet) >"$work/initrd"

  : >"$work/log"
  timeout --foreground "${LIMIT:-600}" "${@:3}" -accel tcg -nic none -nodefaults -display none -no-reboot \
    -serial "file:$work/log" -serial stdio \
    -kernel "$cache/boot/vmlinuz-$version" -initrd "$work/initrd" \
    -append 'console=ttyS0 quiet panic=-1 no_timer_check' \
    -virtfs "local,path=$folder,mount_tag=lab,security_model=none" || true
  status=$(sed -n 's/.*@end \([0-9]*\).*/\1/p' "$work/log")
  [ -n "$status" ] || fail "the guest did not finish. Its log: $(cat "$work/log")"
  exit "$status"
}
