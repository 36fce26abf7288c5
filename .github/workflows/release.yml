# Pushing the tag vVERSION tests and packs that commit, and publishes the release. VERSION is that of
# deploy/chart/Chart.yaml. scripts/package.sh lists the files. The repository needs these settings:
#
#   variable REGISTRY           a host and a path. The image goes to REGISTRY/tranche, and the chart
#                               to REGISTRY/charts/tranche
#   variable REGISTRY_USER      who may push there
#   secret   REGISTRY_PASSWORD
#   variable MAINTAINER         optional: the .deb's maintainer, as "Name <address>"
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  REGISTRY: ${{ vars.REGISTRY }}
  REGISTRY_USER: ${{ vars.REGISTRY_USER }}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: debian:12
      # The tests start kubelets, which need namespaces and the root of the cgroups, and leave
      # orphans for init to collect. containerd's overlays cannot lie on the container's own.
      options: --privileged --cgroupns=host --init --volume /tmp
    steps:
      - name: Install what the next actions need
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Check the tag and the settings
        run: |
          ROOT=.
          source scripts/install.sh
          source scripts/release.sh
          [[ $GITHUB_REF_NAME == "v$(release_version)" ]] ||
            die "The tag is $GITHUB_REF_NAME, but the chart's version is $(release_version)."
          [[ $REGISTRY && $REGISTRY_USER ]] ||
            die "Set the repository's variables REGISTRY and REGISTRY_USER."
      - name: Test and lint
        run: |
          # The checkout belongs to the runner's user, and the container runs as root.
          git config --global --add safe.directory "$PWD"
          .ci/run
      - name: Pack
        env:
          TRANCHE_DOWNLOAD_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
          TRANCHE_IMAGE: ${{ vars.REGISTRY }}/tranche
          TRANCHE_MAINTAINER: ${{ vars.MAINTAINER }}
        run: ./dev package
      - name: Try the optimised program, from its package
        run: |
          dpkg --install build/package/tranche_*.deb
          tranche plan -f examples/fraction.yaml --gpus l4
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: build/package/
          if-no-files-found: error

  # Only this job has credentials, and it runs none of the project's code.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: Check the files
        run: sha256sum --check --strict SHA256SUMS
      - name: Push the image and the chart
        env:
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          version=${GITHUB_REF_NAME#v}
          login=(--username "$REGISTRY_USER" --password-stdin "${REGISTRY%%/*}")
          skopeo login "${login[@]}" <<<"$PASSWORD"
          helm registry login "${login[@]}" <<<"$PASSWORD"
          skopeo copy "oci-archive:tranche-image-$version-linux-amd64.tar" \
            "docker://$REGISTRY/tranche:$version"
          helm push "tranche-$version.tgz" "oci://$REGISTRY/charts"
      # Last, so that nobody hears of a release whose image is missing.
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          changes=$GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md
          gh release create "$GITHUB_REF_NAME" --verify-tag --title "Tranche ${GITHUB_REF_NAME#v}" \
            --notes "Read [the changelog]($changes) before you upgrade." ./*
