# Live detection, on ONNX Runtime or in front of Triton. It has no torch.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}
ENV PATH=/opt/pitviper/bin:${PATH} PYTHONUNBUFFERED=1

COPY deploy/images/prepare.sh deploy/images/constraints/inference.txt /opt/build/
RUN /opt/build/prepare.sh inference
COPY . /opt/build/source
RUN pip install --no-cache-dir --constraint /opt/build/inference.txt "/opt/build/source[inference]"

ENV PITVIPER_STATE=/var/lib/pitviper
RUN install -d -o 10001 -g 10001 ${PITVIPER_STATE}
VOLUME /var/lib/pitviper

USER 10001:10001
WORKDIR /home/pitviper
CMD ["pitviper", "serve", "--help"]
