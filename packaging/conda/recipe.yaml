package:
  name: gemmsmith
  version: 0.1.0

source:
  path: ../..

build:
  script:
    env:
      CMAKE_GENERATOR: Ninja
    content: $PYTHON -m pip install . --no-build-isolation --no-deps --verbose

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake
    - ninja
  host:
    - python
    - pip
    - scikit-build-core
    - nanobind
    - cli11
    - clhpp
    - eigen
    - fmt
    - libsqlite
    - libxgboost * cpu*
    - nlohmann_json
    - ocl-icd
    - opencl-headers
    - onnxruntime-cpp * *cpu
    - openssl
  run:
    - python
    - numpy >=1.26
    - ml_dtypes >=0.4
    - ${{ pin_compatible("libxgboost", upper_bound="x") }}
    # Lets conda's loader see the drivers of the system.
    - ocl-icd-system
  ignore_run_exports:
    # Only its headers are used: ONNX Runtime hands its functions to the library that it loads.
    from_package:
      - onnxruntime-cpp

tests:
  - python:
      imports:
        - gemmsmith
  - script:
      - gemmsmith --version

about:
  summary: Fast matrix multiplication on any OpenCL device
  license: MIT
  license_file: LICENSE
