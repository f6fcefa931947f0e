# Ogive's service. Designs are mounted at /designs: see compose.yaml.
FROM python:3.13-slim

COPY pyproject.toml README.md LICENSE /ogive/
COPY src /ogive/src
RUN pip install --no-cache-dir "/ogive[postgres]" \
    && useradd --create-home ogive \
    && install --directory --owner ogive /cache

USER ogive
ENV NUMBA_CACHE_DIR=/cache
WORKDIR /designs
EXPOSE 8000
ENTRYPOINT ["ogive", "serve", "--host", "0.0.0.0"]
CMD ["design.toml"]
