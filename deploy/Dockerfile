# From the repository's root: docker build -f deploy/Dockerfile -t pacwire:0.1.0 .
FROM python:3.11-slim

RUN useradd --create-home --uid 1000 ray

COPY . /opt/pacwire
RUN pip install --no-cache-dir -c /opt/pacwire/constraints.txt "/opt/pacwire[cluster]"

ENV RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
USER 1000
WORKDIR /home/ray
CMD ["pacwire", "--help"]
