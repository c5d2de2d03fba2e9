# gemmsmith with Mesa's Rusticl, for Radeon cards. UNBUILT: no Docker engine has run this file.
#
#   docker build --file packaging/Dockerfile --tag gemmsmith .
#   docker run --rm --device /dev/dri gemmsmith gemmsmith check

# Rusticl has driven Radeons since Mesa 23.1, which Debian 12 lacks.
FROM debian:13-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends \
      ca-certificates cmake g++ libcli11-dev libeigen3-dev libfmt-dev libonnxruntime-dev \
      libsqlite3-dev libssl-dev libxgboost-dev ninja-build nlohmann-json3-dev ocl-icd-opencl-dev \
      opencl-clhpp-headers python3-dev python3-venv
RUN python3 -m venv /opt/tools && /opt/tools/bin/pip install \
      auditwheel build nanobind onnxruntime patchelf wheel
COPY . /source
RUN /opt/tools/bin/python /source/packaging/build_wheel.py /wheel

FROM debian:13-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates mesa-opencl-icd python3-venv \
 && rm -r /var/lib/apt/lists/*
RUN --mount=from=build,source=/wheel,target=/wheel \
    python3 -m venv /opt/gemmsmith && /opt/gemmsmith/bin/pip install --no-cache-dir /wheel/*.whl
# Mesa's older driver, Clover, would list each card a second time.
ENV PATH=/opt/gemmsmith/bin:$PATH RUSTICL_ENABLE=radeonsi OCL_ICD_VENDORS=rusticl.icd
CMD ["gemmsmith", "devices"]
