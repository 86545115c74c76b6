# The official Spark image plus photogist, its JARs and its model, so that a pod downloads nothing. In the repository:
#
#   docker build --file deploy/Dockerfile --tag photogist:0.1.0 .

ARG SPARK_IMAGE=apache/spark:4.3.0-scala2.13-java25-python3-ubuntu

FROM ${SPARK_IMAGE} AS builder
USER root
# Spark's images may have a Python older than 3.14, so uv installs one.
ENV UV_PYTHON_INSTALL_DIR=/opt/photogist/python UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 PATH=/tmp/uv/bin:${PATH}
RUN python3 -m pip install --no-cache-dir --target /tmp/uv uv && uv python install 3.14
COPY pyproject.toml requirements-dev.txt README.md LICENSE /tmp/photogist/
COPY lib /tmp/photogist/lib
COPY jobs /tmp/photogist/jobs
COPY conf /tmp/photogist/conf
COPY deploy/pack.sh deploy/bundle_assets.py /tmp/photogist/deploy/
ARG EXTRAS=""
RUN PYTHON="$(uv python find --managed-python 3.14)" COMPRESS=none /tmp/photogist/deploy/pack.sh /opt/photogist

FROM ${SPARK_IMAGE}
COPY --from=builder /opt/photogist /opt/photogist
ENV PYSPARK_PYTHON=/opt/photogist/environment/bin/python
# Keep the base image's user, and its entry point, which starts a driver or an executor.
USER 185
