# Rendering and calibration. It holds Blender, which is GPL.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}
ENV PATH=/opt/pitviper/bin:${PATH} PYTHONUNBUFFERED=1
# GKE mounts the GPU's driver here, and leaves it to the image to look.
ENV PATH=${PATH}:/usr/local/nvidia/bin LD_LIBRARY_PATH=/usr/local/nvidia/lib64

COPY deploy/images/prepare.sh deploy/images/constraints/render.txt /opt/build/
RUN /opt/build/prepare.sh render libgl1 libsm6 libx11-6 libxext6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxt6
COPY . /opt/build/source
RUN pip install --no-cache-dir --constraint /opt/build/render.txt "/opt/build/source[render]"

USER 10001:10001
WORKDIR /home/pitviper
CMD ["python", "-m", "pitviper_render", "--help"]
