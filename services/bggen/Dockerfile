# Backgrounds: procedural, from photos, and by Florence-2 and FLUX.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}
ENV PATH=/opt/pitviper/bin:${PATH} PYTHONUNBUFFERED=1

COPY deploy/images/prepare.sh deploy/images/constraints/bggen.txt /opt/build/
RUN /opt/build/prepare.sh bggen
COPY . /opt/build/source
RUN pip install --no-cache-dir --constraint /opt/build/bggen.txt "/opt/build/source[bggen]"

USER 10001:10001
WORKDIR /home/pitviper
CMD ["python", "-m", "pitviper_bggen", "--help"]
