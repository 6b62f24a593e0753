# One image for every node, CPU or GPU. Build from the repository's root:
#   docker build -f infra/Dockerfile -t hidetect:0.1.0 .
FROM python:3.11-slim-bookworm

# KubeRay's probes may call wget. Triton, which torch brings for GPUs, needs a C compiler.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev wget \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md /tmp/source/
COPY configs /tmp/source/configs
COPY platform /tmp/source/platform
RUN pip install --no-cache-dir --constraint /tmp/source/constraints.txt "/tmp/source[all]" \
    && rm -rf /tmp/source

# Ray's head asks cloud metadata addresses who hosts it unless this file exists.
RUN useradd --create-home --uid 1000 hidetect \
    && echo '{}' > /home/hidetect/ray_bootstrap_config.yaml

WORKDIR /opt/hidetect
COPY jobs jobs
COPY serve_apps serve_apps

ENV PYTHONPATH=/opt/hidetect \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ \
    HF_HUB_DISABLE_TELEMETRY=1 \
    DISABLE_SAFETENSORS_CONVERSION=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

USER 1000
CMD ["hidetect", "--help"]
