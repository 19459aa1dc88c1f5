# One image for all three programs: qagym-env, qagym-grader and qagym. It builds with or without BuildKit.
ARG BASE_IMAGE=python:3.11-slim
FROM ${BASE_IMAGE}

# Nothing outside /tmp, /cache and the run folders is written, so the root can be read-only and any user will do.
ENV HOME=/tmp PYTHONUNBUFFERED=1 QAGYM_HOST=0.0.0.0 \
    PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
WORKDIR /app

COPY locks/base.txt /src/locks/
# The libraries' own tests, stubs and C sources are never read. They go in the same layer, or they would still count.
RUN pip install --quiet --requirement /src/locks/base.txt \
    && cd "$(python -c 'import site; print(site.getsitepackages()[0])')" \
    && find . -type d -name tests -prune -exec rm -r {} + \
    && find . -type f -regextype posix-extended -regex '.*\.(a|c|cpp|h|pxd|pxi|pyi|pyx)' -delete

# Such as "hub", for Parquet files, or "hub,mcp".
ARG EXTRAS=
# .dockerignore lists what is copied. mcp.txt pins all that base.txt does, and that extra.
COPY . /src/
RUN pip install --quiet --constraint /src/locks/mcp.txt "/src${EXTRAS:+[$EXTRAS]}"

# For a volume of search indexes, which takes its mode from here. Without one, they go under /tmp.
RUN mkdir --mode 1777 /cache
USER 1000:1000
