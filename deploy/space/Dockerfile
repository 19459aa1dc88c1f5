# The env service alone, as a Hugging Face Space runs it: one container, one port, user 1000.
ARG BASE_IMAGE=python:3.11-slim
FROM ${BASE_IMAGE}

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
COPY . /src/
RUN pip install --quiet --constraint /src/requirements.txt /src

ENV HOME=/tmp PYTHONUNBUFFERED=1 QAGYM_HOST=0.0.0.0 QAGYM_HTTP_PORT=8000
USER 1000:1000
EXPOSE 8000
CMD ["qagym-env"]
