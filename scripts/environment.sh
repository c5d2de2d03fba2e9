# shellcheck shell=bash
# The Python environment of the tests and linters. Source packages.sh first.

# require_environment FOLDER: makes FOLDER/venv, unless it is there and up to date.
require_environment() {
  local venv=$1/venv python=/usr/bin/python3 wanted
  wanted=$(cat scripts/requirements.txt scripts/environment.sh; command -v micromamba || true)
  [[ $wanted != "$(cat "$venv/contents" 2>/dev/null)" ]] || return 0
  say "installing scripts/requirements.txt in $venv"
  rm -rf "$venv" "$1/conda"

  # conda-forge has ONNX Runtime's headers, and a PyTorch without gigabytes of CUDA.
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$1/conda" --override-channels --channel conda-forge \
      python=3.12 pytorch-cpu 'onnxruntime-cpp=*=*cpu' >/dev/null
    python=$1/conda/bin/python
    "$python" -m venv --system-site-packages "$venv"
    # Keras needs this. conda's build wants a newer libstdc++ than TensorFlow's wheel has loaded.
    "$venv/bin/pip" install --quiet --ignore-installed optree
  else
    say "there is no micromamba, so PyTorch comes from PyPI, with CUDA's libraries"
    "$python" -m venv "$venv"
  fi
  # The tests import a small part of the frameworks, which is compiled as it is met.
  "$venv/bin/pip" install --quiet --no-compile --requirement scripts/requirements.txt
  echo "$wanted" >"$venv/contents"
}
