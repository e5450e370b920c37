# From the repository's root: docker build -f deploy/Dockerfile -t crosscam .
FROM python:3.12-slim
# KubeRay's readiness probe calls wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
RUN --mount=target=/source pip install --no-cache-dir '/source'
# Ray asks the clouds' metadata addresses unless it finds this file.
RUN useradd --create-home --uid 1000 crosscam && install -d -o crosscam /var/lib/crosscam \
    && echo '{}' > /home/crosscam/ray_bootstrap_config.yaml
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9 RAY_AUTH_MODE=token
USER 1000
EXPOSE 8000
CMD ["crosscam", "serve", "/etc/crosscam/site.yaml", "--host", "0.0.0.0", "--state", "/var/lib/crosscam"]
