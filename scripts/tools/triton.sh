#!/bin/sh
# NVIDIA's Triton server, from their PyTriton wheel. It needs Python 3.11 and NumPy 1, so it gets its own.
set -eu
folder=$1
scripts/conda.sh "$folder" python=3.11
"$VENV/bin/pip" --python "$folder/bin/python" install --quiet --disable-pip-version-check --no-deps --no-compile \
    nvidia-pytriton==0.7.0 numpy==1.26.4 onnxruntime==1.32.0

server=$folder/lib/python3.11/site-packages/pytriton/tritonserver
cp "$server/python_backend_stubs/3.11/triton_python_backend_stub" "$server/backends/python/"
mkdir -p "$server/backends/onnxruntime"
ln -sf "$PWD/tests/serving/triton_onnx_backend.py" "$server/backends/onnxruntime/model.py"

cat >"$folder/bin/tritonserver" <<END
#!/bin/sh
export PATH="$folder/bin:\$PATH" PYTHONHOME="$folder" LD_LIBRARY_PATH="$folder/lib" ORT_DISABLE_TELEMETRY=1
exec "$server/bin/tritonserver" --backend-directory="$server/backends" "\$@"
END
chmod +x "$folder/bin/tritonserver"
