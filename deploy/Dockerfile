# One image serves as any service, as a Ray node and as the command line.
# From the project's root:  docker build -f deploy/Dockerfile -t locusmith .
# BASE is any Debian image with Python 3.14 as python3, and its venv module.
ARG BASE=python:3.14-slim

FROM ${BASE} AS build
# For example "--no-index --find-links /wheels".
ARG PIP_OPTIONS=""
COPY . /source
RUN python3 -m venv /opt/locusmith \
    && /opt/locusmith/bin/pip install --no-cache-dir ${PIP_OPTIONS} \
        --constraint /source/constraints.txt /source

FROM ${BASE}
# KubeRay's probes call wget.
RUN command -v wget || (apt-get update && apt-get install -y --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists)
# Ray queries the cloud metadata addresses unless this file is in its home directory.
RUN /usr/sbin/useradd --uid 10001 --create-home locusmith \
    && echo '{}' > /home/locusmith/ray_bootstrap_config.yaml
COPY --from=build /opt/locusmith /opt/locusmith
ENV PATH=/opt/locusmith/bin:$PATH \
    HOME=/home/locusmith \
    XDG_CACHE_HOME=/tmp/cache \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled
USER 10001
WORKDIR /tmp
CMD ["locusmith", "--help"]
