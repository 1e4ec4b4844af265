# One image for all six services. Torch is needed only to convert the models, so it stays behind.

# `--build-context models=FOLDER` supplies checkpoints that the build could not download.
FROM scratch AS models

FROM python:3.11-slim-bookworm AS build
ENV PATH=/opt/voxgate/venv/bin:$PATH PIP_NO_CACHE_DIR=1 VOXGATE_MODELS_DIR=/opt/voxgate/models
WORKDIR /src
COPY constraints.txt .
RUN python -m venv /opt/voxgate/venv \
    && pip install --constraint constraints.txt --extra-index-url https://download.pytorch.org/whl/cpu --no-deps torch
COPY pyproject.toml README.md LICENSE ./
COPY protos protos
COPY clients clients
COPY services services
RUN pip install --constraint constraints.txt .
COPY --from=models / /opt/voxgate/models/
ARG VOXGATE_PROFILE=full
ARG VOXGATE_WHISPER_SIZE=tiny
RUN voxgate models fetch \
    && find /opt/voxgate/models -type f ! -path '*/converted-*' -delete \
    && chmod -R a+rX /opt/voxgate/models \
    && pip uninstall --yes torch sympy mpmath networkx

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home voxgate
COPY --from=build /opt/voxgate /opt/voxgate
ARG VOXGATE_PROFILE=full
ARG VOXGATE_WHISPER_SIZE=tiny
# Numba compiles for the processor that it finds, so its cache cannot be part of the image.
ENV PATH=/opt/voxgate/venv/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/numba \
    VOXGATE_MODELS_DIR=/opt/voxgate/models \
    VOXGATE_PROFILE=$VOXGATE_PROFILE \
    VOXGATE_WHISPER_SIZE=$VOXGATE_WHISPER_SIZE
USER 10001:10001
EXPOSE 50051 9090
ENTRYPOINT ["voxgate"]
CMD ["serve"]
