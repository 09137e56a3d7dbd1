# The gap between datasets, and the choice of frames.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}
ENV PATH=/opt/pitviper/bin:${PATH} PYTHONUNBUFFERED=1

COPY deploy/images/prepare.sh deploy/images/constraints/analyzer.txt /opt/build/
RUN /opt/build/prepare.sh analyzer
COPY . /opt/build/source
RUN pip install --no-cache-dir --constraint /opt/build/analyzer.txt "/opt/build/source[analyzer]"

USER 10001:10001
WORKDIR /home/pitviper
CMD ["python", "-m", "pitviper_analyzer", "--help"]
