# From the project's root: docker build -f deploy/Dockerfile .
# The sandbox needs more than a container gets by default: see compose.yaml.
FROM python:3.13-slim-trixie

# Add the toolchains that your projects need.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git \
        git-lfs openssh-client \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN python -m venv /opt/helix \
    && /opt/helix/bin/pip install --no-cache-dir --constraint /src/constraints.txt "/src[all]" \
    && ln -s /opt/helix/bin/helix /usr/local/bin/helix \
    && useradd --create-home helix \
    && install -d -o helix -m 700 /var/lib/helix

USER helix
ENV HELIX_HOME=/var/lib/helix
VOLUME /var/lib/helix
EXPOSE 8000
ENTRYPOINT ["helix"]
CMD ["serve", "--host", "0.0.0.0"]
