# The gap between datasets, and the choice of frames.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}
ENV PATH=/opt/pitviper/bin:${PATH} PYTHONUNBUFFERED=1
# GKE mounts the GPU's driver here, and leaves it to the image to look.
ENV PATH=${PATH}:/usr/local/nvidia/bin LD_LIBRARY_PATH=/usr/local/nvidia/lib64
# PyTorch would compile a few of its kernels on first use, and the image has no compiler.
ENV TORCH_DISABLE_NATIVE_JIT=1

COPY deploy/images/prepare.sh deploy/images/constraints/analyzer.txt /opt/build/
RUN /opt/build/prepare.sh analyzer
COPY . /opt/build/source
RUN pip install --no-cache-dir --constraint /opt/build/analyzer.txt "/opt/build/source[analyzer]"

USER 10001:10001
WORKDIR /home/pitviper
CMD ["python", "-m", "pitviper_analyzer", "--help"]
