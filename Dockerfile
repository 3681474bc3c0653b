# One image for both cases: an NVIDIA GPU under `--gpus all`, else the CPU through PoCL.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
RUN apt-get update && apt-get install --yes --no-install-recommends \
    make gcc g++ libc6-dev opencl-c-headers ocl-icd-opencl-dev libmicrohttpd-dev libcjson-dev libsqlite3-dev
WORKDIR /src
COPY . .
RUN make -j"$(nproc)" install

FROM ${BASE}
RUN apt-get update && apt-get install --yes --no-install-recommends \
    ocl-icd-libopencl1 pocl-opencl-icd libmicrohttpd12 libcjson1 libsqlite3-0 sqlite3 curl \
    && rm -rf /var/lib/apt/lists/*
# NVIDIA's container toolkit mounts the driver's OpenCL library, but not the file that tells the loader about it.
RUN echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd
RUN useradd --uid 8470 --no-create-home raysphere && install -d -o raysphere -g raysphere /data /cache
COPY --from=build /usr/local/bin/raysphere /usr/local/bin/

ENV RAYSPHERE_LISTEN=0.0.0.0:8470 \
    RAYSPHERE_DB=/data/raysphere.db \
    XDG_CACHE_HOME=/cache \
    CUDA_CACHE_PATH=/cache/nvidia \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 8470:8470
WORKDIR /data
VOLUME ["/data", "/cache"]
EXPOSE 8470
# The certificate names the public host, so it cannot be checked on loopback.
HEALTHCHECK --interval=10s --timeout=5s \
    CMD curl --fail --silent --insecure "http${RAYSPHERE_TLS_CERT:+s}://127.0.0.1:${RAYSPHERE_LISTEN##*:}/healthz"
ENTRYPOINT ["raysphere"]
CMD ["serve"]
