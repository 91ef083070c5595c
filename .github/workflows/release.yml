# A tag vVERSION publishes the archives, the jar and the image.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with: {distribution: temurin, java-version: "21"}
      - name: Check that the tag is the version
        run: test "$GITHUB_REF_NAME" = "v$(cargo pkgid --package heapmon-cli | sed 's/.*[@#]//')"
      - name: Build
        run: |
          mkdir dist
          for arch in x86_64 aarch64; do
            archive=$(agent/cli/release $arch)
            cp "$archive" "$archive.sha256" dist
          done
          jar=heapmon-${GITHUB_REF_NAME#v}.jar
          cp "${archive%.tar.gz}/heapmon.jar" "dist/$jar"
          cd dist
          sha256sum "$jar" >"$jar.sha256"
      - uses: actions/upload-artifact@v4
        with: {name: dist, path: dist}

  try:
    needs: build
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/setup-java@v4
        with: {distribution: temurin, java-version: "21"}
      - uses: actions/download-artifact@v4
        with: {name: dist}
      - name: Find the example's leak
        run: |
          sha256sum --check ./*.sha256
          tar --extract --strip-components 1 --file heapmon-*-linux-"$(uname -m)".tar.gz
          ./heapmon run --gc -o shop.pb.gz -- java example/Shop.java
          ./heapmon leaks shop.pb.gz | grep '^growing.*example.Listener'

  publish:
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: {name: dist, path: dist}
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  image:
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          docker buildx build --platform linux/amd64,linux/arm64 --push \
            --tag "$image:${GITHUB_REF_NAME#v}" --tag "$image:latest" .
