# The image for a sidecar and its init container: see docs/install.md#the-image.
# One builder makes it for either CPU: docker buildx build --platform linux/amd64,linux/arm64 .

FROM --platform=$BUILDPLATFORM rust:1-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends default-jdk-headless python3-venv
WORKDIR /src
COPY . .
ARG TARGETARCH
RUN archive=$(agent/cli/release "$TARGETARCH") \
    && mkdir /unpacked \
    && tar --extract --file "$archive" --strip-components 1 --directory /unpacked

# The command needs nothing of the image. The init container needs `install`.
FROM busybox:1.37-musl
COPY --from=build /unpacked/heapmon /unpacked/libheapmon.so /unpacked/heapmon.jar /unpacked/LICENSE /opt/heapmon/
ENV PATH=/opt/heapmon:/usr/bin:/bin
USER 65534:65534
EXPOSE 6060
ENTRYPOINT ["heapmon"]
CMD ["--help"]
