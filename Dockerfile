# The gateway's image. docs/install.md says how to run it.
#   docker build -t smgate .
#   docker build -t smgate:cuda --target cuda .
#   docker build -t smgate:rocm --target rocm .

# Any Debian 12 or 13.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY tools/common.sh tools/setup.sh tools/
RUN tools/setup.sh build console package
COPY . .
RUN --mount=type=cache,target=/root/.cache/ccache tools/package/deb.sh

FROM build AS build-cuda
RUN tools/package/deb.sh cuda

FROM build AS build-rocm
RUN tools/package/deb.sh hip

FROM ${BASE} AS gateway
# A fixed id, so that a volume stays the gateway's from one image to the next.
RUN groupadd --gid 10001 smgate && \
    useradd --uid 10001 --gid smgate --no-create-home --home-dir /var/lib/smgate \
      --shell /usr/sbin/nologin smgate
RUN --mount=type=bind,from=build,source=/src/build/packages,target=/packages \
    apt-get update && \
    apt-get install -y --no-install-recommends /packages/smgate_*.deb && \
    apt-get clean && rm -rf /var/lib/apt/lists/*
COPY configs/container.toml /etc/smgate/smgate.toml
VOLUME /var/lib/smgate
WORKDIR /var/lib/smgate
EXPOSE 7443 7444
# By bash alone, which keeps an HTTP client and its libraries out of the image.
HEALTHCHECK --interval=15s --timeout=5s --start-period=10m \
  CMD ["bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/7444 && printf 'GET /readyz HTTP/1.0\\r\\nHost: localhost\\r\\n\\r\\n' >&3 && read -r _ status _ <&3 && [[ $status == 200 ]]"]
ENTRYPOINT ["smgate"]
CMD ["serve", "--config", "/etc/smgate/smgate.toml"]

FROM gateway AS cuda
RUN --mount=type=bind,from=build-cuda,source=/src/build/packages,target=/packages \
    dpkg --install /packages/smgate-gpu-cuda_*.deb
# The plugin has CUDA's runtime in it. These have NVIDIA's container toolkit add the host's driver.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001

FROM gateway AS rocm
RUN --mount=type=bind,from=build-rocm,source=/src/build/packages,target=/packages \
    apt-get update && \
    apt-get install -y --no-install-recommends /packages/smgate-gpu-hip_*.deb && \
    apt-get clean && rm -rf /var/lib/apt/lists/*
USER 10001:10001

# The last stage is the default.
FROM gateway AS cpu
USER 10001:10001
