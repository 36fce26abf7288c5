#!/bin/bash
# package.sh PROGRAMS FOLDER: packs the built programs in the folder PROGRAMS as a release.
# The same programs and Debian packages give the same bytes, at any time and in any checkout. It
# packs for this machine's architecture, and takes the version from deploy/chart/Chart.yaml.
#
#   tranche-VERSION-linux-ARCH.tar.gz     the command line, the examples, LICENSE, and NOTICES with
#                                         each linked library. It has no links: krew refuses them
#   tranche.yaml                          the krew manifest for that archive
#   tranche_VERSION_ARCH.deb              the same program, with its links and completions
#   tranche-cli-VERSION-source.tar.gz     what the preset `cli` builds the command line from
#   tranche.rb                            the Homebrew formula for that source
#   tranche-image-VERSION-linux-ARCH.tar  the daemons' image, localhost/tranche:VERSION
#   tranche-VERSION.tgz                   the chart, for `helm install` or `helm push`
#   tranche-VERSION-linux-ARCH.cdx.json   the bill of materials, in CycloneDX: the Debian packages
#                                         that are in the command line and in the image
#   SHA256SUMS                            the checksums of the others. Nothing is signed
#
#   TRANCHE_DOWNLOAD_URL  where you will publish the archives, for krew and Homebrew
#   TRANCHE_IMAGE         where you will push the image, without a tag, as the chart's default
#   TRANCHE_MAINTAINER    the .deb's maintainer, as "Name <address>"
#   SOURCE_DATE_EPOCH     the time of the packed files; by default the start of 2000
set -euo pipefail

ROOT=$(dirname "$(readlink -f "$0")")/..
# shellcheck source=scripts/install.sh
source "$ROOT/scripts/install.sh"
# shellcheck source=scripts/oci.sh
source "$ROOT/scripts/oci.sh"
# shellcheck source=scripts/release.sh
source "$ROOT/scripts/release.sh"

(($# == 2)) || die "usage: $0 PROGRAMS FOLDER"
PROGRAMS=$1
FOLDER=$2
VERSION=$(release_version)
ARCHITECTURE=$(oci_architecture)
NAME=tranche-$VERSION
ARCHIVE=$NAME-linux-$ARCHITECTURE.tar.gz
SOURCE=tranche-cli-$VERSION-source.tar.gz
IMAGE=tranche-image-$VERSION-linux-$ARCHITECTURE.tar
DOWNLOAD_URL=${TRANCHE_DOWNLOAD_URL:-https://downloads.invalid}
REPOSITORY=${TRANCHE_IMAGE:-localhost/tranche}
MAINTAINER=${TRANCHE_MAINTAINER:-Tranche}
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-946684800}

SUMMARY="Plan and explain GPU sharing with DRA"
DESCRIPTION="Says which slice of which GPU each pod would get before you apply anything,
and why a pod will not start. It needs no GPU, and reads a cluster only
through kubectl."

check_inputs() {
  local built
  command -v dpkg-deb >/dev/null || die "Packaging needs Debian, which has the libraries' notices."
  [[ $DOWNLOAD_URL =~ ^https?://[^[:space:]\"\\#]+$ ]] ||
    die "TRANCHE_DOWNLOAD_URL must be an http or https address, not '$DOWNLOAD_URL'."
  [[ $REPOSITORY =~ ^[a-z0-9][a-z0-9.:-]*(/[a-z0-9._-]+)+$ ]] ||
    die "TRANCHE_IMAGE must be a registry and a path in lower case, with no tag, not '$REPOSITORY'."
  [[ $MAINTAINER != *$'\n'* ]] || die "TRANCHE_MAINTAINER must be one line."
  built=$("$PROGRAMS/tranche" --version) || die "$PROGRAMS has no tranche that runs."
  [[ $built == "tranche $VERSION" ]] || die "$PROGRAMS has $built, not $VERSION. Build it again."
}

# Writes a folder to stdout as a tar.gz that owes nothing to the clock, the user or the checkout.
pack() { # folder name
  tar --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner \
    --mode=u=rwX,go=rX,a-s --transform="s,^\.,$2," -C "$1" -c . | gzip -n
}

checksum_of() { sha256sum <"$OUT/$1" | cut -d' ' -f1; }

section() { # title file
  printf '\n======== %s ========\n\n' "$1"
  cat "$2"
}

notices() {
  local package licence copyrights=()
  cat <<END
tranche is linked statically with the Debian packages below. Their source is in Debian's archive
under the names and versions given. To use another version of one, such as the GNU C Library, which
is under the LGPL, install it and build Tranche from its source with ./dev build.
END
  for package in "${LINKED[@]}"; do
    copyrights+=("$(copyright_of "$package")")
    section "$(dpkg-query -Wf '${Package}, from ${source:Package} ${source:Version}' "$package")" \
      "${copyrights[-1]}"
  done
  for licence in $(licences_named_in "${copyrights[@]}"); do section "$licence" "$licence"; done
}

# krew refuses an archive that holds a link, so this one has no kubectl-tranche.
make_archive() {
  install -Ds -t "$CLI" "$PROGRAMS/tranche"
  cp -r "$ROOT/LICENSE" "$ROOT/examples" "$CLI"
  notices >"$CLI/NOTICES"
  pack "$CLI" "$NAME" >"$OUT/$ARCHIVE"
}

make_krew_manifest() {
  cat >"$OUT/tranche.yaml" <<END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: tranche
spec:
  version: v$VERSION
  shortDescription: $SUMMARY
  description: |
    ${DESCRIPTION//$'\n'/$'\n'    }
  platforms:
  - selector:
      matchLabels: {os: linux, arch: $ARCHITECTURE}
    uri: "${DOWNLOAD_URL%/}/$ARCHIVE"
    sha256: "$(checksum_of "$ARCHIVE")"
    bin: tranche
    files:
    - {from: $NAME/tranche, to: .}
    - {from: $NAME/LICENSE, to: .}
    - {from: $NAME/NOTICES, to: .}
END
}

make_source() {
  mkdir "$WORK/source"
  (cd "$ROOT" && cp -r --parents -t "$WORK/source" CMakeLists.txt CMakePresets.json LICENSE cmake \
    data deploy/chart/Chart.yaml examples src)
  pack "$WORK/source" "$NAME" >"$OUT/$SOURCE"
}

make_formula() {
  cat >"$OUT/tranche.rb" <<END
class Tranche < Formula
  desc "$SUMMARY"
  url "${DOWNLOAD_URL%/}/$SOURCE"
  version "$VERSION"
  sha256 "$(checksum_of "$SOURCE")"
  license "Apache-2.0"

  depends_on "cli11" => :build
  depends_on "cmake" => :build
  depends_on "ninja" => :build
  depends_on "rapidjson" => :build
  depends_on "tl-expected" => :build
  depends_on "abseil"
  depends_on "fmt"
  depends_on "libyaml"
  depends_on "re2"

  def install
    system "cmake", "--preset", "cli", *std_cmake_args
    system "cmake", "--build", "build/cli"
    system "cmake", "--install", "build/cli"
    generate_completions_from_executable(bin/"tranche", "completion")
    pkgshare.install "examples"
  end

  test do
    plan = shell_output("#{bin}/tranche plan -f #{pkgshare}/examples/fraction.yaml --gpus l4")
    assert_match "3 pods would start", plan
  end
end
END
}

make_chart() {
  cp -r "$ROOT/deploy/chart" "$WORK/chart"
  sed -i "s,^  repository: localhost/tranche$,  repository: $REPOSITORY," "$WORK/chart/values.yaml"
  pack "$WORK/chart" tranche >"$OUT/$NAME.tgz"
}

deb_control() { # tree
  local bytes sources
  bytes=$(find "$1/usr" -type f -exec cat {} + | wc -c)
  sources=$(dpkg-query -Wf '${source:Package} (= ${source:Version})\n' "${LINKED[@]}" | sort -u)
  cat <<END
Package: tranche
Version: $VERSION
Architecture: $ARCHITECTURE
Maintainer: $MAINTAINER
Installed-Size: $((bytes / 1024))
Recommends: tzdata
Suggests: kubectl | kubernetes-client
Built-Using: ${sources//$'\n'/, }
Section: admin
Priority: optional
Description: $SUMMARY
 ${DESCRIPTION//$'\n'/$'\n' }
END
}

add_completion() { # shell file
  "$CLI/tranche" completion "$1" | install -Dm644 /dev/stdin "$2"
}

make_deb() {
  local tree=$WORK/deb
  local share=$tree/usr/share
  mkdir -p "$tree/DEBIAN" "$share/doc/tranche"
  install -D -t "$tree/usr/bin" "$CLI/tranche"
  ln -s tranche "$tree/usr/bin/kubectl-tranche"
  ln -s tranche "$tree/usr/bin/kubectl_complete-tranche"
  add_completion bash "$share/bash-completion/completions/tranche"
  add_completion zsh "$share/zsh/vendor-completions/_tranche"
  add_completion fish "$share/fish/vendor_completions.d/tranche.fish"
  cp -r "$CLI/examples" "$share/doc/tranche"
  { cat "$CLI/LICENSE" && section Libraries "$CLI/NOTICES"; } >"$share/doc/tranche/copyright"
  (cd "$tree" && find usr -type f -print0 | sort -z | xargs -0 md5sum) >"$tree/DEBIAN/md5sums"
  deb_control "$tree" >"$tree/DEBIAN/control"
  chmod -R u=rwX,go=rX,a-s "$tree"
  dpkg-deb --root-owner-group -Zgzip -z6 --build "$tree" "$OUT" >/dev/null
}

packages_in_image() {
  local layer
  layer=$(tar -xOf "$OUT/$IMAGE" manifest.json | grep -oP '"Layers":\["\K[^"]+')
  tar -xOf "$OUT/$IMAGE" "$layer" | tar -t | grep -oP '/status\.d/\K.+'
}

# A file of the release, with the packages in it. Scanners look up flaws by the source package, which
# they take from `upstream`.
component() { # type file package...
  local system package version architecture source separator=
  # shellcheck source=/dev/null
  system=$(source /etc/os-release && echo "$ID-$VERSION_ID")
  echo "{\"type\": \"$1\", \"name\": \"$2\", \"version\": \"$VERSION\","
  echo " \"hashes\": [{\"alg\": \"SHA-256\", \"content\": \"$(checksum_of "$2")\"}], \"components\": ["
  dpkg-query -Wf '${Package} ${Version} ${Architecture} ${source:Package}\n' "${@:3}" |
    while read -r package version architecture source; do
      printf '%s {"type": "library", "name": "%s", "version": "%s", ' \
        "${separator:- }" "$package" "$version"
      printf '"purl": "pkg:deb/%s/%s@%s?arch=%s&distro=%s&upstream=%s"}\n' "${system%-*}" \
        "${package//+/%2B}" "${version//+/%2B}" "$architecture" "$system" "${source//+/%2B}"
      separator=,
    done
  echo "]}"
}

make_bill_of_materials() {
  local in_image
  mapfile -t in_image < <(packages_in_image)
  cat >"$OUT/$NAME-linux-$ARCHITECTURE.cdx.json" <<END
{"bomFormat": "CycloneDX", "specVersion": "1.5", "version": 1,
"metadata": {"component": {"type": "application", "name": "tranche", "version": "$VERSION"}},
"components": [
$(component application "$ARCHIVE" "${LINKED[@]}"),
$(component container "$IMAGE" "${in_image[@]}")]}
END
}

check_inputs
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
CLI=$WORK/cli
OUT=$WORK/out
mkdir -p "$OUT" "$FOLDER"
mapfile -t BUILT_IN < <(built_into_cli)
mapfile -t LINKED < <(packages_with "${BUILT_IN[@]}")
((${#LINKED[@]} == ${#BUILT_IN[@]})) ||
  die "Each of these must come from a Debian package, for its notice: ${BUILT_IN[*]}"

make_archive
make_krew_manifest
make_deb
make_source
make_formula
make_chart
"$ROOT/scripts/image.sh" "$PROGRAMS" "$OUT/$IMAGE" >/dev/null
make_bill_of_materials
(cd "$OUT" && sha256sum -- *) >"$WORK/SHA256SUMS"
mv "$OUT"/* "$WORK/SHA256SUMS" "$FOLDER"

echo "Tranche $VERSION is in $FOLDER:"
awk '{ print "  " $2 }' "$FOLDER/SHA256SUMS"
[[ ${TRANCHE_DOWNLOAD_URL:-} ]] ||
  echo "TRANCHE_DOWNLOAD_URL is not set, so Homebrew cannot use tranche.rb, and krew can use" \
    "tranche.yaml only with --archive." >&2
