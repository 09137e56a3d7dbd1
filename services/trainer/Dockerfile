# Training and export of pitnet.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}
ENV PATH=/opt/pitviper/bin:${PATH} PYTHONUNBUFFERED=1

COPY deploy/images/prepare.sh deploy/images/constraints/trainer.txt /opt/build/
RUN /opt/build/prepare.sh trainer
COPY . /opt/build/source
RUN pip install --no-cache-dir --constraint /opt/build/trainer.txt "/opt/build/source[trainer,openvino]"

USER 10001:10001
WORKDIR /home/pitviper
CMD ["python", "-m", "pitviper_trainer", "--help"]
